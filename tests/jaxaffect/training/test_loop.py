"""The trainer, on a model that belongs to neither method."""

import dataclasses
import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from flax import nnx
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from jaxaffect.axis import AXIS
from jaxaffect.errors import UserError
from jaxaffect.training.checkpoints import Checkpoint
from jaxaffect.training.devices import data_mesh
from jaxaffect.training.loop import Task, fit
from jaxaffect.training.optimizers import adamw, linear_schedule
from jaxaffect.training.settings import TrainerSettings
from jaxaffect.training.step import Weights, split
from jaxaffect.training.workdir import Workdir

SCALARS = {"learning_rate": 0.05, "head_rate_multiplier": 2.0, "weight_decay": 0.1, "max_grad_norm": 0.5}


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
    return np.random.default_rng(step).standard_normal((4, 2, 3), np.float32)


def validator(graph):
    return lambda weights: {"macro_f1": -abs(float(weights.buffers["seen"]) - 64)}  # Best after 8 steps.


TASK = Task(Line, noisy_loss, adamw, batch, lambda step: SCALARS, validator, steps=14, steps_per_epoch=4)


def run(path, task=TASK):
    path.mkdir(exist_ok=True)
    return fit(task, TrainerSettings(checkpoint_every=3), Workdir(path), data_mesh())


def logged(path, split_name):
    lines = map(json.loads, Workdir(path).metrics.read_text().splitlines())
    return [line for line in lines if line["split"] == split_name]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    path = tmp_path_factory.mktemp("run")
    return path, run(path)


def test_keeps_the_best_and_the_latest_with_state_that_has_no_gradient(unbroken):
    path, result = unbroken
    assert (result["steps"], result["devices"], result["best_step"], result["macro_f1"]) == (14, 4, 8, 0)
    assert [line["step"] for line in logged(path, "validation")] == [4, 8, 12, 14]
    assert sorted(p.name for p in path.glob("checkpoints/*/*") if p.name.isdecimal()) == ["14", "8"]
    with Checkpoint(Workdir(path).best) as best:
        weights = best.load(split(Line())[1], data_mesh())
    assert isinstance(weights, Weights) and weights.buffers["seen"] == 64


def test_devices_draw_different_numbers(unbroken):
    spreads = [line["spread"] for line in logged(unbroken[0], "train")]
    assert min(spreads) > 0 and len(set(spreads)) == 14


def test_tensorboard_reads_the_same_losses(unbroken):
    path, _ = unbroken
    events = EventAccumulator(str(Workdir(path).tensorboard)).Reload().Scalars("train/loss")
    assert [event.value for event in events] == pytest.approx([line["loss"] for line in logged(path, "train")])


@pytest.mark.parametrize("fault", ["interrupt", "nan"])
def test_a_stopped_run_keeps_its_last_good_checkpoint_and_resumes_exactly(tmp_path, unbroken, fault):
    def scalars(step):
        if step == 10 and fault == "interrupt":
            raise KeyboardInterrupt
        return SCALARS

    faulty = dataclasses.replace(TASK, scalars=scalars, batch=lambda step: batch(step) * (np.nan if step == 10 else 1))
    with pytest.raises((KeyboardInterrupt, UserError), match=r"^$|Step 11: the loss \(nan\)"):
        run(tmp_path, faulty)
    result = run(tmp_path)
    assert (result["resumed_from"], result["best_step"]) == (9, 8)
    assert logged(tmp_path, "train") == logged(unbroken[0], "train")


def test_two_runs_cannot_share_a_directory(tmp_path):
    with Workdir(tmp_path).claim({}), pytest.raises(UserError, match="another run"), Workdir(tmp_path).claim({}):
        pass


def test_a_users_files_are_not_overwritten(tmp_path):
    (tmp_path / "checkpoints").mkdir()
    with pytest.raises(UserError, match="would overwrite"), Workdir(tmp_path).claim({}):
        pass


def test_a_batch_that_the_devices_do_not_divide():
    with pytest.raises(UserError, match="batch_size=32"):
        data_mesh(30)


def test_adamw_matches_pytorch():
    rng = np.random.default_rng(0)
    params = {"encoder": {"kernel": rng.standard_normal((3, 2), np.float32)}, "bias": np.ones(2, np.float32)}
    bias, kernel = (torch.tensor(leaf, requires_grad=True) for leaf in jax.tree.leaves(params))
    groups = [{"params": [kernel], "lr": 0.05, "weight_decay": 0.1}, {"params": [bias], "lr": 0.1, "weight_decay": 0}]
    reference, optimizer = torch.optim.AdamW(groups), adamw(SCALARS)
    state = optimizer.init(params)
    for size in (3.0, 0.01, 1.0):
        grads = jax.tree.map(lambda leaf, size=size: size * rng.standard_normal(leaf.shape, np.float32), params)
        bias.grad, kernel.grad = map(torch.tensor, jax.tree.leaves(grads))
        torch.nn.utils.clip_grad_norm_([bias, kernel], 0.5)
        reference.step()
        updates, state = optimizer.update(grads, state, params)
        params = jax.tree.map(jnp.add, params, updates)
    for ours, theirs in zip(jax.tree.leaves(params), (bias, kernel), strict=True):
        np.testing.assert_allclose(ours, theirs.detach(), atol=1e-5)


def test_the_schedule_rises_and_falls_without_wasting_a_step():
    assert [linear_schedule(step, 6, 0.34) for step in range(6)] == pytest.approx([1 / 3, 2 / 3, 1, 0.75, 0.5, 0.25])
    assert linear_schedule(0, 1, 0.1) == 1
