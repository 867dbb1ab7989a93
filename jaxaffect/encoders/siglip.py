"""SigLIP's image encoder (Zhai et al., 2023). It learned from captions, so its features know what a scene means."""

import dataclasses
from typing import ClassVar

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jaxaffect.encoders.dropout import NO_DROPOUT, Dropout
from jaxaffect.encoders.layers import FeedForward, layer_norm
from jaxaffect.encoders.vit import PatchTransformer, VitShape


@dataclasses.dataclass(frozen=True)
class SiglipShape(VitShape):
    has_summary: bool = True  # Tells a stored shape from a ViT's.
    tanh_gelu: ClassVar[bool] = True

    @property
    def widths(self) -> tuple[int, ...]:
        return self.width, self.width, self.width, 2 * self.width


class Summary(nnx.Module):
    """Stands in for a class token: one learned query attends to all patches."""

    def __init__(self, shape: VitShape, rngs: nnx.Rngs) -> None:
        width, self.heads = shape.width, shape.heads
        self.probe = nnx.Param(0.02 * rngs.normal((1, 1, width)))
        self.projections = nnx.Param(0.02 * rngs.normal((3 * width, width)))  # Query, key and value, as in PyTorch.
        self.offsets = nnx.Param(jnp.zeros(3 * width))
        self.output = nnx.Linear(width, width, rngs=rngs)
        self.norm = layer_norm(width, shape.epsilon, rngs)
        self.feed_forward = FeedForward(width, shape.hidden, self.probe.dtype, rngs, tanh=True)

    def __call__(self, patches: Float[Array, "batch patches width"]) -> Float[Array, "batch width"]:
        w_q, w_k, w_v = self.projections[...].reshape(3, self.heads, -1, patches.shape[-1])
        b_q, _, b_v = self.offsets[...].reshape(3, self.heads, -1)  # The keys' bias cancels in the softmax.
        query = (w_q @ self.probe[0, 0] + b_q) * w_q.shape[1] ** -0.5
        weights = jax.nn.softmax(jnp.einsum("hd,hde,bpe->bhp", query, w_k, patches))
        x = self.output((jnp.einsum("bhp,bpe,hde->bhd", weights, patches, w_v) + b_v).reshape(len(patches), -1))
        return x + self.feed_forward(self.norm(x))


class Siglip(PatchTransformer):
    def __init__(self, shape: VitShape, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        super().__init__(shape, dtype, rngs)
        self.summary = Summary(shape, rngs)

    def __call__(self, images: Float[Array, "batch h w 3"]) -> Float[Array, "batch 1+patches width"]:
        patches = super().__call__(images)
        return jnp.concatenate([self._summarise(patches)[:, None], patches], axis=1)

    def stages(
        self, images: Float[Array, "batch h w 3"], dropout: Dropout = NO_DROPOUT
    ) -> list[Float[Array, "batch down across width"]]:
        """In the last stage each patch is joined by the summary, which says more than the patches' mean does."""
        *early, last = super().stages(images, dropout)
        summary = self._summarise(last.reshape(len(last), -1, self.shape.width))
        return [*early, jnp.concatenate([last, jnp.broadcast_to(summary[:, None, None], last.shape)], axis=-1)]

    def _summarise(self, patches: Float[Array, "batch patches width"]) -> Float[Array, "batch width"]:
        """At the patches' mean length. Only its direction was trained, and it would be a quarter as long."""
        summary, length = self.summary(patches), jnp.linalg.norm(patches, axis=-1).mean(axis=1, keepdims=True)
        return summary * length / jnp.linalg.norm(summary, axis=-1, keepdims=True)

    def _add_embeddings(self, rngs: nnx.Rngs) -> None:
        self.positions = nnx.Param(0.02 * rngs.normal((self.shape.grid**2, self.shape.width)))

    def _embed(self, patches: Float[Array, "batch patches width"], down: int, across: int) -> Array:
        return patches + self._resized(self.positions[...], down, across)
