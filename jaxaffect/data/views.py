"""Square views of an image: the whole of it, or a random resized crop that may be flipped."""

import math
from typing import NamedTuple, Self

import numpy as np
from PIL import Image

from jaxaffect.data.pictures import Picture

MAX_ASPECT = 4 / 3


class View(NamedTuple):
    """Stated in shares of the image, so that it can be drawn before the image is decoded."""

    area: float = 1.0
    aspect: float | None = None  # Width over height. None keeps the image's own.
    x: float = 0.0  # Where the crop lies, from 0 (at the left edge) to 1 (at the right).
    y: float = 0.0
    flip: bool = False

    @classmethod
    def random(cls, rng: np.random.Generator, min_area: float) -> Self:
        aspect = MAX_ASPECT ** rng.uniform(-1, 1)
        return cls(rng.uniform(min_area, 1), aspect, rng.random(), rng.random(), bool(rng.random() < 0.5))

    def box(self, width: int, height: int) -> tuple[float, float, float, float]:
        """The crop's left, top, right and bottom, as shares of the image's width and height."""
        stretch = math.sqrt(self.aspect * height / width) if self.aspect else 1.0
        across, down = (min(math.sqrt(self.area) * factor, 1.0) for factor in (stretch, 1 / stretch))
        left, top = self.x * (1 - across), self.y * (1 - down)
        return left, top, min(left + across, 1.0), min(top + down, 1.0)

    def pixels(self, picture: Picture, size: int) -> np.ndarray:
        """RGB bytes of shape [size, size, 3]."""
        return self.pixels_and_region(picture, size)[0]

    def pixels_and_region(
        self, picture: Picture, size: int, region: Picture | None = None, region_size: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """With the same part of the image's region map, whatever its resolution, in grey. No map gives zeros."""
        # A JPEG is decoded at a half, a quarter or an eighth of its size if the crop still has enough pixels then.
        image = picture.decode(at_least=math.ceil(size * math.sqrt((MAX_ASPECT if self.aspect else 1) / self.area)))
        box = self.box(*image.size)
        grey = region.decode().convert("L") if region else None
        empty = np.zeros((region_size, region_size), np.uint8)
        return self._render(image, box, size), self._render(grey, box, region_size) if grey else empty

    def _render(self, image: Image.Image, box: tuple[float, float, float, float], size: int) -> np.ndarray:
        left, top, right, bottom = (share * side for share, side in zip(box, image.size * 2, strict=True))
        resized = image.resize((size, size), Image.Resampling.BILINEAR, (left, top, right, bottom))
        return np.asarray(resized.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if self.flip else resized)


WHOLE = View()
