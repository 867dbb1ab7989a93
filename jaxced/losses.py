"""The contrastive loss with adaptive weighting (section III-C)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, ScalarLike


class Samples(NamedTuple):
    h: Float[Array, "samples width"]  # The final multimodal representation.
    z: Float[Array, "samples projection"]  # ψ(h), of unit length.
    labels: Int[Array, " samples"]  # -1 for padding.
    ids: Int[Array, " samples"]  # Tells a sample from its other positives.


def log_adaptive_weights(
    h: Float[Array, "anchors width"], others: Float[Array, "others width"]
) -> Float[Array, "anchors others"]:
    """log w = -‖h - h_n‖ (eq. 4-5). It says which negatives matter, and passes no gradient."""
    # In log space: at the usual distances of about 25, exp(-d) is 1e-11.
    return -jax.lax.stop_gradient(jnp.linalg.norm(h[:, None] - others, axis=-1))


def contrastive_loss(
    anchors: Samples, others: Samples, temperature: ScalarLike, *, adaptive: bool = True, bounded: bool = False
) -> tuple[Float[Array, " anchors"], Bool[Array, " anchors"]]:
    """Each anchor's loss (eq. 3), and whether it counts: it needs a positive and a negative among `others`.

    As printed, the denominator holds only negatives, so the loss has no lower bound. `bounded` adds the positive to it
    and rescales each anchor's weights to a mean of 1.
    """
    real = (anchors.labels[:, None] >= 0) & (others.labels >= 0)
    same_label = anchors.labels[:, None] == others.labels
    positives = real & same_label & (anchors.ids[:, None] != others.ids)
    negatives = real & ~same_label

    similarity = anchors.z @ others.z.T / temperature
    log_w = log_adaptive_weights(anchors.h, others.h) if adaptive else jnp.zeros_like(similarity)
    if bounded:
        log_w += jnp.log(negatives.sum(axis=1, keepdims=True).clip(1)) - _log_sum_exp(log_w, negatives)
    log_denominator = _log_sum_exp(log_w + similarity, negatives)
    if bounded:
        log_denominator = jnp.logaddexp(log_denominator, similarity)

    counts = positives.any(axis=1) & negatives.any(axis=1)
    total = jnp.where(positives & counts[:, None], log_denominator - similarity, 0).sum(axis=1)
    return total / positives.sum(axis=1).clip(1), counts


def _log_sum_exp(x: Float[Array, "rows columns"], where: Bool[Array, "rows columns"]) -> Float[Array, "rows 1"]:
    # A finite filler keeps the gradient of an empty row finite.
    return jax.nn.logsumexp(jnp.where(where, x, -1e9), axis=1, keepdims=True)
