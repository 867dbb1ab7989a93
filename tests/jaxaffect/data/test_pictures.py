import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from jaxaffect.data import pictures
from jaxaffect.data.pictures import Picture, UnreadableImageError


def encode(image, form, **options):
    encoded = io.BytesIO()
    image.save(encoded, form, **options)
    return Picture.from_bytes(encoded.getvalue())


@pytest.mark.parametrize(
    ("image", "form", "colour"),
    [
        (Image.new("L", (1, 1), 100), "JPEG", (100, 100, 100)),
        (Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG", (255, 0, 0)),
        (Image.new("RGBA", (8, 8), (0, 0, 0, 0)), "PNG", (255, 255, 255)),
        (Image.new("I;16", (8, 8), 128 * 256), "PNG", (128, 128, 128)),
        (Image.new("RGB", (8, 8), (0, 0, 255)), "GIF", (0, 0, 255)),
    ],
)
def test_every_mode_becomes_rgb(image, form, colour):
    np.testing.assert_allclose(encode(image, form).decode().getpixel((0, 0)), colour, atol=2)


def test_exif_rotation_is_applied():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert encode(Image.new("RGB", (8, 4)), "JPEG", exif=exif).decode().size == (4, 8)


def test_a_large_jpeg_is_decoded_smaller():
    assert encode(Image.new("RGB", (1600, 800)), "JPEG").decode(at_least=200).size == (400, 200)


def test_too_many_pixels(monkeypatch):
    monkeypatch.setattr(pictures, "MAX_PIXELS", 99)
    with pytest.raises(UnreadableImageError, match="more than 99 pixels"):
        encode(Image.new("RGB", (10, 10)), "PNG").decode()


def test_a_phones_photo_is_turned_upright_once():
    """The file holds 32 by 16 red pixels, and says to turn them by a quarter."""
    image = Picture.from_file(Path(__file__).with_name("turned.heic")).decode()
    assert image.size == (16, 32) and image.getpixel((8, 8)) == pytest.approx((255, 0, 0), abs=3)
