"""The trainer, on a model that belongs to neither method."""

import dataclasses
import json
import resource
import shutil
import signal
import time

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from flax import nnx
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from jaxaffect.errors import UserError
from jaxaffect.training.checkpoints import Checkpoint
from jaxaffect.training.devices import check_batch_size
from jaxaffect.training.means import share_of_mean
from jaxaffect.training.optimizers import adamw, linear_schedule
from jaxaffect.training.step import Weights, split
from jaxaffect.training.workdir import Workdir
from tests.line import SCALARS, TASK, Line, batch, logged, run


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
        weights = best.load(split(Line())[1])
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


@pytest.mark.parametrize(("number", "ending"), [(signal.SIGTERM, SystemExit), (signal.SIGINT, KeyboardInterrupt)])
def test_a_signal_saves_the_step_that_is_under_way(tmp_path, unbroken, number, ending):
    def scalars(step):
        if step == 6:
            signal.raise_signal(number)
        return SCALARS

    with pytest.raises(ending):
        run(tmp_path, dataclasses.replace(TASK, scalars=scalars))
    assert run(tmp_path, parallel="pmap")["resumed_from"] == 7
    assert logged(tmp_path, "train") == logged(unbroken[0], "train")


def test_a_best_checkpoint_that_a_kill_cut_short_is_saved_again(tmp_path):
    run(tmp_path, dataclasses.replace(TASK, steps=8))
    shutil.rmtree(Workdir(tmp_path).best / "8")
    Workdir(tmp_path)._result.unlink()
    (Workdir(tmp_path).latest / "6" / "state").mkdir(parents=True)  # What a kill leaves of a deletion.
    assert run(tmp_path)["best_step"] == 8
    with Checkpoint(Workdir(tmp_path).best) as best:
        assert best.load(split(Line())[1]).buffers["seen"] == 64


def test_accumulation_gives_the_whole_batchs_gradient_even_with_padding(tmp_path):
    def loss(model, x, key, scalars):
        real = x[:, 0] > -0.3
        return share_of_mean(jnp.square(model.encoder(x)[:, 0] - x.sum(axis=1)), real), {"examples": real.sum()}

    def losses(parts):
        task = dataclasses.replace(TASK, loss=loss, batch=lambda step: batch(step).reshape(4 * parts, -1, 3), steps=3)
        run(tmp_path / str(parts), task, accumulate=parts)
        return [list(line.values())[2:] for line in logged(tmp_path / str(parts), "train")]

    np.testing.assert_allclose(losses(2), losses(1), rtol=1e-5)


def test_a_profile_is_recorded(tmp_path):
    run(tmp_path, profile=True)
    assert list(Workdir(tmp_path).tensorboard.glob("plugins/profile/*/*.xplane.pb"))


def test_running_out_of_memory_says_what_to_change(tmp_path):
    def greedy(model, x, key, scalars):
        return jnp.sort(jax.random.uniform(key, (2**20, 2**20, 2**6)))[0, 0, 0], {"examples": jnp.int32(1)}

    with pytest.raises(UserError, match=r"out of memory.*accumulate.*remat"):
        run(tmp_path, dataclasses.replace(TASK, loss=greedy))


def test_a_disk_that_takes_no_more_keeps_the_earlier_checkpoint(tmp_path):
    class Wide(Line):
        def __init__(self):
            super().__init__()
            self.ballast = nnx.BatchStat(nnx.Rngs(0).normal((2**18,)))

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def scalars(step):
        if step == 7:
            while not (Workdir(tmp_path).latest / "6").exists():
                time.sleep(0.01)
            resource.setrlimit(resource.RLIMIT_FSIZE, (2**19, limits[1]))
        return SCALARS

    try:
        with pytest.raises(UserError, match=r"could not be written.*Free some space"):
            run(tmp_path, dataclasses.replace(TASK, model=Wide, scalars=scalars))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert run(tmp_path, dataclasses.replace(TASK, model=Wide))["resumed_from"] == 6


def test_two_runs_cannot_share_a_directory(tmp_path):
    with (
        Workdir(tmp_path).claim({}, {}),
        pytest.raises(UserError, match="another run"),
        Workdir(tmp_path).claim({}, {}),
    ):
        pass


def test_a_users_files_are_not_overwritten(tmp_path):
    (tmp_path / "checkpoints").mkdir()
    with pytest.raises(UserError, match="would overwrite"), Workdir(tmp_path).claim({}, {}):
        pass


def test_a_batch_that_the_devices_do_not_divide():
    with pytest.raises(UserError, match="batch_size=32"):
        check_batch_size(30, devices=4, accumulate=1)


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


def test_the_average_is_what_is_validated_and_kept_and_it_resumes(tmp_path):
    def recorded(path, **settings):
        seen = []

        def validate(weights):
            seen.append(np.array(weights.params["encoder"]["kernel"]))
            return {"macro_f1": -len(seen)}

        task = dataclasses.replace(TASK, validator=lambda graph: validate, steps=6, steps_per_epoch=1)
        if settings:
            with pytest.raises(ZeroDivisionError):
                run(path, dataclasses.replace(task, scalars=lambda step: 1 / (step - 3) and SCALARS), **settings)
        run(path, task, **settings)
        return seen

    plain, averaged = recorded(tmp_path / "a"), recorded(tmp_path / "b", averaging=0.5, select_on="last")
    expected = sum(0.25 * 0.75**age * kernel for age, kernel in enumerate(reversed(plain)))
    with Checkpoint(Workdir(tmp_path / "b").best) as best:
        kept = best.load(split(Line())[1]).params["encoder"]["kernel"]
    np.testing.assert_allclose([averaged[-1], kept], [expected, expected], rtol=1e-5)


def test_a_run_from_before_a_key_existed_had_its_default(tmp_path, unbroken):
    path = shutil.copytree(unbroken[0], tmp_path / "run") / "run.json"
    stored = json.loads(path.read_text())
    del stored["settings"]["averaging"]
    path.write_text(json.dumps(stored))
    assert run(path.parent)["best_step"] == 8
    with pytest.raises(UserError, match=r"averaging was 0.0 and is 0.5"):
        run(path.parent, averaging=0.5)
