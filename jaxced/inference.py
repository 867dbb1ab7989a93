"""`jaxced evaluate` and `jaxced predict`."""

import dataclasses
import random
import time
from collections.abc import Sequence
from typing import Any

from jaxaffect.data.examples import Example
from jaxaffect.data.outputs import check_output, write_rows
from jaxaffect.data.posts import POSTS
from jaxaffect.data.reading import Columns
from jaxaffect.data.sources import Data, describe
from jaxaffect.data.splits import choose_split
from jaxaffect.reports.scores import class_numbers, classification_scores, prediction_rows
from jaxaffect.storage import PathLike
from jaxced.classifier import load


def evaluate(
    model: PathLike,
    data: Data,
    split: str | None = None,
    *,
    images: PathLike | None = None,
    columns: Columns = None,
    classes: Sequence[str] | None = None,
    shuffle_images: bool = False,
) -> dict[str, Any]:
    """Scores a model on one split. Labels are matched to the model's classes by name."""
    classifier = load(model)
    splits = POSTS.naming(columns).open(data, images, classes).splits
    split = choose_split(splits, split)
    examples = with_shuffled_images(splits[split]) if shuffle_images else splits[split]
    labels = class_numbers(examples, classifier.classes)
    classifier.keep_features(examples)
    scores = classification_scores(labels, classifier.probabilities(examples, describe(data)))
    return {"split": split, "classes": list(classifier.classes), **scores}


def predict(
    model: PathLike,
    data: Data,
    out: PathLike,
    split: str | None = None,
    *,
    images: PathLike | None = None,
    columns: Columns = None,
) -> dict[str, Any]:
    """Writes each input row to the file `out`, in order, with its prediction and the probability of each class."""
    check_output(out, data)
    rows, examples = POSTS.naming(columns).read_unlabelled(data, split, images)
    classifier = load(model)
    start = time.perf_counter()
    predictions = prediction_rows(classifier.probabilities(examples, describe(data)), classifier.classes)
    seconds = time.perf_counter() - start
    write_rows([row | prediction for row, prediction in zip(rows, predictions, strict=True)], out)
    return {"examples": len(rows), "examples_per_second": len(rows) / seconds, "out": str(out)}


def with_shuffled_images(examples: Sequence[Example]) -> list[Example]:
    """A caption goes with its image."""
    others = random.Random(0).sample(examples, len(examples))
    return [dataclasses.replace(e, image=o.image, caption=o.caption) for e, o in zip(examples, others, strict=True)]
