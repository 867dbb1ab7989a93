"""How much the counterfactuals count beside the originals. The paper treats all alike, which is the default here."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int, ScalarLike

from jaxaffect.data.examples import KINDS
from jaxced.posts import Post

ORIGINAL, REVERSED = KINDS.index("original"), KINDS.index("reversed")


class Judged(NamedTuple):
    logits: Float[Array, "samples classes"]
    labels: Int[Array, " samples"]  # -1 for padding.
    kinds: Int[Array, " samples"]
    origins: Int[Array, " samples"]


def balance_shift(posts: Sequence[Post], classes: int) -> Float[np.ndarray, " classes"]:
    """log P(label | reversed) - log P(label | original). Reversing makes the rare labels common."""
    counts = np.ones((len(KINDS), classes))
    np.add.at(counts, ([post.kind for post in posts], [post.label for post in posts]), 1)
    log_shares = np.log(counts / counts.sum(axis=1, keepdims=True))
    return log_shares[REVERSED] - log_shares[ORIGINAL]


def classification_losses(
    judged: Judged, weight: ScalarLike, softness: ScalarLike, shift: Float[Array, " classes"]
) -> Float[Array, " samples"]:
    """Each example's cross-entropy (eq. 11), times `weight` for a counterfactual.

    A reversed example's logits get `shift`, so that the model itself need not learn their label balance.
    """
    is_reversed = (judged.kinds == REVERSED)[:, None]
    targets = optax.smooth_labels(jax.nn.one_hot(judged.labels, judged.logits.shape[1]), softness * is_reversed)
    losses = optax.softmax_cross_entropy(judged.logits + is_reversed * shift, targets)
    return jnp.where(judged.kinds == ORIGINAL, 1, weight) * losses


def pair_losses(own: Judged, others: Judged) -> tuple[Float[Array, "own others"], Bool[Array, "own others"]]:
    """For an original and its reversal, the loss on telling which of them has which label; and where such pairs are.

    Only the difference of their logits enters, so whatever the two have in common can neither help nor harm.
    """
    classes = own.logits.shape[1]
    label_change = jax.nn.one_hot(others.labels, classes) - jax.nn.one_hot(own.labels, classes)[:, None]
    margins = ((others.logits - own.logits[:, None]) * label_change).sum(axis=-1)
    related = (own.origins[:, None] == others.origins) & (own.kinds == ORIGINAL)[:, None] & (others.kinds == REVERSED)
    return jax.nn.softplus(-margins), related
