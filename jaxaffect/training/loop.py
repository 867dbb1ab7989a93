"""The training loop. It is given a model, a loss and batches, and knows no method."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
from flax import nnx
from jax.sharding import Mesh

from jaxaffect.messages import progress, say
from jaxaffect.training.checkpoints import Checkpoint
from jaxaffect.training.metrics import MetricWriter
from jaxaffect.training.monitor import Monitor
from jaxaffect.training.prediction import Validator
from jaxaffect.training.prefetch import prefetch
from jaxaffect.training.process import leave_room_for_small_blocks
from jaxaffect.training.settings import TrainerSettings
from jaxaffect.training.step import (
    Loss,
    Optimizer,
    Scalars,
    TrainState,
    Tree,
    compile_step,
    initial_state,
    shard,
    split,
    step_arguments,
)
from jaxaffect.training.workdir import Workdir

READ_METRICS_EVERY = 10  # Steps. Reading them is the only time that the host waits for the device.


@dataclasses.dataclass(frozen=True)
class Task:
    """What a method gives the trainer. `batch` and `scalars` must depend on the step alone."""

    model: Callable[[], nnx.Module]
    loss: Loss  # Its metrics include "examples", the number of them that are not padding.
    optimizer: Optimizer
    batch: Callable[[int], Tree]
    scalars: Callable[[int], Scalars]
    validator: Validator
    steps: int
    steps_per_epoch: int
    workers: int = 2  # Threads that make batches.


def fit(task: Task, settings: TrainerSettings, workdir: Workdir, mesh: Mesh) -> dict[str, Any]:
    """Trains from the latest checkpoint to the last step, and validates after each epoch and at the end."""
    graph, weights = split(task.model())
    state = initial_state(weights, task.optimizer(task.scalars(0)), mesh)
    del weights
    train, validate = compile_step(graph, task.loss, task.optimizer, mesh), task.validator(graph)

    with Checkpoint(workdir.latest, writable=True) as latest, Checkpoint(workdir.best, writable=True) as best:
        start, facts = latest.step, latest.facts()
        if start:
            say(f"Resuming from step {start} of {task.steps}.")
            state = jax.eval_shape(lambda tree: tree, state)  # Frees it, so that two states are never held.
            state = latest.load(state, mesh)
        leave_room_for_small_blocks()
        batches = prefetch(lambda step: shard(task.batch(step), mesh), start, task.steps, task.workers)

        with MetricWriter(workdir, start) as writer, progress("train", task.steps, "step", initial=start) as bar:
            monitor = Monitor(writer)
            for step, batch in enumerate(batches, start + 1):
                scalars = task.scalars(step - 1)
                monitor.before_step(batch)
                state, metrics = train(state, batch, *step_arguments(settings.seed, step - 1, scalars))
                monitor.after_step(step, metrics | {"learning_rate": scalars["learning_rate"]})
                ends_epoch = step % task.steps_per_epoch == 0 or step == task.steps
                saves = ends_epoch or step % settings.checkpoint_every == 0
                if saves or step % READ_METRICS_EVERY == 0:
                    facts = monitor.read()
                    bar.set_postfix(loss=f"{facts['loss']:.3f}", refresh=False)
                    bar.update(step - bar.n)
                if ends_epoch:
                    _keep_if_best(step, state, validate(state.weights), settings.select_on, best, writer)
                if saves:
                    latest.save(step, state, facts)

        result = {"steps": task.steps, "resumed_from": start, "devices": mesh.size, **facts}
        result |= {"best_step": best.step, **best.facts()}
    workdir.write_result(result)
    return result


def _keep_if_best(
    step: int, state: TrainState, scores: dict[str, float], select_on: str, best: Checkpoint, writer: MetricWriter
) -> None:
    writer.write(step, "validation", scores)
    improved = not best.step or scores[select_on] >= best.facts()[select_on]  # A tie goes to the longer training.
    say(f"Step {step}: validation {', '.join(f'{k} {v:.3f}' for k, v in scores.items())}{' (best)' * improved}")
    if improved:
        best.save(step, state.weights, scores)
