"""Deletion and insertion curves, which test whether a map's region carries the prediction."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from PIL import Image

from jaxaffect.data.examples import Example
from jaxaffect.data.pictures import Picture
from jaxaffect.data.views import WHOLE
from jaxaffect.messages import progress
from jaxcausvsr.classifier import Classifier

SHARES = np.array([0, 0.1, 0.25, 0.5, 1])  # Of the image, from the map's peak downwards.
CURVES = ("deletion", "deletion_at_random", "insertion", "insertion_at_random")
GREY, _AT_A_TIME = np.uint8(128), 4


def erasure_curves(
    classifier: Classifier, examples: Sequence[Example], probabilities: np.ndarray, maps: np.ndarray
) -> dict[str, Float[np.ndarray, " shares"]]:
    """The mean probability of each image's predicted class, as its region turns grey or appears on grey.

    The control is a region of the same shape, moved at random.
    """
    size, rng, classes = classifier.settings.image_size, np.random.default_rng(0), probabilities.argmax(axis=1)

    def of_pixels(images: Sequence[np.ndarray]) -> np.ndarray:
        pictures = (Picture.from_pil(Image.fromarray(pixels)) for pixels in images)
        return classifier.outputs([dataclasses.replace(examples[0], image=p) for p in pictures]).probabilities

    inner = np.zeros((len(examples), len(CURVES), len(SHARES) - 2))
    with progress("erase", len(examples), "image") as bar:
        for start in range(0, len(examples), _AT_A_TIME):
            some = range(len(examples))[start : start + _AT_A_TIME]
            erased = of_pixels([image for n in some for image in _erased(examples[n], maps[n], size, rng)])
            for n, rows in zip(some, np.split(erased, len(some)), strict=True):
                inner[n] = rows[:, classes[n]].reshape(len(CURVES), -1)
            bar.update(len(some))
    whole, blank = probabilities.max(axis=1).mean(), of_pixels([np.full((size, size, 3), GREY)])[0, classes].mean()
    return {
        name: np.array([whole, *curve, blank] if name.startswith("deletion") else [blank, *curve, whole])
        for name, curve in zip(CURVES, inner.mean(axis=0), strict=True)
    }


def _erased(example: Example, heat: np.ndarray, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    """For each of `CURVES`, the image at each share between none and all."""
    assert example.image, "only readable images have maps"
    pixels = WHOLE.pixels(example.image, size)
    levels = np.asarray(Image.fromarray(heat).resize((size, size), Image.Resampling.BILINEAR))
    ranks = (-levels).argsort(axis=None).argsort().reshape(size, size, 1) / size**2
    orders = ranks, np.roll(ranks, rng.integers(size, size=2), axis=(0, 1))
    return [
        np.where(order < share, inside, outside)
        for inside, outside in ((GREY, pixels), (pixels, GREY))
        for order in orders
        for share in SHARES[1:-1]
    ]
