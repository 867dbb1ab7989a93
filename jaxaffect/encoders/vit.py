"""ViT and DINOv2, for images of any size."""

import dataclasses
import math

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jaxaffect.encoders.dropout import NO_DROPOUT, Dropout
from jaxaffect.encoders.layers import FeedForward, SelfAttention, layer_norm
from jaxaffect.encoders.remat import run_layer


@dataclasses.dataclass(frozen=True)
class VitShape:
    width: int
    layers: int
    heads: int
    hidden: int
    patch: int
    grid: int  # Patches along a side in pretraining.
    epsilon: float
    layer_scale: bool  # DINOv2 scales each branch by a learned vector.


class VitLayer(nnx.Module):
    def __init__(self, shape: VitShape, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.attention_norm = layer_norm(shape.width, shape.epsilon, rngs)
        self.attention = SelfAttention(shape.width, shape.heads, dtype, rngs)
        self.attention_scale = nnx.Param(jnp.ones(shape.width)) if shape.layer_scale else 1.0
        self.feed_forward_norm = layer_norm(shape.width, shape.epsilon, rngs)
        self.feed_forward = FeedForward(shape.width, shape.hidden, dtype, rngs)
        self.feed_forward_scale = nnx.Param(jnp.ones(shape.width)) if shape.layer_scale else 1.0

    def __call__(self, x: Float[Array, "batch tokens width"], dropout: Dropout) -> Float[Array, "batch tokens width"]:
        tokens = x.reshape(-1, x.shape[-1])
        tokens += self.attention_scale * dropout(self.attention(self.attention_norm(tokens), len(x)))
        tokens += self.feed_forward_scale * dropout(self.feed_forward(self.feed_forward_norm(tokens)))
        return tokens.reshape(x.shape)


class Vit(nnx.Module):
    def __init__(self, shape: VitShape, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.shape, self.remat = shape, False
        patch = (shape.patch, shape.patch, 3)
        self.patches = nnx.LinearGeneral(patch, shape.width, axis=(-3, -2, -1), dtype=dtype, rngs=rngs)
        self.class_token = nnx.Param(0.02 * rngs.normal((1, 1, shape.width)))
        self.positions = nnx.Param(0.02 * rngs.normal((1, 1 + shape.grid**2, shape.width)))
        self.layers = nnx.List(VitLayer(shape, dtype, rngs) for _ in range(shape.layers))
        self.norm = layer_norm(shape.width, shape.epsilon, rngs)

    def __call__(self, images: Float[Array, "batch h w 3"]) -> Float[Array, "batch 1+patches width"]:
        """The class token's features, then each patch's, row by row."""
        return self.norm(self._hidden_states(images, NO_DROPOUT)[-1])

    def stages(
        self, images: Float[Array, "batch h w 3"], dropout: Dropout = NO_DROPOUT
    ) -> list[Float[Array, "batch down across width"]]:
        """The patches' normalised features after each quarter of the layers."""
        hidden, down = self._hidden_states(images, dropout), images.shape[1] // self.shape.patch
        quarters = (self.norm(hidden[math.ceil(len(hidden) * n / 4) - 1][:, 1:]) for n in (1, 2, 3, 4))
        return [x.reshape(len(x), down, -1, self.shape.width) for x in quarters]

    def _hidden_states(self, images: Array, dropout: Dropout) -> list[Float[Array, "batch 1+patches width"]]:
        batch, side = len(images), self.shape.patch
        down, across = images.shape[1] // side, images.shape[2] // side
        patches = images[:, : down * side, : across * side].reshape(batch, down, side, across, side, 3).swapaxes(2, 3)
        x = self.patches(patches.reshape(batch, down * across, side, side, 3))
        x = jnp.concatenate([self.class_token[...].repeat(batch, axis=0), x], axis=1) + self._positions(down, across)
        return [x := run_layer(layer, x, dropout, remat=self.remat) for layer in self.layers]

    def _positions(self, down: int, across: int) -> Float[Array, "1+patches width"]:
        grid, table = self.shape.grid, self.positions[0]
        if (down, across) == (grid, grid):
            return table
        patches = table[1:].reshape(grid, grid, -1)
        patches = jnp.einsum("ij,kl,jld->ikd", _bicubic(grid, down), _bicubic(grid, across), patches)
        return jnp.concatenate([table[:1], patches.reshape(down * across, -1)])


def _bicubic(old: int, new: int) -> Float[np.ndarray, "new old"]:
    """PyTorch's bicubic resizing along one axis. `jax.image.resize` has another kernel: a = -0.5, not -0.75."""
    a = -0.75
    centres = (np.arange(new) + 0.5) * old / new - 0.5
    taps = np.floor(centres)[:, None].astype(int) + np.arange(-1, 3)
    d = np.abs(taps - centres[:, None])
    weights = np.where(d <= 1, ((a + 2) * d - (a + 3)) * d**2 + 1, a * (((d - 5) * d + 8) * d - 4))
    matrix = np.zeros((new, old), np.float32)
    np.add.at(matrix, (np.arange(new)[:, None], taps.clip(0, old - 1)), weights)
    return matrix
