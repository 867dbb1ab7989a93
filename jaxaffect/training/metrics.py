"""Writes a run's metrics as JSON Lines and for TensorBoard."""

import json
import time
from collections.abc import Mapping
from typing import Any, Self

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.event_file_writer import EventFileWriter

from jaxaffect.training.workdir import Workdir


class MetricWriter:
    """Goes on from `step`. What an interrupted run logged after that step is dropped, since it is run again."""

    def __init__(self, workdir: Workdir, step: int) -> None:
        self._file = workdir.metrics.open("a+b")
        self._file.seek(0)
        self._file.truncate(sum(len(x) for x in self._file if x.endswith(b"\n") and json.loads(x)["step"] <= step))
        self._tensorboard = EventFileWriter(str(workdir.tensorboard), flush_secs=10)
        restart = SessionLog(status=SessionLog.START)
        self._tensorboard.add_event(Event(wall_time=time.time(), step=step + 1, session_log=restart))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()
        self._tensorboard.close()

    def write(self, step: int, split: str, values: Mapping[str, Any]) -> None:
        self._file.write(json.dumps({"step": step, "split": split, **values}).encode() + b"\n")
        self._file.flush()
        numbers = {name: value for name, value in values.items() if not isinstance(value, list)}
        scalars = [Summary.Value(tag=f"{split}/{name}", simple_value=value) for name, value in numbers.items()]
        self._tensorboard.add_event(Event(wall_time=time.time(), step=step, summary=Summary(value=scalars)))
