"""A frozen image encoder's features, computed once for each distinct image and memory-mapped from the cache."""

import dataclasses
import functools
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import numpy as np
from flax import nnx
from jaxtyping import Float

from jaxaffect.data.pictures import Picture, UnreadableImageError
from jaxaffect.encoders.hub import WEIGHTS
from jaxaffect.encoders.preprocessing import Preprocessing
from jaxaffect.encoders.pretrained import load_vit, vit_shape
from jaxaffect.messages import progress
from jaxaffect.storage import atomic, cache_dir, fingerprint

Features = Float[np.ndarray, "tokens width"]


class FrozenImageEncoder:
    """Runs in float32 whatever a run's precision, so that all runs share one cache."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._preprocessing, shape = Preprocessing.load(folder), vit_shape(folder)
        across, down = (side // shape.patch for side in self._preprocessing.crop)
        self.shape = (1 + down * across, shape.width)
        weights = [_sha256(path) for path in sorted(folder.glob(WEIGHTS))]
        self.key = fingerprint([weights, dataclasses.astuple(shape), dataclasses.astuple(self._preprocessing)])
        self._cache = cache_dir("features") / self.key

    def store(self, pictures: Iterable[Picture]) -> None:
        """Adds to the cache whichever images it lacks. An interrupted call keeps what it finished."""
        for picture, features in self._encode([p for p in dict.fromkeys(pictures) if not self._path(p).exists()]):
            with atomic(self._path(picture)) as scratch:
                np.save(scratch, features)

    def features(self, pictures: Iterable[Picture]) -> dict[Picture, Features]:
        """Each readable image's features. Those that the cache lacks are computed, and not added to it."""
        found, missing = {}, []
        for picture in dict.fromkeys(pictures):
            try:
                found[picture] = np.load(self._path(picture), mmap_mode="r")
            except (OSError, ValueError, EOFError):
                missing.append(picture)
        return found | dict(self._encode(missing))

    def release(self) -> None:
        """Frees the weights. They are loaded again if they are needed."""
        self.__dict__.pop("_forward", None)

    def _path(self, picture: Picture) -> Path:
        return self._cache / picture.key[:2] / f"{picture.key}.npy"

    @functools.cached_property
    def _forward(self) -> Callable[[np.ndarray], jax.Array]:
        graph, state = nnx.split(load_vit(self._folder))
        normalise = self._preprocessing.normalise

        @jax.jit
        def forward(state: nnx.State, pixels: jax.Array) -> jax.Array:
            with jax.default_matmul_precision("highest"):
                return nnx.merge(graph, state)(normalise(pixels))

        return functools.partial(forward, state)

    def _encode(self, pictures: Sequence[Picture]) -> Iterator[tuple[Picture, Features]]:
        if not pictures:
            return
        size = 1 if jax.default_backend() == "cpu" else 32
        batches = [pictures[start : start + size] for start in range(0, len(pictures), size)]
        with ThreadPoolExecutor(os.cpu_count()) as pool, progress("images", len(pictures), "image") as bar:
            upcoming = pool.map(self._pixels, batches[0])
            for batch, following in zip(batches, [*batches[1:], []], strict=True):
                decoded = {p: pixels for p, pixels in zip(batch, upcoming, strict=True) if pixels is not None}
                upcoming = pool.map(self._pixels, following)
                if decoded:
                    stacked = np.stack(list(decoded.values()))
                    padded = np.resize(stacked, (size, *stacked.shape[1:]))
                    yield from zip(decoded, np.asarray(self._forward(padded)), strict=False)
                bar.update(len(batch))

    def _pixels(self, picture: Picture) -> np.ndarray | None:
        try:
            return self._preprocessing.pixels(picture)
        except UnreadableImageError:
            return None


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
