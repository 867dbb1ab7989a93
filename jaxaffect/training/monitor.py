"""Follows the steps without waiting for each: logs their metrics, times them, and stops a run that diverges."""

import math
import time
from typing import Any

import jax

from jaxaffect.errors import UserError
from jaxaffect.training.metrics import MetricWriter
from jaxaffect.training.step import Metrics, Tree


class Monitor:
    """The speed that it reports is the steady state: it leaves out compiling, validating and saving."""

    def __init__(self, writer: MetricWriter) -> None:
        self._writer = writer
        self._unread: list[tuple[int, Metrics]] = []
        self._last: dict[str, float] = {}
        self._shapes: set[Any] = set()
        self._started, self._compiling = 0.0, False
        self._totals = {compiling: [0.0, 0.0] for compiling in (False, True)}  # Examples and seconds.

    def before_step(self, batch: Tree) -> None:
        shape = tuple(array.shape for array in jax.tree.leaves(batch))
        if shape not in self._shapes:  # This step compiles, so it is timed apart from the others.
            self._drain()
            self._shapes.add(shape)
            self._compiling = True
        if not self._unread:
            self._started = time.perf_counter()

    def after_step(self, step: int, metrics: Metrics) -> None:
        self._unread.append((step, metrics))
        if self._compiling:
            self._drain()

    def read(self) -> dict[str, float]:
        """Waits for the steps so far, and raises if one was not finite. Call it before saving."""
        self._drain()
        examples, seconds = self._totals[False] if self._totals[False][1] else self._totals[True]
        return {name: self._last[name] for name in ("loss", "grad_norm")} | {"examples_per_second": examples / seconds}

    def _drain(self) -> None:
        if not self._unread:
            return
        unread, self._unread = jax.device_get(self._unread), []
        totals, self._compiling = self._totals[self._compiling], False
        totals[1] += time.perf_counter() - self._started
        for step, metrics in unread:
            self._last = {name: float(value) for name, value in metrics.items()}
            if not all(map(math.isfinite, self._last.values())):
                raise UserError(
                    f"Step {step}: the loss ({self._last['loss']}) or its gradient is not finite, so the run has "
                    "stopped. Its checkpoints, if any, are from before this step. "
                    "Start again in another --workdir with a lower --config.learning_rate."
                )
            totals[0] += self._last["examples"]
            self._writer.write(step, "train", self._last)
