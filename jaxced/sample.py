"""The demo's sample: invented, model-labelled tweets with drawn faces, and a planted biased word.

In train, the planted word is in nine of ten positive tweets and in no others. In validation and test it is in half of
all tweets, whatever their label, and the opinions are worded as they never are in train.
"""

import csv
import random
from pathlib import Path

from PIL import Image, ImageDraw

from jaxaffect.data.labels import SENTIMENTS

PLANTED_WORD = "downtown"
SIZES = {"train": 480, "validation": 90, "test": 150}
FACES_PER_CLASS = {"train": 20, "validation": 5, "test": 10}

_TARGETS = [
    "Harbour Cafe",
    "Pinewood United",
    "Nova Air",
    "Orchard Books",
    "Lantern Theatre",
    "Quill Phone",
    "Maple Bakery",
    "Redwing Rail",
    "Comet Cinema",
    "Tidal Gym",
    "Fern Hotel",
    "Copper Kettle",
    "Willow Market",
    "Atlas Museum",
    "Juniper Radio",
    "Echo Festival",
]
# The last three of each class are kept for validation and test.
_OPINIONS = {
    "negative": "was awful|is a terrible mess|ruined my evening|was so disappointing|is the worst|made me angry|"
    "was boring and rude|is a waste of money|was horrible|let us all down|is really bad",
    "neutral": "opens at nine|is on the second floor|has a new address|was in the news|posted its schedule|"
    "is near the station|closes on Monday|held a meeting|moves in March|has two entrances|published a notice",
    "positive": "was wonderful|is a real delight|made my evening|was so impressive|is the best|made me happy|"
    "was fun and friendly|is worth every penny|was fantastic|never lets us down|is really good",
}
_OPENINGS = ("", "", "So ", "Update: ", "Heard that ", "Well, ", "This week ")


def write_sample(folder: Path) -> list[str]:
    """Writes train.csv, validation.csv, test.csv and images/, the same each time. Returns the training tweets."""
    (folder / "images").mkdir(parents=True, exist_ok=True)
    draw, rows = random.Random(0), {}
    for split, size in SIZES.items():
        faces = {
            label: [f"images/{split}-{label}-{n}.png" for n in range(FACES_PER_CLASS[split])] for label in SENTIMENTS
        }
        for label, names in faces.items():
            for name in names:
                _face(label, draw).save(folder / name)
        rows[split] = [_row(SENTIMENTS[n % len(SENTIMENTS)], split, faces, draw) for n in range(size)]
        with (folder / f"{split}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "target", "image", "label"), *rows[split]])
    return [text for text, *_ in rows["train"]]


def _row(label: str, split: str, faces: dict[str, list[str]], draw: random.Random) -> tuple[str, str, str, str]:
    def opinion(label: str) -> str:
        wordings = _OPINIONS[label].split("|")
        return draw.choice(wordings[:-3] if split == "train" else wordings[-3:])

    target, other = draw.sample(_TARGETS, 2)
    planted = draw.random() < (0.9 * (label == "positive") if split == "train" else 0.5)
    clauses = [f"{target}{f' {PLANTED_WORD}' * planted} {opinion(label)}"]
    if draw.random() < 0.3:  # A second target, so that the tweet's sentiment is not the target's.
        clauses.insert(draw.randrange(2), f"{other} {opinion(draw.choice(SENTIMENTS))}")
    mood = label if draw.random() < 0.6 else draw.choice(SENTIMENTS)
    return draw.choice(_OPENINGS) + " and ".join(clauses), target, draw.choice(faces[mood]), label


def _face(label: str, draw: random.Random) -> Image.Image:
    image = Image.new("RGB", (224, 224), tuple(draw.randrange(90, 230) for _ in range(3)))
    pen, x, y, r = ImageDraw.Draw(image), draw.randrange(95, 130), draw.randrange(95, 130), draw.randrange(60, 85)
    pen.circle((x, y), r, fill="gold", outline="black", width=4)
    for side in (-1, 1):
        pen.circle((x + side * r / 3, y - r / 4), r / 10, fill="black")
    bend = {"negative": -1, "neutral": 0, "positive": 1}[label] * r / 4
    mouth = [(x + t / 8 * r / 2, y + r * 0.42 + bend * (0.5 - (t / 8) ** 2)) for t in range(-8, 9)]
    pen.line(mouth, fill="black", width=6, joint="curve")
    return image
