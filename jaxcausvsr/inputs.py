"""From examples to batches: bytes for a backbone that trains, or the cached stages of one that is frozen."""

import contextlib
import math
import os
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Bool, Int, UInt8

from jaxaffect.data.examples import Example
from jaxaffect.data.packing import AnyArray, grow
from jaxaffect.data.pictures import UnreadableImageError
from jaxaffect.data.sampling import Sampler, Shares
from jaxaffect.data.views import WHOLE, View
from jaxaffect.encoders.features import FrozenBackbone
from jaxcausvsr.settings import Settings
from jaxcausvsr.shortcuts import ColourScatter

REGION_SIZE = 64
PREDICTION_BATCH = 16  # Images for each device.
WORKERS = min(os.cpu_count() or 1, 16)  # Pillow decodes and resizes outside the interpreter's lock.


class Batch(NamedTuple):
    inputs: AnyArray  # RGB bytes; or the stage to fuse and the last stage, which may be one.
    readable: Bool[AnyArray, " batch"]
    regions: UInt8[AnyArray, "batch side side"]
    has_region: Bool[AnyArray, " batch"]
    labels: Int[AnyArray, " batch"]  # -1 in the slots that only pad the batch.


class Batcher:
    def __init__(self, image_size: int, frozen: FrozenBackbone | None) -> None:
        self._size, self._frozen = image_size, frozen

    def batch(
        self, views: Sequence[tuple[Example, View]], labels: Sequence[int], shares: Shares, slots: int, regions: bool
    ) -> Batch:
        """This process's shares, of `slots` each. Spare slots repeat images, to keep batch statistics sound."""
        places = np.arange(shares.total * slots).reshape(shares.total, slots)[shares.own]
        own = {n: views[n] for n in np.unique(places % len(views))}
        cached = self._frozen.get((e.image, view) for e, view in own.values() if e.image) if self._frozen else {}
        made = {n: self._slot(example, view, labels[n], cached, regions) for n, (example, view) in own.items()}
        filled = [
            made[n] if n < len(views) else made[n % len(views)]._replace(labels=np.int32(-1)) for n in places.flat
        ]
        return jax.tree.map(lambda *arrays: np.stack(arrays).reshape(*places.shape, *np.shape(arrays[0])), *filled)

    def _slot(self, example: Example, view: View, label: int, cached: dict, regions: bool) -> Batch:
        region = example.region if regions else None
        pixels, grey = None, np.zeros((REGION_SIZE, REGION_SIZE), np.uint8)
        if example.image and (region or not self._frozen):
            with contextlib.suppress(UnreadableImageError):
                pixels, grey = view.pixels_and_region(example.image, self._size, region, REGION_SIZE)
        inputs = cached.get((example.image, view)) if self._frozen else pixels
        readable = inputs is not None
        return Batch(inputs if readable else self._blank(), readable, grey, region is not None, np.int32(label))

    def _blank(self) -> AnyArray:
        if self._frozen:
            return tuple(np.zeros(shape, np.float32) for shape in self._frozen.shapes)
        return np.zeros((self._size, self._size, 3), np.uint8)


def fixed_views(settings: Settings) -> list[View]:
    """What a frozen backbone sees of every image: the whole, its mirror image, and then large crops."""
    rng = np.random.default_rng(0)
    crops = [View.random(rng, max(settings.min_crop_area, 0.5)) for _ in range(settings.views - 2)]
    return [WHOLE, View(flip=True), *crops][: settings.views]


class TrainingBatches:
    """The batch of each step. Its examples and their views depend only on the seed and the step."""

    def __init__(
        self, batcher: Batcher, examples: Sequence[Example], labels: Sequence[int], settings: Settings, shares: Shares
    ) -> None:
        self._batcher, self._examples, self._labels, self._settings = batcher, examples, labels, settings
        self._shape, self._fixed = (shares, settings.batch_size // shares.total), fixed_views(settings)
        self._scatter = ColourScatter(examples) if settings.scatter_colours else lambda example, draw: example
        self._sampler = Sampler(range(len(examples)), [1] * len(examples), settings.batch_size, settings.seed)
        self.steps_per_epoch = self._sampler.steps_per_epoch
        self.steps = settings.steps or settings.epochs * self.steps_per_epoch

    def __call__(self, step: int) -> Batch:
        (indices,), rng = self._sampler.examples(step), np.random.default_rng([self._settings.seed, step, 1])
        views = [self._draw_view(self._examples[index], rng) for index in indices]
        return self._batcher.batch(views, [self._labels[i] for i in indices], *self._shape, self._settings.region_maps)

    def all_fixed_views(self) -> list[tuple[Example, View]]:
        return [(self._scatter(example, n), view) for n, view in enumerate(self._fixed) for example in self._examples]

    def _draw_view(self, example: Example, rng: np.random.Generator) -> tuple[Example, View]:
        if self._settings.freeze_backbone:
            number = int(rng.integers(len(self._fixed)))
            return self._scatter(example, number), self._fixed[number]
        view = View.random(rng, self._settings.min_crop_area)
        return self._scatter(example, int(view.x * 2**32)), view


class PredictionBatches:
    """Every image once and whole, so that its map covers all of it."""

    def __init__(self, batcher: Batcher, examples: Sequence[Example], shares: Shares) -> None:
        self._batcher, self._examples = batcher, examples
        slots = min(grow(1, math.ceil(len(examples) / shares.total), 4), PREDICTION_BATCH)
        self._shape, self._size = (shares, slots), shares.total * slots
        self.examples, self.workers = len(examples), WORKERS

    def __len__(self) -> int:
        return math.ceil(self.examples / self._size)

    def __call__(self, number: int) -> tuple[Batch, Sequence[int]]:
        indices = range(self.examples)[number * self._size : (number + 1) * self._size]
        views = [(self._examples[index], WHOLE) for index in indices]
        return self._batcher.batch(views, [0] * len(views), *self._shape, regions=False), indices
