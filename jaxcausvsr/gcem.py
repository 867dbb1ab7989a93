"""The Global Category Elicitation Module (eq. 3-5): each pixel, seen through a dictionary of the whole training set."""

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float, Int

from jaxaffect.axis import AXIS

EM_MOMENTUM = 0.9


class Gcem(nnx.Module):
    """The dictionary D learns by gradients or, with `em`, by a moving average of EM steps over the global batch."""

    def __init__(self, channels: int, classes: int, atoms: int, em: bool, rngs: nnx.Rngs) -> None:
        initial = _unit(rngs.normal((classes, atoms, channels)))
        self.dictionary = nnx.BatchStat(initial) if em else nnx.Param(initial)

    def __call__(self, features: Float[Array, "batch h w channels"]) -> Float[Array, "batch h w classes"]:
        """The global category map G: each class's coefficient times the pixel's mean over channels (eq. 3, 5)."""
        return self.coefficients(features) * features.mean(axis=-1, keepdims=True)

    def coefficients(self, features: Float[Array, "batch h w channels"]) -> Float[Array, "batch h w classes"]:
        """A softmax over all atoms, summed over the atoms of each class (eq. 4)."""
        return jax.nn.softmax(self._similarity(features), axis=(-2, -1)).sum(axis=-1)

    def update(self, features: Float[Array, "batch h w channels"], labels: Int[Array, " batch"]) -> None:
        """One EM step, in which a class's atoms move towards the pixels of that class's images."""
        if isinstance(self.dictionary, nnx.Param):
            return
        own_class = jax.nn.one_hot(labels, len(self.dictionary))[:, None, None, :, None]
        responsibility = jax.nn.softmax(self._similarity(features)) * own_class
        means = _unit(jax.lax.psum(jnp.einsum("bhwmn,bhwc->mnc", responsibility, features), AXIS))
        self.dictionary[...] = _unit(EM_MOMENTUM * self.dictionary + (1 - EM_MOMENTUM) * means)

    def _similarity(self, features: Array) -> Float[Array, "batch h w classes atoms"]:
        return jnp.einsum("bhwc,mnc->bhwmn", features, _unit(self.dictionary[...]))


def _unit(x: Array) -> Array:
    return x * jax.lax.rsqrt(jnp.square(x).sum(axis=-1, keepdims=True) + 1e-12)
