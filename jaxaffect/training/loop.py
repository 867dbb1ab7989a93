"""The training loop. It is given a model, a loss and batches, and knows no method."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
from flax import nnx
from jax.sharding import Mesh

from jaxaffect.messages import progress, say
from jaxaffect.training.devices import configure
from jaxaffect.training.interruptions import StopRequest
from jaxaffect.training.keeper import Keeper
from jaxaffect.training.metrics import MetricWriter
from jaxaffect.training.monitor import Monitor
from jaxaffect.training.optimizers import Averaged, weights_to_use
from jaxaffect.training.parallel import compile_step, initial_state, shard, step_arguments
from jaxaffect.training.prediction import Validator
from jaxaffect.training.prefetch import prefetch
from jaxaffect.training.process import Heap
from jaxaffect.training.settings import TrainerSettings
from jaxaffect.training.step import Loss, Optimizer, Scalars, Step, TrainState, Tree, split
from jaxaffect.training.trace import Trace
from jaxaffect.training.workdir import Workdir

READ_METRICS_EVERY = 10  # Steps. Reading them is the only time that the host waits for the device.


@dataclasses.dataclass(frozen=True)
class Task:
    """What a method gives the trainer. `batch` and `scalars` must depend on the step alone."""

    model: Callable[[], nnx.Module]
    loss: Loss  # Its metrics include "examples", the number of them that are not padding.
    optimizer: Optimizer
    batch: Callable[[int], Tree]  # This process's shares.
    scalars: Callable[[int], Scalars]
    validator: Validator
    steps: int
    steps_per_epoch: int
    workers: int = 2  # Threads that make batches.


def fit(task: Task, settings: TrainerSettings, workdir: Workdir, mesh: Mesh, profile: bool = False) -> dict[str, Any]:
    """Trains from the latest checkpoint to the last step, and validates after each epoch and at the end."""
    if settings.averaging:
        task = dataclasses.replace(task, optimizer=Averaged(task.optimizer))
    with StopRequest() as stop, Keeper(workdir, settings.select_on) as keeper:
        start = keeper.step
        graph, state = _starting_point(task, settings, keeper, mesh)
        train = compile_step(Step(graph, task.loss, task.optimizer, settings.accumulate), mesh, settings.parallel)
        validate, heap = task.validator(graph), Heap()
        batches = prefetch(lambda n: shard(task.batch(n), mesh, settings.accumulate), start, task.steps, task.workers)

        with (
            MetricWriter(workdir, start) as writer,
            Trace(workdir, range(start + 1, task.steps + 1) if profile else range(0)) as trace,
            progress("train", task.steps, "step", initial=start) as bar,
        ):
            monitor = Monitor(writer)
            for step, batch in enumerate(batches, start + 1):
                scalars = task.scalars(step - 1)
                trace.before_step(step, state)
                monitor.before_step(batch)
                heap.tidy()
                state, metrics = train(state, batch, *step_arguments(settings.seed, step - 1, scalars))
                monitor.after_step(step, metrics | {"learning_rate": scalars["learning_rate"]})
                ends_epoch = step % task.steps_per_epoch == 0 or step == task.steps
                saves = ends_epoch or step % settings.checkpoint_every == 0
                reads = saves or step % READ_METRICS_EVERY == 0
                stops = step < task.steps and stop.is_made(waiting_anyway=reads)
                if reads or stops:
                    figures = monitor.read()
                    bar.set_postfix(loss=f"{figures['loss']:.3f}", refresh=False)
                    bar.update(step - bar.n)
                if scores := validate(weights_to_use(state)) if ends_epoch else None:
                    writer.write(step, "validation", scores)
                    scores.pop("confusion", None)
                if saves or stops:
                    keeper.save(step, state, figures, scores)
                if stops:
                    break

    if keeper.step < task.steps:
        stop.obey(keeper.step)
    figures = {name: value for name, value in keeper.facts.items() if name != "best"}
    return {"steps": task.steps, "resumed_from": start, "devices": mesh.size, **figures, **keeper.facts["best"]}


def _starting_point(task: Task, settings: TrainerSettings, keeper: Keeper, mesh: Mesh) -> tuple[Any, TrainState]:
    model, optimizer = task.model(), task.optimizer(task.scalars(0))
    graph, weights = split(configure(model, settings))
    if not keeper.step:
        return graph, initial_state(weights, optimizer, mesh)
    say(f"Resuming from step {keeper.step} of {task.steps}.")
    shapes = jax.eval_shape(lambda weights: TrainState(weights, optimizer.init(weights.params)), weights)
    del model, weights  # So that two sets of weights are never held.
    return graph, keeper.restore(shapes, mesh)
