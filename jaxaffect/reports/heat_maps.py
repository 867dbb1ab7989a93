"""Draws a map over its image."""

import os
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePosixPath

import numpy as np
from jaxtyping import Float
from PIL import Image

from jaxaffect.data.examples import Example
from jaxaffect.messages import progress
from jaxaffect.storage import PathLike, atomic

HeatMap = Float[np.ndarray, "h w"]  # From 0 to 1.
_RAMP = np.array([(0, 0, 40), (90, 20, 110), (220, 70, 60), (255, 180, 20), (255, 255, 170)])  # Dark to bright.
_PALETTE = np.stack([np.interp(range(256), np.linspace(0, 255, len(_RAMP)), channel) for channel in _RAMP.T], axis=1)


def overlay(image: Image.Image, heat: HeatMap) -> Image.Image:
    """The RGB image in its own size, tinted from dark where the map is low to bright where it is high."""
    levels = Image.fromarray(np.round(255 * heat).astype(np.uint8)).resize(image.size, Image.Resampling.BICUBIC)
    levels.putpalette(_PALETTE.astype(np.uint8).tobytes())
    return Image.blend(image, levels.convert("RGB"), 0.55)


def write_overlays(examples: Collection[Example], maps: Iterable[HeatMap], folder: PathLike) -> list[Path]:
    """Writes joy/1.png as FOLDER/joy/1.map.jpg. Names that would clash are numbered."""
    paths: dict[str, Path] = {}
    for example in examples:
        name = PurePosixPath(example.image_name or example.id)
        parts = [name.name] if name.is_absolute() or ".." in name.parts or ":" in name.parts[0] else name.parts
        stem = os.fspath(Path(folder, *parts).with_suffix(""))
        while stem.casefold() in paths:
            stem += f"-{len(paths) + 1}"
        paths[stem.casefold()] = Path(f"{stem}.map.jpg")

    def write(example: Example, heat: HeatMap, path: Path) -> None:
        assert example.image, "only readable images have maps"
        with atomic(path) as scratch:
            overlay(example.image.decode(), heat).save(scratch, quality=90)

    with ThreadPoolExecutor(os.cpu_count()) as pool, progress("maps", len(paths), "image") as bar:
        for _ in pool.map(write, examples, maps, paths.values()):
            bar.update()
    return list(paths.values())
