"""BERT, RoBERTa and BERTweet, over rows that hold several sequences each."""

import dataclasses

import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Float, Int

from jaxaffect.encoders.dropout import NO_DROPOUT, Dropout
from jaxaffect.encoders.layers import FeedForward, SelfAttention, layer_norm
from jaxaffect.encoders.remat import run_layer


@dataclasses.dataclass(frozen=True)
class BertShape:
    vocabulary: int
    width: int
    layers: int
    heads: int
    hidden: int
    positions: int
    token_types: int
    epsilon: float
    first_position: int  # 0 for BERT; 2 for RoBERTa and BERTweet.

    @property
    def max_tokens(self) -> int:
        return self.positions - self.first_position


class BertLayer(nnx.Module):
    def __init__(self, shape: BertShape, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.attention = SelfAttention(shape.width, shape.heads, dtype, rngs)
        self.attention_norm = layer_norm(shape.width, shape.epsilon, rngs)
        self.feed_forward = FeedForward(shape.width, shape.hidden, dtype, rngs)
        self.feed_forward_norm = layer_norm(shape.width, shape.epsilon, rngs)

    def __call__(self, x: Float[Array, "tokens width"], mask: Array, dropout: Dropout) -> Float[Array, "tokens width"]:
        x = self.attention_norm(x + dropout(self.attention(x, len(mask), mask, dropout)))
        return self.feed_forward_norm(x + dropout(self.feed_forward(x)))


class Bert(nnx.Module):
    def __init__(self, shape: BertShape, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.shape, self.remat = shape, False
        self.words = nnx.Embed(shape.vocabulary, shape.width, rngs=rngs)
        self.positions = nnx.Embed(shape.positions, shape.width, rngs=rngs)
        self.token_types = nnx.Embed(shape.token_types, shape.width, rngs=rngs)
        self.norm = layer_norm(shape.width, shape.epsilon, rngs)
        self.layers = nnx.List(BertLayer(shape, dtype, rngs) for _ in range(shape.layers))

    def __call__(
        self,
        tokens: Int[Array, "rows length"],
        positions: Int[Array, "rows length"],
        segments: Int[Array, "rows length"],
        dropout: Dropout = NO_DROPOUT,
        types: Int[Array, "rows length"] | None = None,
    ) -> Float[Array, "rows length width"]:
        """A token attends only to the tokens of its own segment. `types` is 1 in the second sentence of a pair."""
        x = self.words(tokens.ravel()) + self.positions(positions.ravel() + self.shape.first_position)
        typed = 0 if types is None or self.shape.token_types == 1 else types.ravel()  # RoBERTa has one type.
        x = dropout(self.norm(x + self.token_types.embedding[typed]))
        mask = jnp.expand_dims(segments[:, :, None] == segments[:, None, :], 1)
        for layer in self.layers:
            x = run_layer(layer, x, mask, dropout, remat=self.remat)
        return x.reshape(*tokens.shape, -1)
