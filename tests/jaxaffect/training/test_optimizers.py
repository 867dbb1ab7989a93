import jax
import numpy as np
import pytest

from jaxaffect.training.optimizers import optimizer_scalars, sgd
from jaxaffect.training.settings import TrainerSettings


def test_each_layer_learns_at_a_share_of_the_next_ones_rate():
    settings = TrainerSettings(learning_rate=1, head_rate_multiplier=3, layer_decay=0.5, weight_decay=0)
    grads = {"model": {"encoder": {"words": 1.0, "layers": {0: {"w": 1.0}, 1: {"w": 1.0}}}, "classifier": 1.0}}
    optimizer = sgd(optimizer_scalars(settings, 1, 0, 1))
    updates = jax.tree.map(float, optimizer.update(grads, optimizer.init(grads), grads)[0])["model"]
    assert updates == {"encoder": {"words": -0.25, "layers": {0: {"w": -0.5}, 1: {"w": -1}}}, "classifier": -3}


def test_the_average_starts_as_a_plain_mean():
    rates = [optimizer_scalars(TrainerSettings(averaging=0.3), 10, step, 1)["averaging_rate"] for step in range(5)]
    assert 1 / np.array(rates) == pytest.approx([1, 2, 3, 3, 3])
