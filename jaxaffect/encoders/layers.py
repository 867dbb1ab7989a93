"""The parts of a Transformer layer that the text and image encoders share.

Matrix products run in `dtype`. Parameters, normalisation, softmax and the residual stream stay in float32.
"""

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float

from jaxaffect.encoders.dropout import NO_DROPOUT, Dropout


def layer_norm(width: int, epsilon: float, rngs: nnx.Rngs) -> nnx.LayerNorm:
    return nnx.LayerNorm(width, epsilon=epsilon, use_fast_variance=False, rngs=rngs)


def masked_softmax(scores: Float[Array, "... keys"], mask: Bool[Array, "... keys"] | None) -> Float[Array, "... keys"]:
    """A query with no keys gets even weights, so that padding yields no NaN."""
    scores = scores.astype(jnp.promote_types(scores.dtype, jnp.float32))
    return jax.nn.softmax(scores if mask is None else jnp.where(mask, scores, -1e30))


class SelfAttention(nnx.Module):
    """cuDNN's fused kernel takes half precision, and cannot drop attention weights with a new mask at each step."""

    def __init__(self, width: int, heads: int, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.heads, self.has_fused_kernel, self.drops_weights = heads, False, True
        self.query = nnx.Linear(width, width, dtype=dtype, rngs=rngs)
        self.key = nnx.Linear(width, width, dtype=dtype, rngs=rngs)
        self.value = nnx.Linear(width, width, dtype=dtype, rngs=rngs)
        self.output = nnx.Linear(width, width, dtype=dtype, rngs=rngs)

    def __call__(
        self,
        x: Float[Array, "rows*length width"],
        rows: int,
        mask: Bool[Array, "rows 1 length length"] | None = None,
        dropout: Dropout = NO_DROPOUT,
    ) -> Float[Array, "rows*length width"]:
        q, k, v = (
            project(x).reshape(rows, len(x) // rows, self.heads, -1) for project in (self.query, self.key, self.value)
        )
        dropout = dropout if self.drops_weights else NO_DROPOUT
        head_fits = q.shape[-1] % 8 == 0 and q.shape[-1] <= 128
        if self.has_fused_kernel and dropout is NO_DROPOUT and q.dtype == jnp.bfloat16 and head_fits:
            fused = jax.nn.dot_product_attention(q, k, v, mask=mask, implementation="cudnn")
            return self.output(fused.reshape(x.shape))
        scores = jnp.einsum("rqhd,rkhd->rhqk", q, k) * q.shape[-1] ** -0.5
        weights = dropout(masked_softmax(scores, mask)).astype(v.dtype)
        return self.output(jnp.einsum("rhqk,rkhd->rqhd", weights, v).reshape(x.shape))


class FeedForward(nnx.Module):
    def __init__(self, width: int, hidden: int, dtype: DTypeLike, rngs: nnx.Rngs, *, tanh: bool = False) -> None:
        self.tanh = tanh  # Whether GELU takes its approximate form.
        self.up = nnx.Linear(width, hidden, dtype=dtype, rngs=rngs)
        self.down = nnx.Linear(hidden, width, dtype=dtype, rngs=rngs)

    def __call__(self, x: Float[Array, "... width"], dropout: Dropout = NO_DROPOUT) -> Float[Array, "... width"]:
        return self.down(dropout((jax.nn.gelu if self.tanh else gelu)(self.up(x))))


def gelu(x: Array) -> Array:
    """The exact form, which BERT and ViT were trained with."""
    return x * (0.5 + 0.5 * jax.lax.erf(x * 0.5**0.5))
