"""Frozen image encoders, which run once for each distinct image. They run in float32, so all runs share a cache."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from flax import nnx
from jaxtyping import Float

from jaxaffect.data.pictures import Picture
from jaxaffect.data.views import View
from jaxaffect.encoders.backbones import Backbone
from jaxaffect.encoders.feature_cache import FeatureCache
from jaxaffect.encoders.hub import WEIGHTS
from jaxaffect.encoders.preprocessing import Preprocessing
from jaxaffect.encoders.pretrained import load_vit, vit_shape
from jaxaffect.storage import fingerprint


class FrozenImageEncoder:
    """A vision Transformer's last hidden state, after its own preprocessing."""

    def __init__(self, folder: Path) -> None:
        preprocessing, shape = Preprocessing.load(folder), vit_shape(folder)
        self.folder, self.preprocessing = folder, preprocessing
        across, down = (side // shape.patch for side in preprocessing.crop)
        self.shape = (1 + down * across, shape.width)
        self.key = fingerprint([weights_key(folder), dataclasses.astuple(shape), dataclasses.astuple(preprocessing)])
        self._cache = FeatureCache[Picture](
            self.key,
            {"hidden": self.shape},
            name=lambda picture: picture.key,
            pixels=preprocessing.pixels,
            load=lambda: freeze(load_vit(folder), lambda vit, pixels: [vit(preprocessing.colours.normalise(pixels))]),
        )
        self.store = self._cache.store

    def features(self, pictures: Iterable[Picture]) -> dict[Picture, Float[np.ndarray, "tokens width"]]:
        return {picture: hidden for picture, (hidden,) in self._cache.get(pictures).items()}


class FrozenBackbone(FeatureCache[tuple[Any, View]]):
    """Some of a backbone's stages, counted from 1, for pairs of a `Picture` and a view of it."""

    def __init__(self, backbone: Backbone, weights: Path, image_size: int, stages: Sequence[int]) -> None:
        def chosen_stages(encoder: Any, pixels: jax.Array) -> list[jax.Array]:
            outputs = encoder.stages(backbone.colours.normalise(pixels))
            return [outputs[stage - 1] for stage in stages]

        self.shapes = [backbone.stage_shape(stage, image_size) for stage in stages]
        super().__init__(
            fingerprint([weights_key(weights), dataclasses.astuple(backbone), image_size]),
            {f"b{stage}": shape for stage, shape in zip(stages, self.shapes, strict=True)},
            name=lambda item: fingerprint([item[0].key, item[1]]),
            pixels=lambda item: item[1].pixels(item[0], image_size),
            load=lambda: freeze(backbone.build(weights, np.float32), chosen_stages),
        )


def freeze(
    encoder: nnx.Module, apply: Callable[[Any, jax.Array], Sequence[jax.Array]]
) -> Callable[[np.ndarray], Sequence[jax.Array]]:
    """`apply(encoder, pixels)`, compiled, in evaluation mode and in true float32."""
    encoder.eval()
    graph, state = nnx.split(encoder)

    @jax.jit
    def frozen(state: nnx.State, pixels: jax.Array) -> Sequence[jax.Array]:
        with jax.default_matmul_precision("highest"):
            return apply(nnx.merge(graph, state), pixels)

    return functools.partial(frozen, state)


def weights_key(folder: Path) -> list[str]:
    digests = []
    for path in sorted(folder.glob(WEIGHTS)):
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return digests
