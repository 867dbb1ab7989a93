import jax
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from jaxaffect.data.examples import Dataset, Example
from jaxaffect.data.pictures import Picture
from jaxaffect.data.sampling import Shares
from jaxaffect.encoders.preprocessing import IMAGENET
from jaxaffect.errors import UserError
from jaxaffect.training.optimizers import sgd
from jaxaffect.training.parallel import step_arguments
from jaxaffect.training.step import merge, split
from jaxcausvsr.inputs import Batch, Batcher, TrainingBatches
from jaxcausvsr.losses import surface_normal_loss
from jaxcausvsr.model import CausVsr
from jaxcausvsr.objective import objective, scalars_at
from jaxcausvsr.settings import Settings
from jaxcausvsr.splits import with_test_split
from tests.jaxcausvsr import reference
from tests.steps import take_step

RNG = np.random.default_rng(0)
LABELS = np.array([0, 4, 2, 2, 1, 3, 0, 1], np.int32)
EARLY = RNG.standard_normal((8, 10, 8, 6), np.float32)
LAST = RNG.standard_normal((8, 5, 4, 12), np.float32) + 2 * np.eye(12, dtype=np.float32)[LABELS, None, None]
REGIONS, HAS_REGION = RNG.integers(0, 256, (8, 20, 16), np.uint8), np.arange(8) % 3 == 0


def make(devices, **changes):
    """A head for five classes, over given stages."""
    settings = Settings(neck_width=16, atoms=3, perception_weight=0.7, classification_weight=1.3, **changes)
    stages = (LAST,) if settings.fusion_stage == 4 else (EARLY, LAST)
    batch = Batch(stages, np.ones(8, bool), REGIONS, HAS_REGION, LABELS)
    batch = jax.tree.map(lambda array: array.reshape(devices, -1, *array.shape[1:]), batch)
    return settings, CausVsr(None, (6, 6, 6, 12), IMAGENET, 5, settings, np.float32), batch


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"fusion_stage": 2, "fusion": "printed"},
        {"variant": "without_cep"},
        {"variant": "wscnet"},
        {"variant": "cam"},
    ],
)
def test_loss_and_gradients_over_four_devices_match_the_equations(changes):
    settings, model, batch = make(4, **changes)
    _, state, metrics = take_step(model, objective, scalars_at(settings, 1, 1, 0), batch)

    params = jax.tree.map(lambda leaf: torch.tensor(np.array(leaf), requires_grad=True), state.weights.params)
    fused, last = (torch.tensor(x).permute(0, 3, 1, 2) for x in (LAST if settings.fusion_stage == 4 else EARLY, LAST))
    regions = {index: torch.tensor(REGIONS[index] / 255).float() for index in np.flatnonzero(HAS_REGION)}
    expected = reference.objective(params, fused, last, torch.tensor(LABELS).long(), regions, settings)
    expected.backward()

    assert float(metrics["loss"]) == pytest.approx(expected.item(), rel=1e-5)
    for (path, ours), theirs in zip(jax.tree.leaves_with_path(state.optimizer), jax.tree.leaves(params), strict=True):
        np.testing.assert_allclose(ours, theirs.grad, atol=1e-4 * theirs.grad.abs().max().item(), err_msg=str(path))


@pytest.mark.parametrize("update", ["gradient", "em"])
def test_the_dictionary_learns_its_classes_and_is_the_same_for_any_devices(update):
    def train(devices):
        settings, model, batch = make(devices, dictionary_update=update, learning_rate=0.01)
        graph, scalars = split(model)[0], scalars_at(settings, 99, 99, 0)
        before = np.array(model.perception.gcem.dictionary[...])
        step, state, _ = take_step(model, objective, scalars, batch, sgd)
        for number in range(1, 15):
            state, _ = jax.block_until_ready(step(state, batch, *step_arguments(0, number, scalars)))
        trained = merge(graph, state.weights)
        copies = [np.array(shard.data) for shard in trained.perception.gcem.dictionary[...].addressable_shards]
        return before, copies, trained

    (before, (after,), model), (_, copies, _) = train(1), train(4)
    np.testing.assert_allclose(copies, [after] * 4, atol=2e-3)
    assert all(np.array_equal(copy, copies[0]) for copy in copies)
    turned = (before * after).sum(axis=-1) / np.linalg.norm(after, axis=-1)
    assert turned.max() < 1 - 1e-6  # Weight decay alone would turn no atom.
    if update == "em":
        model.eval()
        coefficients = model.perception.gcem.coefficients(model((LAST,)).perceived.features)
        np.testing.assert_array_equal(coefficients.mean(axis=(1, 2)).argmax(axis=-1), LABELS)


@given(st.sampled_from([0.0, 3.0, 1e9]), st.booleans(), st.sampled_from([(1, 1), (3, 4)]))
def test_a_flat_map_gives_no_nan(level, truth_is_flat, size):
    flat = np.full((1, *size), level, np.float32)
    truth = flat if truth_is_flat else np.random.default_rng(0).random(flat.shape, np.float32)
    loss, gradient = jax.value_and_grad(lambda maps: surface_normal_loss(maps, truth).sum())(flat)
    assert np.isfinite(gradient).all() and (loss == 0) == (truth_is_flat or size == (1, 1))


def test_sgd_and_its_schedule_match_pytorch():
    settings, weight = (
        Settings(epochs_per_drop=1, learning_rate=0.1, head_rate_multiplier=1),
        torch.ones(2, requires_grad=True),
    )
    optimizer = torch.optim.SGD([weight], 0.1, momentum=0.9, weight_decay=5e-4)
    schedule, params = torch.optim.lr_scheduler.StepLR(optimizer, 2, 0.1), {"w": np.ones(2, np.float32)}
    state = sgd(scalars_at(settings, 5, 2, 0)).init(params)
    for step in range(5):
        weight.grad = torch.tensor([1.0, -step])
        updates, state = sgd(scalars_at(settings, 5, 2, step)).update({"w": weight.grad.numpy().copy()}, state, params)
        params = {"w": params["w"] + updates["w"]}
        optimizer.step(), schedule.step()
    np.testing.assert_allclose(params["w"], weight.detach(), rtol=1e-6)


def noise(seed):
    return Picture.from_pil(Image.fromarray(np.random.default_rng(seed).integers(0, 256, (40, 50, 3), np.uint8)))


def test_crops_follow_the_step_and_not_the_devices():
    examples, settings = [Example(str(n), str(n), image=noise(n)) for n in range(6)], Settings(batch_size=8)
    one, four = (TrainingBatches(Batcher(32, None), examples, range(6), settings, Shares(n)) for n in (1, 4))
    np.testing.assert_array_equal(one(3).inputs.ravel(), four(3).inputs.ravel())
    assert one(3).inputs.dtype == np.uint8 and sorted(one(3).labels[0]) == [-1, -1, 0, 1, 2, 3, 4, 5]
    assert not np.array_equal(*(one(step).inputs[one(step).labels == 0] for step in (3, 4)))


def test_a_fold_is_the_test_split_and_leaves_no_copy_in_train():
    examples = [Example(str(n), str(n), "a", image=noise(n % 5), fold=1 + n % 3) for n in range(6)]
    dataset = Dataset(("a",), {"train": examples})
    splits = with_test_split(dataset, Settings(fold=3), "data").splits
    assert {name: [e.id for e in split] for name, split in splits.items()} == {
        "train": ["1", "3", "4"],
        "test": ["2", "5"],
    }
    with pytest.raises(UserError, match="has the partitions 1, 2, 3, so fold cannot be 4"):
        with_test_split(dataset, Settings(fold=4), "data")
