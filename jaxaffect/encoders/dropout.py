"""Dropout whose masks cost almost nothing to draw."""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, PRNGKeyArray


class Dropout:
    """Drops values with a new mask at each call. Without a key it changes nothing, as in evaluation.

    A mask is a keyed hash of each value's index. That takes a few integer operations, which XLA fuses into the
    arithmetic around them, where `jax.random.bernoulli` takes about a hundred. The rate may be a traced value.
    """

    def __init__(self, key: PRNGKeyArray | None = None, rate: ArrayLike = 0.0) -> None:
        self._seeds = None if key is None else jax.random.bits(key, (2,), jnp.uint32)
        self._rate: Any = rate
        self._calls = 0

    def __call__(self, x: Array) -> Array:
        if self._seeds is None:
            return x
        self._calls += 1
        offset, salt = _hash(self._seeds + jnp.uint32(self._calls), self._seeds[::-1])
        index = jax.lax.iota(jnp.uint32, math.prod(x.shape)).reshape(x.shape)
        keep = (_hash(index + offset, salt) >> 8).astype(jnp.int32) >= jnp.int32(self._rate * 2**24)
        return jnp.where(keep, x * jnp.asarray(1 / (1 - self._rate), x.dtype), 0)


def _hash(x: Array, salt: Array) -> Array:
    """Two rounds of shift and multiply, with the constants of Chris Wellons' public-domain lowbias32."""
    x = (x ^ (x >> 16)) * jnp.uint32(0x7FEB352D) ^ salt
    return (x ^ (x >> 15)) * jnp.uint32(0x846CA68B)


NO_DROPOUT = Dropout()
