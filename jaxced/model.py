"""CED's model (section III-D): the target attends to the sentence and to the image, and the two are fused."""

from typing import Any

import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float

from jaxaffect.encoders.bert import Bert
from jaxaffect.encoders.dropout import NO_DROPOUT, Dropout
from jaxaffect.encoders.layers import FeedForward, layer_norm, masked_softmax
from jaxaffect.errors import UserError
from jaxced.batch import Batch


class Attention(nnx.Module):
    """Multi-head attention from a few queries to many keys (eq. 6-7), with the usual output projection."""

    def __init__(self, width: int, memory_width: int, heads: int, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        initial = nnx.initializers.lecun_normal(batch_axis=0)
        self.query = nnx.Linear(width, width, dtype=dtype, rngs=rngs)
        self.key = nnx.Param(initial(rngs.params(), (heads, memory_width, width // heads)))
        self.value = nnx.Param(initial(rngs.params(), (heads, memory_width, width // heads)))
        self.output = nnx.Linear(width, width, dtype=dtype, rngs=rngs)

    def __call__(
        self,
        queries: Float[Array, "batch queries width"],
        memory: Float[Array, "batch keys memory_width"],
        mask: Bool[Array, "batch keys"] | None,
        dropout: Dropout,
    ) -> Float[Array, "batch queries width"]:
        weights, dtype = self.weights(queries, memory, mask), self.query.dtype
        mixed = jnp.einsum("bqhk,bke->bqhe", dropout(weights).astype(dtype), memory.astype(dtype))
        heads = jnp.einsum("bqhe,hed->bqhd", mixed, self.value[...].astype(dtype))
        return self.output(heads.reshape(queries.shape))

    def weights(self, queries: Array, memory: Array, mask: Array | None) -> Float[Array, "batch queries heads keys"]:
        q = self.query(queries).reshape(*queries.shape[:2], len(self.key), -1)
        # Eq. 6, multiplied from left to right. W_K and W_V then act on the few queries, never on the many keys.
        q_k = jnp.einsum("bqhd,hed->bqhe", q * q.shape[-1] ** -0.5, self.key[...].astype(q.dtype))
        scores = jnp.einsum("bqhe,bke->bqhk", q_k, memory.astype(q.dtype))
        return masked_softmax(scores, None if mask is None else mask[:, None, None])


class Fusion(nnx.Module):
    """One Transformer layer (eq. 8-9). Only its first row is classified, so only that row is computed."""

    def __init__(self, width: int, heads: int, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.attention = Attention(width, width, heads, dtype, rngs)
        self.attention_norm = layer_norm(width, 1e-5, rngs)
        self.feed_forward = FeedForward(width, 4 * width, dtype, rngs)
        self.feed_forward_norm = layer_norm(width, 1e-5, rngs)

    def __call__(
        self, h: Float[Array, "batch rows width"], mask: Bool[Array, "batch rows"], dropout: Dropout
    ) -> Float[Array, "batch width"]:
        z = self.attention_norm(h[:, 0] + dropout(self.attention(h[:, :1], h, mask, dropout)[:, 0]))  # eq. 8
        return self.feed_forward_norm(dropout(self.feed_forward(z, dropout)) + z)  # eq. 9


class Ced(nnx.Module):
    """Either side may be left out. With no text, a learned query stands in for the target.

    As printed, the target is encoded apart from its sentence. `in_place` instead averages the target's tokens inside
    the sentence, and adds that query back around each attention.
    """

    def __init__(
        self,
        encoder: Bert | None,
        image_width: int | None,
        classes: int,
        *,
        heads: int,
        in_place: bool,
        dtype: DTypeLike,
        rngs: nnx.Rngs,
    ) -> None:
        self.width = width = encoder.shape.width if encoder else image_width or 0
        if width % heads:
            raise UserError(f"config: {heads} heads do not divide the encoder's width of {width}. Set heads to fit it.")
        self.in_place = in_place
        if encoder:
            self.encoder = encoder
            self.to_sentence = Attention(width, width, heads, dtype, rngs)
        else:
            self.query = nnx.Param(rngs.normal((1, 1, width)))
        if image_width:
            self.to_image = Attention(width, image_width, heads, dtype, rngs)
        self.fusion = Fusion(width, heads, dtype, rngs)
        self.classifier = nnx.Linear(width, classes, kernel_init=nnx.initializers.normal(0.02), rngs=rngs)

    def __call__(
        self, batch: Batch, dropout: Dropout = NO_DROPOUT
    ) -> tuple[Float[Array, "batch width"], Float[Array, "batch classes"]]:
        """The final multimodal representation, and the logits."""
        h_s, h_t, is_target = self._encode(batch, dropout)
        rows, masks = [], []
        if batch.text:
            rows.append(self._attend(self.to_sentence, h_t, h_s, batch.text.sentence.mask, dropout))  # H_T→S
            masks.append(is_target)
        if batch.images:
            h_tv = self._attend(self.to_image, h_t, batch.images.patches, None, dropout)  # H_T→V
            rows.append(jnp.where(batch.images.present[:, None, None], h_tv, 0))
            masks.append(is_target & batch.images.present[:, None])
        h = self.fusion(jnp.concatenate(rows, axis=1), jnp.concatenate(masks, axis=1), dropout)
        return h, self.classifier(h)  # eq. 10

    def attention(self, batch: Batch) -> tuple[Float[Array, "batch tokens"] | None, Float[Array, "batch keys"] | None]:
        """How the target attends to the sentence and to the image, as means over its tokens and the heads."""
        h_s, h_t, is_target = self._encode(batch, NO_DROPOUT)

        def mean(weights: Array) -> Array:
            return weights.mean(axis=2).mean(axis=1, where=is_target[..., None])

        return (
            mean(self.to_sentence.weights(h_t, h_s, batch.text.sentence.mask)) if batch.text else None,
            mean(self.to_image.weights(h_t, batch.images.patches, None)) if batch.images else None,
        )

    def _encode(self, batch: Batch, dropout: Dropout) -> tuple[Any, Array, Array]:
        """H_S, H_T, and which rows of H_T are not padding."""
        if not (text := batch.text):
            return None, self.query[...].repeat(len(batch.labels), axis=0), jnp.ones((len(batch.labels), 1), bool)
        hidden = self.encoder(*text.packed, dropout=dropout).reshape(-1, self.width)
        h_s, h_t, is_target = hidden[text.sentence.places], hidden[text.target.places], text.target.mask
        if self.in_place:
            return h_s, h_t.mean(axis=1, keepdims=True, where=is_target[..., None]), is_target[:, :1]
        return h_s, h_t, is_target

    def _attend(self, attention: Attention, h_t: Array, memory: Array, mask: Array | None, dropout: Dropout) -> Array:
        attended = attention(h_t, memory, mask, dropout)
        return h_t + attended if self.in_place else attended
