"""Means over the global batch, as one device's share of them. The shares of all devices add up to the mean."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, Int

from jaxaffect.axis import AXIS


def share_of_mean(values: Array, counts: Bool[Array, "*batch"]) -> Array:
    """Only the values that count are averaged. If none does, the mean is 0."""
    return jnp.where(counts, values, 0).sum() / jax.lax.psum(counts.sum(), AXIS).clip(1)


def cross_entropy(logits: Float[Array, "batch classes"], labels: Int[Array, " batch"]) -> Array:
    """A label of -1 marks padding."""
    losses = optax.softmax_cross_entropy_with_integer_labels(logits.astype(jnp.float32), labels.clip(0))
    return share_of_mean(losses, labels >= 0)
