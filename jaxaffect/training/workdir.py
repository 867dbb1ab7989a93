"""A run's work directory: what the run is, whether it has finished, and where its files lie."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from jaxaffect import buckets
from jaxaffect.errors import UserError
from jaxaffect.storage import PathLike, read_json, read_versioned, write_json
from jaxaffect.training.locks import lock_bucket, lock_folder

FORMAT_VERSION = 1
REPORT = "report.html"
_FREE_TO_CHANGE = ("parallel", "remat")  # Settings that leave the result as it is.


def changed_settings(before: Mapping[str, Any], now: Mapping[str, Any], defaults: Mapping[str, Any]) -> list[str]:
    """A run that was stored before a key existed had that key's default."""
    before = {**defaults, **before}
    changed = (key for key in now if before[key] != now[key] and key not in _FREE_TO_CHANGE)
    return [f"{key} was {before[key]} and is {now[key]}" for key in changed]


class Workdir:
    """For a path in a bucket, the files lie in a local copy while the directory is claimed."""

    def __init__(self, path: PathLike) -> None:
        self._name = os.fspath(path)
        self._mirror: buckets.Mirror | None = None
        self._place_at(Path(path).expanduser().absolute())

    def _place_at(self, path: Path) -> None:
        self.path = path
        self.latest = path / "checkpoints" / "latest"
        self.best = path / "checkpoints" / "best"
        self.assets = path / "assets"  # What the model needs beside its weights, such as a tokenizer.
        self.metrics = path / "metrics.jsonl"
        self.tensorboard = path / "tensorboard"
        self.report = path / REPORT
        self._run = path / "run.json"
        self._result = path / "result.json"

    @contextlib.contextmanager
    def claim(self, run: dict[str, Any], defaults: Mapping[str, Any]) -> Iterator[None]:
        """Holds the directory for the run that `run` describes: a new one, or the same that it already holds."""
        with contextlib.ExitStack() as stack:
            if buckets.in_bucket(self._name):
                stack.enter_context(lock_bucket(self._name))
                self._place_at(stack.enter_context(buckets.scratch_folder()))
                self._mirror = buckets.Mirror(self._name, self.path)
                self._mirror.download()
            else:
                stack.enter_context(lock_folder(self.path))
            if self.has_checkpoint() and self._run.exists():
                self._check_same(run, defaults)
            else:
                self._start(run)
            yield

    def upload(self) -> None:
        if self._mirror:
            self._mirror.upload()

    def has_checkpoint(self) -> bool:
        return any(step.name.isdecimal() for step in self.path.glob("checkpoints/*/*"))

    def read_run(self, name: str) -> dict[str, Any]:
        """The description of a run that has a model to load."""
        if not self._run.is_file():
            raise UserError(f"{name}: holds no run. Give the folder that was the --workdir of `train`, or an export.")
        run = self._read_description()
        if not any(step.name.isdecimal() for step in self.best.glob("*")):
            raise UserError(f"{name}: the run has not reached a validation yet. Run `train` again to go on.")
        return run

    def read_result(self) -> dict[str, Any] | None:
        return read_json(self._result) if self._result.exists() else None

    def write_result(self, result: dict[str, Any]) -> None:
        write_json(self._result, result)
        self.upload()

    def _read_description(self) -> dict[str, Any]:
        return read_versioned(self._run, FORMAT_VERSION, needed=("method", "settings", "classes", "inputs"))

    def _start(self, run: dict[str, Any]) -> None:
        ours = [
            self.latest.parent,
            self.assets,
            self.path / "image_encoder",
            self.tensorboard,
            self.metrics,
            self.report,
            self._result,
        ]
        if self._run.exists():  # It stopped before its first checkpoint, so there is nothing to lose.
            read_versioned(self._run, FORMAT_VERSION)
            for path in ours:
                shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        elif taken := [path.name for path in ours if path.exists()]:
            raise UserError(f"{self._name}: holds {taken[0]}, which `train` would overwrite. Choose another --workdir.")
        write_json(self._run, {"format_version": FORMAT_VERSION, **run})

    def _check_same(self, run: dict[str, Any], defaults: Mapping[str, Any]) -> None:
        stored = self._read_description()
        differences = changed_settings(stored["settings"], run["settings"], defaults)
        if stored["method"] != run["method"]:
            differences = [f"it is a {stored['method']} run"]
        differences = differences or [
            f"the {name} has changed" for name, key in run["inputs"].items() if stored["inputs"].get(name) != key
        ]
        if differences:
            raise UserError(
                f"{self._name}: holds another run: {'; '.join(differences)}. "
                "Repeat that run's command to resume it, or choose another --workdir."
            )
