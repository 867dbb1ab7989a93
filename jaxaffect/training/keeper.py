"""Keeps a run's two checkpoints: the latest, to resume from, and the best on validation, to use."""

import contextlib
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Self

import jax
import numpy as np
from jax.sharding import Mesh

from jaxaffect.messages import say
from jaxaffect.reports.scores import SCORES
from jaxaffect.training import hosts
from jaxaffect.training.checkpoints import Checkpoint
from jaxaffect.training.optimizers import weights_to_use
from jaxaffect.training.parallel import replicate
from jaxaffect.training.step import TrainState
from jaxaffect.training.workdir import Workdir


class Keeper:
    """Every process has one, and only the first's reads and writes.

    The step stands for the random state and the data position, since both follow from it and the seed.
    """

    def __init__(self, workdir: Workdir, select_on: str) -> None:
        self._workdir, self._select_on, self._stack = workdir, select_on, contextlib.ExitStack()
        self._background = ThreadPoolExecutor(1)
        self._saving: Future[None] | None = None
        # The last step's figures, and under "best" the best validation's step and scores.
        self.step, self.facts = hosts.ask_first(self._open)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._stack, self._background:
            self._wait()

    def restore(self, like: TrainState, mesh: Mesh) -> TrainState:
        state = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), like)

        def load() -> None:
            nonlocal state
            state = self._latest.load(like)
            self._save_best(state)  # In case the run was killed after the one save had ended, but before the other.
            self._best.wait()

        hosts.ask_first(load)
        return replicate(hosts.from_first(state), mesh)

    def save(self, step: int, state: TrainState, figures: dict[str, float], scores: dict[str, float] | None) -> None:
        """Goes on in the background. `scores` are given if this step was validated."""
        best = self.facts.get("best")
        if scores:
            key = self._select_on
            improved = not best or key == "last" or scores[key] >= best[key]  # A tie goes to the later.
            best = {"best_step": step, **scores} if improved else best
            shown = ", ".join(f"{name} {value:.3f}" for name, value in scores.items() if name in SCORES)
            say(f"Step {step}: validation {shown}{' (best)' * improved}")
        self.step, self.facts = step, {**figures, "best": best}
        if hosts.is_first():
            self._wait()
            state = jax.tree.map(np.array, state)  # One copy for both, since the next step reuses the memory.
            self._save_best(state)
            self._latest.save(step, state, self.facts)
            self._saving = self._background.submit(self._finish_saving)

    def _open(self) -> tuple[int, dict[str, Any]]:
        self._latest = self._stack.enter_context(Checkpoint(self._workdir.latest, writable=True))
        self._best = self._stack.enter_context(Checkpoint(self._workdir.best, writable=True))
        return self._latest.step, self._latest.facts or {}

    def _save_best(self, state: TrainState) -> None:
        if (best := self.facts["best"]) and best["best_step"] == self.step > self._best.step:
            self._best.save(self.step, weights_to_use(state), best)

    def _finish_saving(self) -> None:
        self._best.wait()
        self._latest.wait()
        self._workdir.upload()

    def _wait(self) -> None:
        saving, self._saving = self._saving, None
        if saving:
            saving.result()
