"""The baselines that read a pair of sentences: plain BERT and, with captions, EF-CapTrBERT (Khan and Fu, 2021)."""

from typing import Any

import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from jaxaffect.encoders.bert import Bert
from jaxaffect.encoders.dropout import NO_DROPOUT, Dropout
from jaxced.batch import Batch


class PairModel(nnx.Module):
    """Classifies the first token of the post, which the target and the image's caption follow as a second sentence."""

    def __init__(self, encoder: Bert, image_width: None, classes: int, *, rngs: nnx.Rngs, **unused: Any) -> None:
        self.encoder, self.width = encoder, encoder.shape.width
        self.classifier = nnx.Linear(self.width, classes, kernel_init=nnx.initializers.normal(0.02), rngs=rngs)

    def __call__(
        self, batch: Batch, dropout: Dropout = NO_DROPOUT
    ) -> tuple[Float[Array, "batch width"], Float[Array, "batch classes"]]:
        assert batch.text, "the settings name a text encoder"
        packed, sentence, second = batch.text
        # A post with no second sentence has its own first token there.
        is_second = second.mask & (second.places != sentence.places[:, :1])
        types = jnp.zeros(packed.tokens.size, jnp.int32).at[second.places].max(is_second.astype(jnp.int32))
        hidden = self.encoder(*packed, dropout=dropout, types=types.reshape(packed.tokens.shape))
        h = hidden.reshape(-1, self.width)[sentence.places[:, 0]]
        return h, self.classifier(dropout(h))
