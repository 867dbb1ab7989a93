"""Records a few steps with JAX's profiler."""

from typing import Self

import jax

from jaxaffect.messages import say
from jaxaffect.training import hosts
from jaxaffect.training.step import Tree
from jaxaffect.training.workdir import Workdir


class Trace:
    """Has JAX's profiler record five of these steps, after two that warm up if there are enough."""

    def __init__(self, workdir: Workdir, steps: range) -> None:
        self._folder, self._steps = workdir.tensorboard, steps[:7][-5:] if hosts.is_first() else range(0)
        self._running = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._running:
            self._stop()

    def before_step(self, step: int, state: Tree) -> None:
        if self._running != (step in self._steps):
            jax.block_until_ready(state)
            if self._running:
                self._stop()
            else:
                jax.profiler.start_trace(self._folder, create_perfetto_trace=True)
                self._running = True

    def _stop(self) -> None:
        self._running = False
        jax.profiler.stop_trace()
        say(f"The profiler's trace is in {self._folder / 'plugins' / 'profile'}.")
