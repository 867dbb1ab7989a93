"""A task that belongs to neither method. As a script, it trains for `steps` in `workdir`, on any processes."""

import dataclasses
import json
import sys

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx

from jaxaffect.axis import AXIS
from jaxaffect.cli import report
from jaxaffect.training import runs
from jaxaffect.training.devices import data_mesh, shares_of
from jaxaffect.training.loop import Task
from jaxaffect.training.optimizers import adamw
from jaxaffect.training.settings import TrainerSettings

SCALARS = {"learning_rate": 0.05, "head_rate_multiplier": 2.0, "weight_decay": 0.1, "max_grad_norm": 0.5}
SCALARS |= {"layer_decay": 1.0, "averaging_rate": 0.25}


class Line(nnx.Module):
    def __init__(self):
        self.encoder = nnx.Linear(3, 1, rngs=nnx.Rngs(0))
        self.seen = nnx.BatchStat(jnp.zeros(()))


def noisy_loss(model, x, key, scalars):
    model.seen[...] += jax.lax.psum(len(x), AXIS)
    error = model.encoder(x)[:, 0] - x.sum(axis=1) + 0.1 * jax.random.normal(key, (len(x),))
    draws = jax.lax.all_gather(jax.random.uniform(key), AXIS)
    return jnp.square(error).sum() / 8, {"examples": jnp.int32(len(x)), "spread": draws.std()}


def batch(step):
    return np.random.default_rng(step).standard_normal((4, 2, 3), np.float32)[shares_of(data_mesh()).own]


def validator(graph):
    return lambda weights: {"macro_f1": -abs(float(weights.buffers["seen"]) - 64)}  # Best after 8 steps.


TASK = Task(Line, noisy_loss, adamw, batch, lambda step: SCALARS, validator, steps=14, steps_per_epoch=4)


def run(path, task=TASK, profile=False, **settings):
    settings = TrainerSettings(checkpoint_every=3, **settings)
    mesh, description = runs.start_devices(settings), runs.describe_run("line", settings, [], {}, {})
    return runs.run(path, description, lambda workdir: task, settings, mesh, profile)


def logged(path, split_name):
    lines = map(json.loads, (path / "metrics.jsonl").read_text().splitlines())
    return [line for line in lines if line["split"] == split_name]


if __name__ == "__main__":
    workdir, steps, parallel = sys.argv[1:]
    sys.exit(report(lambda: run(workdir, dataclasses.replace(TASK, steps=int(steps)), parallel=parallel), "line", True))
