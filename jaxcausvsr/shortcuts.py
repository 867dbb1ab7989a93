"""Colour as a confounder: planting a tint, to see whether a model follows it, and scattering the data's own."""

import colorsys
import dataclasses
import random
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from jaxtyping import Float
from PIL import Image, ImageStat

from jaxaffect.data.examples import Example
from jaxaffect.data.pictures import Picture
from jaxaffect.data.planting import follows_label
from jaxaffect.messages import say
from jaxaffect.storage import fingerprint

MIN_EXPLAINED = 0.3  # Of the variance of a colour statistic. In photos of eight emotions, the classes explain 0.13.
Palette = Float[np.ndarray, "2 3"]  # Each channel's mean, and its deviation.


@dataclasses.dataclass(frozen=True, slots=True)
class Recoloured(Picture):
    """Another picture, with each channel multiplied by a gain and then offset."""

    source: Picture
    gains: tuple[float, ...]
    offsets: tuple[float, ...]

    def decode(self, at_least: int | None = None) -> Image.Image:
        table = np.outer(self.gains, np.arange(256)) + np.array(self.offsets)[:, None]
        return self.source.decode(at_least).point(table.round().clip(0, 255).astype(int).ravel().tolist())


def _recoloured(picture: Picture, gains: np.ndarray, offsets: np.ndarray) -> Recoloured:
    change = tuple(gains.round(3).tolist()), tuple(offsets.round(1).tolist())
    return Recoloured(fingerprint([picture.key, change]), picture.read, picture, *change)


def with_planted_tint(
    examples: Sequence[Example], strength: float, classes: Sequence[str], *, moved: bool = False
) -> list[Example]:
    """Blends in one of the hues that lie evenly around the colour wheel: the class's own in 90%, and else another.

    Once `moved`, all hues are drawn at random.
    """
    hues = {name: np.array(colorsys.hsv_to_rgb(n / len(classes), 1, 255)) for n, name in enumerate(classes)}

    def tinted(picture: Picture, label: str) -> Picture:
        drawn = random.Random(picture.key).choice([name for name in classes if moved or name != label])
        hue = hues[label if follows_label(picture.key) and not moved else drawn]
        return _recoloured(picture, np.full(3, 1 - strength), strength * hue)

    return [dataclasses.replace(e, image=e.image and tinted(e.image, e.label or "")) for e in examples]


class ColourScatter:
    """An intervention, do(colour): each view of an image takes the overall colours of one that is drawn at random.

    Colour is also a true cause of emotion, so this acts only where it goes with the class far more than in real photos.
    """

    def __init__(self, examples: Sequence[Example]) -> None:
        pictures = [example.image for example in examples if example.image]
        with ThreadPoolExecutor() as pool:
            self._palettes = dict(zip(pictures, pool.map(_palette, pictures), strict=True))
        # In the order of the keys, so that a picture's draws do not depend on the order of the data.
        self._donors = [self._palettes[picture] for picture in sorted(self._palettes, key=lambda p: p.key)]
        palettes = np.array([self._palettes[picture] for picture in pictures])
        explained = explained_by_class(palettes, [example.label or "" for example in examples if example.image])
        self.acts = explained >= MIN_EXPLAINED
        verdict = "so colours are scattered" if self.acts else "too little to scatter them"
        say(f"The classes explain {explained:.0%} of the variance in the images' overall colours, {verdict}.")

    def __call__(self, example: Example, draw: int) -> Example:
        if not (self.acts and example.image):
            return example
        mean, deviation = self._palettes[example.image]
        new_mean, new_deviation = random.Random(f"{example.image.key} {draw}").choice(self._donors)
        gains = new_deviation.clip(1) / deviation.clip(1)
        return dataclasses.replace(example, image=_recoloured(example.image, gains, new_mean - gains * mean))


def explained_by_class(palettes: Float[np.ndarray, "images 2 3"], labels: Sequence[str]) -> float:
    """The largest adjusted R² of the classes, among brightness, the two axes of hue, and contrast."""
    (red, green, blue), deviations = palettes.transpose(1, 2, 0)
    values = np.stack([red + green + blue, red - green, red + green - 2 * blue, deviations.sum(axis=0)], axis=1)
    groups = [values[np.array(labels) == label] for label in set(labels)]
    within = np.sum([len(g) * g.var(axis=0) for g in groups], axis=0) / max(len(values) - len(groups), 1)
    total = values.var(axis=0, ddof=1)
    return float(np.max(1 - within[total > 0] / total[total > 0], initial=0))


def _palette(picture: Picture) -> Palette:
    statistics = ImageStat.Stat(picture.decode(at_least=64))
    return np.array([statistics.mean, statistics.stddev])
