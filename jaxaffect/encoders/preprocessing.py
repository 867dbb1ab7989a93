"""An image encoder's own preprocessing: resizing on the host, and normalising on the device."""

import dataclasses
from pathlib import Path
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt8

from jaxaffect.data.pictures import Picture
from jaxaffect.errors import UserError
from jaxaffect.storage import read_json


class Colours(NamedTuple):
    mean: tuple[float, ...]
    deviation: tuple[float, ...]

    def normalise(self, pixels: UInt8[Array, "... 3"]) -> Float[Array, "... 3"]:
        return (pixels / 255 - jnp.array(self.mean)) / jnp.array(self.deviation)


IMAGENET = Colours((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


@dataclasses.dataclass(frozen=True)
class Preprocessing:
    resize: int | tuple[int, int]  # The shorter side, or the width and height.
    crop: tuple[int, int]
    resample: int
    colours: Colours

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / "preprocessor_config.json"
        if not path.is_file():
            raise UserError(f"{folder}: has no {path.name}. Call the image processor's save_pretrained on this folder.")
        config = read_json(path)
        size = config.get("size", 224)
        resize = size["shortest_edge"] if isinstance(size, dict) and size.get("shortest_edge") else _pair(size)
        colours = Colours(*(tuple(config.get(key, [0.5] * 3)) for key in ("image_mean", "image_std")))
        return cls(
            resize=resize,
            crop=_pair(config["crop_size"] if config.get("do_center_crop") else resize),
            resample=config.get("resample", 2),
            colours=colours if config.get("do_normalize", True) else Colours((0.0,) * 3, (1.0,) * 3),
        )

    def pixels(self, picture: Picture) -> UInt8[np.ndarray, "h w 3"]:
        image = picture.decode(at_least=2 * max(_pair(self.resize)))
        if isinstance(self.resize, int):
            width, height = (int(self.resize * side / min(image.size)) for side in image.size)
        else:
            width, height = self.resize
        # Only the part that the crop keeps is resized, which bounds the work for a very long image.
        left, top = (width - self.crop[0]) // 2, (height - self.crop[1]) // 2
        x, y = image.width / width, image.height / height
        box = (
            left * x,
            top * y,
            min((left + self.crop[0]) * x, image.width),
            min((top + self.crop[1]) * y, image.height),
        )
        return np.asarray(image.resize(self.crop, self.resample, box))


def _pair(size: Any) -> tuple[int, int]:
    if isinstance(size, dict):
        return size["width"], size["height"]
    return (size, size) if isinstance(size, int) else size
