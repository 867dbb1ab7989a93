"""The surface-normal loss (eq. 9), which compares the shapes of two maps."""

import jax.numpy as jnp
from jaxtyping import Array, Float

Map = Float[Array, "batch h w"]


def to_unit_range(maps: Map) -> Map:
    """Scales each map to 0-1. A flat map becomes 0."""
    low, high = maps.min(axis=(1, 2), keepdims=True), maps.max(axis=(1, 2), keepdims=True)
    return (maps - low) / jnp.maximum(high - low, 1e-6)


def surface_normals(maps: Map) -> Float[Array, "batch h w 3"]:
    """[-∇x, -∇y, 1], by Sobel's filters. Edges are repeated, so that the border is no cliff."""
    p = jnp.pad(maps, ((0, 0), (1, 1), (1, 1)), mode="edge")
    across, down = p[:, :, 2:] - p[:, :, :-2], p[:, 2:] - p[:, :-2]
    dx = across[:, :-2] + 2 * across[:, 1:-1] + across[:, 2:]
    dy = down[:, :, :-2] + 2 * down[:, :, 1:-1] + down[:, :, 2:]
    return jnp.stack([-dx, -dy, jnp.ones_like(maps)], axis=-1)


def surface_normal_loss(predicted: Map, truth: Map) -> Float[Array, " batch"]:
    """One minus the cosine between the two maps' normals, averaged over each image (eq. 9)."""
    p, g = (surface_normals(to_unit_range(maps)) for maps in (predicted, truth))
    cosine = (p * g).sum(axis=-1) / (jnp.linalg.norm(p, axis=-1) * jnp.linalg.norm(g, axis=-1))
    return (1 - cosine).mean(axis=(1, 2))
