"""Modules such as a user would name in a config."""

import jax
from flax import nnx


class MeanOfWords(nnx.Module):
    def __init__(self, encoder, image_width, classes, *, rngs, **options):
        self.encoder, self.width = encoder, encoder.shape.width
        self.classifier = nnx.Linear(self.width, classes, rngs=rngs)

    def __call__(self, batch, dropout):
        packed, sentence, _ = batch.text
        tokens = self.encoder(*packed, dropout=dropout).reshape(-1, self.width)
        h = tokens[sentence.places].mean(axis=1, where=sentence.mask[..., None])
        return h, self.classifier(h)


class Patches(nnx.Module):
    def __init__(self, dtype, rngs):
        self.conv = nnx.Conv(3, 12, (8, 8), 8, dtype=dtype, rngs=rngs)

    def stages(self, pixels, dropout):
        return [jax.nn.relu(self.conv(pixels))] * 4
