"""The demo's sample: drawn, model-labelled scenes in which one small object causes the emotion.

The object covers at most a tenth of the image, anywhere in it, among shapes that mean nothing. The background's colour
follows the emotion in nine of ten training images, and is random in validation and test. Only those two splits have
region maps, so no model is trained on them.
"""

import csv
import math
import random
from pathlib import Path

from PIL import Image, ImageDraw

SIDE = 224
SIZES = {"train": 240, "validation": 40, "test": 100}
BACKGROUNDS = {"anger": (200, 170, 150), "fear": (165, 150, 195), "joy": (150, 200, 160), "sadness": (150, 185, 210)}


def write_sample(folder: Path) -> None:
    """Writes train.csv, validation.csv, test.csv, images/ and regions/, the same each time."""
    draw, emotions = random.Random(0), list(BACKGROUNDS)
    for name in ("images", "regions"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for split, size in SIZES.items():
        rows = [("image", "label", "region")]
        for number in range(size):
            emotion, name = emotions[number % len(emotions)], f"{split}-{number}.png"
            others = [other for other in emotions if other != emotion]
            confounded = emotion if draw.random() < 0.9 else draw.choice(others)
            image, region = _scene(emotion, confounded if split == "train" else draw.choice(emotions), draw)
            image.save(folder / "images" / name)
            if split != "train":
                region.save(folder / "regions" / name)
            rows.append((f"images/{name}", emotion, "" if split == "train" else f"regions/{name}"))
        with (folder / f"{split}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)


def _scene(emotion: str, background: str, draw: random.Random) -> tuple[Image.Image, Image.Image]:
    image = Image.new("RGB", (SIDE, SIDE), tuple(value + draw.randint(-12, 12) for value in BACKGROUNDS[background]))
    pen = ImageDraw.Draw(image)
    for _ in range(4):
        circle = (draw.randrange(SIDE), draw.randrange(SIDE), draw.randrange(12, 30))
        colour = tuple(draw.randrange(40, 230) for _ in range(3))
        pen.regular_polygon(circle, draw.randrange(3, 7), draw.randrange(360), fill=colour)
    side = draw.randint(52, int(SIDE * math.sqrt(0.1)))
    left, top = (draw.randrange(SIDE - side + 1) for _ in range(2))
    shape = _object(emotion).resize((side, side), Image.Resampling.LANCZOS)
    image.paste(shape, (left, top), shape)
    region = Image.new("L", image.size)
    region.paste(255, (left, top, left + side, top + side))
    return image, region


def _object(emotion: str) -> Image.Image:
    """A flame, a ghost, a sun or a rain cloud."""
    image = Image.new("RGBA", (200, 200))
    pen = ImageDraw.Draw(image)
    if emotion == "anger":
        flame = [(100, 0), (135, 70), (165, 35), (190, 130), (150, 199), (50, 199), (10, 130), (40, 45), (68, 80)]
        pen.polygon(flame, fill="red")
        pen.polygon([(100, 85), (140, 155), (120, 199), (80, 199), (60, 155)], fill="orange")
    elif emotion == "fear":
        pen.circle((100, 80), 80, fill="white")
        pen.polygon([(20, 80), (180, 80), *((180 - 20 * n, 199 - 25 * (n % 2)) for n in range(9))], fill="white")
        for x, y, radius in ((68, 72, 17), (132, 72, 17), (100, 125, 21)):
            pen.circle((x, y), radius, fill="black")
    elif emotion == "joy":
        for angle in (n * math.pi / 6 for n in range(12)):
            pen.line([(100, 100), (100 + 99 * math.cos(angle), 100 + 99 * math.sin(angle))], fill="orange", width=14)
        pen.circle((100, 100), 62, fill="gold")
    else:
        for x, y, radius in ((45, 75, 42), (100, 55, 54), (155, 75, 42)):
            pen.circle((x, y), radius, fill="dimgrey")
        for x in range(35, 190, 35):
            pen.line([(x, 130), (x - 15, 195)], fill="blue", width=11)
    return image
