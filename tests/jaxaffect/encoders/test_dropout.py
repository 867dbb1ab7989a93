import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxaffect.encoders.dropout import Dropout

ONES = jnp.ones((512, 768))


@pytest.mark.parametrize("rate", [0.0, 0.1, 0.5])
def test_rate_and_scale(rate):
    dropped = jax.jit(lambda rate: Dropout(jax.random.key(0), rate)(ONES))(rate)
    assert np.mean(dropped == 0) == pytest.approx(rate, abs=0.003)
    assert float(dropped.max()) == pytest.approx(1 / (1 - rate))


def test_masks_are_independent_across_calls_keys_and_neighbours():
    dropout = Dropout(jax.random.key(0), 0.5)
    first, second, other = dropout(ONES), dropout(ONES), Dropout(jax.random.key(1), 0.5)(ONES)
    shifted = [np.roll(first, shift) for shift in (1, 2, 64, 768, 65536)]
    correlations = np.corrcoef([np.ravel(mask) for mask in (first, second, other, *shifted)])[0, 1:]
    assert np.abs(correlations).max() < 4 / np.sqrt(ONES.size)
    np.testing.assert_array_equal(first, Dropout(jax.random.key(0), 0.5)(ONES))
