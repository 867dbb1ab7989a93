"""ViT and DINOv2, for images of any size."""

import dataclasses
import math
from typing import ClassVar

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
    tanh_gelu: ClassVar[bool] = False

    @property
    def widths(self) -> tuple[int, ...]:
        return (self.width,) * 4


class VitLayer(nnx.Module):
    def __init__(self, shape: VitShape, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.attention_norm = layer_norm(shape.width, shape.epsilon, rngs)
        self.attention = SelfAttention(shape.width, shape.heads, dtype, rngs)
        self.attention_scale = nnx.Param(jnp.ones(shape.width)) if shape.layer_scale else 1.0
        self.feed_forward_norm = layer_norm(shape.width, shape.epsilon, rngs)
        self.feed_forward = FeedForward(shape.width, shape.hidden, dtype, rngs, tanh=shape.tanh_gelu)
        self.feed_forward_scale = nnx.Param(jnp.ones(shape.width)) if shape.layer_scale else 1.0

    def __call__(self, x: Float[Array, "batch tokens width"], dropout: Dropout) -> Float[Array, "batch tokens width"]:
        tokens = x.reshape(-1, x.shape[-1])
        tokens += self.attention_scale * dropout(self.attention(self.attention_norm(tokens), len(x)))
        tokens += self.feed_forward_scale * dropout(self.feed_forward(self.feed_forward_norm(tokens)))
        return tokens.reshape(x.shape)


class PatchTransformer(nnx.Module):
    """What all vision Transformers share. A subclass says how positions are added, in `_embed`."""

    def __init__(self, shape: VitShape, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.shape, self.remat = shape, False
        patch = (shape.patch, shape.patch, 3)
        self.patches = nnx.LinearGeneral(patch, shape.width, axis=(-3, -2, -1), dtype=dtype, rngs=rngs)
        self._add_embeddings(rngs)
        self.layers = nnx.List(VitLayer(shape, dtype, rngs) for _ in range(shape.layers))
        self.norm = layer_norm(shape.width, shape.epsilon, rngs)

    def __call__(self, images: Float[Array, "batch h w 3"]) -> Float[Array, "batch 1+patches width"]:
        """The features of the whole image, then each patch's, row by row."""
        return self.norm(self._hidden_states(images, NO_DROPOUT)[-1])

    def stages(
        self, images: Float[Array, "batch h w 3"], dropout: Dropout = NO_DROPOUT
    ) -> list[Float[Array, "batch down across width"]]:
        """The patches' normalised features after each quarter of the layers."""
        hidden, (down, across) = self._hidden_states(images, dropout), self._grid(images)
        quarters = (hidden[math.ceil(len(hidden) * n / 4) - 1][:, -down * across :] for n in (1, 2, 3, 4))
        return [self.norm(x).reshape(len(x), down, across, -1) for x in quarters]

    def _hidden_states(self, images: Array, dropout: Dropout) -> list[Float[Array, "batch tokens width"]]:
        batch, side, (down, across) = len(images), self.shape.patch, self._grid(images)
        patches = images[:, : down * side, : across * side].reshape(batch, down, side, across, side, 3).swapaxes(2, 3)
        x = self._embed(self.patches(patches.reshape(batch, down * across, side, side, 3)), down, across)
        return [x := run_layer(layer, x, dropout, remat=self.remat) for layer in self.layers]

    def _grid(self, images: Array) -> tuple[int, int]:
        return images.shape[1] // self.shape.patch, images.shape[2] // self.shape.patch

    def _resized(self, positions: Float[Array, "grid*grid width"], down: int, across: int) -> Array:
        if (down, across) == (grid := self.shape.grid, grid):
            return positions
        weights = _bicubic(grid, down), _bicubic(grid, across)
        return jnp.einsum("ij,kl,jld->ikd", *weights, positions.reshape(grid, grid, -1)).reshape(down * across, -1)

    def _add_embeddings(self, rngs: nnx.Rngs) -> None:
        raise NotImplementedError

    def _embed(self, patches: Float[Array, "batch patches width"], down: int, across: int) -> Array:
        raise NotImplementedError


class Vit(PatchTransformer):
    """A class token goes before the patches."""

    def _add_embeddings(self, rngs: nnx.Rngs) -> None:
        self.class_token = nnx.Param(0.02 * rngs.normal((1, 1, self.shape.width)))
        self.positions = nnx.Param(0.02 * rngs.normal((1, 1 + self.shape.grid**2, self.shape.width)))

    def _embed(self, patches: Float[Array, "batch patches width"], down: int, across: int) -> Array:
        first = (self.class_token + self.positions[:, :1]).repeat(len(patches), axis=0)
        return jnp.concatenate([first, patches + self._resized(self.positions[0, 1:], down, across)], axis=1)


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
