"""Trades time for memory, layer by layer."""

from typing import Any

from flax import nnx
from jaxtyping import Array


def run_layer(layer: Any, x: Array, *constants: Any, remat: bool) -> Array:
    """With `remat`, only the layer's input is kept for the gradient, and the rest is computed again."""

    def run(layer: Any, x: Array) -> Array:
        return layer(x, *constants)

    return (nnx.remat(run) if remat else run)(layer, x)
