"""`jaxced evaluate` and `jaxced predict`."""

import dataclasses
import random
import time
from collections.abc import Sequence
from typing import Any

from jaxaffect.data.examples import Example
from jaxaffect.data.outputs import check_output, write_rows
from jaxaffect.data.posts import open_posts, read_unlabelled
from jaxaffect.data.sources import Data
from jaxaffect.data.splits import choose_split
from jaxaffect.errors import UserError
from jaxaffect.reports.scores import classification_scores
from jaxaffect.storage import PathLike
from jaxced.classifier import load


def evaluate(
    model: PathLike,
    data: Data,
    split: str | None = None,
    *,
    images: PathLike | None = None,
    classes: Sequence[str] | None = None,
    shuffle_images: bool = False,
) -> dict[str, Any]:
    """Scores a model on one split. Labels are matched to the model's classes by name."""
    classifier = load(model)
    splits = open_posts(data, images, classes).splits
    split = choose_split(splits, split)
    examples = _with_shuffled_images(splits[split]) if shuffle_images else splits[split]
    numbers: dict[str | None, int] = {name: number for number, name in enumerate(classifier.classes)}
    if unknown := next((example for example in examples if example.label not in numbers), None):
        raise UserError(
            f'Example {unknown.id}: the model has no class "{unknown.label}", only {", ".join(classifier.classes)}. '
            "Correct the label, or use a model that was trained with it."
        )
    if classifier.image_encoder:
        classifier.image_encoder.store(example.image for example in examples if example.image)
    predictions = classifier.probabilities(examples, data).argmax(axis=1)
    scores = classification_scores([numbers[example.label] for example in examples], predictions, len(numbers))
    return {"split": split, "classes": list(classifier.classes), **scores}


def predict(
    model: PathLike, data: Data, out: PathLike, split: str | None = None, *, images: PathLike | None = None
) -> dict[str, Any]:
    """Writes each input row to the file `out`, in order, with its prediction and the probability of each class."""
    path = check_output(out, data)
    rows, examples = read_unlabelled(data, split, images)
    classifier = load(model)
    start = time.perf_counter()
    predictions = classifier.describe(classifier.probabilities(examples, data))
    seconds = time.perf_counter() - start
    write_rows([row | prediction for row, prediction in zip(rows, predictions, strict=True)], path)
    return {"examples": len(rows), "examples_per_second": len(rows) / seconds, "out": str(path)}


def _with_shuffled_images(examples: Sequence[Example]) -> list[Example]:
    shuffled = random.Random(0).sample([example.image for example in examples], len(examples))
    return [dataclasses.replace(example, image=image) for example, image in zip(examples, shuffled, strict=True)]
