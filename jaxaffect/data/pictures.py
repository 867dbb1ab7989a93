"""Images: known by their content, read when they are needed, and decoded to upright RGB."""

import dataclasses
import hashlib
import io
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image, ImageOps

from jaxaffect.data.limits import MAX_PIXELS


class UnreadableImageError(Exception):
    pass


@dataclasses.dataclass(frozen=True, slots=True)
class Picture:
    key: str  # The SHA-256 of the encoded bytes.
    read: Callable[[], bytes] = dataclasses.field(compare=False, repr=False)

    @classmethod
    def from_reader(cls, read: Callable[[], bytes]) -> Self:
        return cls(hashlib.sha256(read()).hexdigest(), read)

    @classmethod
    def from_file(cls, path: Path) -> Self:
        return cls.from_reader(path.read_bytes)

    @classmethod
    def from_bytes(cls, encoded: bytes) -> Self:
        return cls.from_reader(lambda: encoded)

    @classmethod
    def from_pil(cls, image: Image.Image) -> Self:
        encoded = io.BytesIO()
        _upright_rgb(image).save(encoded, "PNG", compress_level=1)
        return cls.from_bytes(encoded.getvalue())

    def decode(self, at_least: int | None = None) -> Image.Image:
        """The image in RGB. A large JPEG may come back smaller, which is faster, with no side under `at_least`."""
        try:
            with warnings.catch_warnings(action="ignore"):
                image = _open(self.read())
                if image.width * image.height > MAX_PIXELS:
                    raise UnreadableImageError(f"it has more than {MAX_PIXELS:,} pixels")
                if at_least:
                    image.draft("RGB", (at_least, at_least))
                return _upright_rgb(image)
        except Image.UnidentifiedImageError as error:
            raise UnreadableImageError("it is not an image file") from error
        except (OSError, EOFError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise UnreadableImageError(str(error)) from error

    def is_readable(self) -> bool:
        try:
            self.decode(at_least=1)
        except UnreadableImageError:
            return False
        return True


def _open(encoded: bytes) -> Image.Image:
    if encoded[4:12] in (b"ftypheic", b"ftypheix", b"ftypmif1"):  # As phones save photos.
        import pi_heif

        pi_heif.register_heif_opener()
    return Image.open(io.BytesIO(encoded))


def _upright_rgb(image: Image.Image) -> Image.Image:
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit values instead of scaling them.
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
