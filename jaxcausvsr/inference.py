"""`jaxcausvsr evaluate` and `jaxcausvsr predict`."""

import time
from collections.abc import Sequence
from typing import Any

from jaxaffect.data.examples import Dataset, Example, content_key
from jaxaffect.data.image_sets import IMAGES
from jaxaffect.data.outputs import check_output, write_rows
from jaxaffect.data.reading import Columns
from jaxaffect.data.sources import Data, describe
from jaxaffect.data.splits import choose_split, hold_out
from jaxaffect.errors import UserError
from jaxaffect.messages import say
from jaxaffect.reports.heat_maps import write_overlays
from jaxaffect.reports.regions import region_scores
from jaxaffect.reports.scores import class_numbers, classification_scores
from jaxaffect.storage import PathLike
from jaxcausvsr.classifier import Classifier, load
from jaxcausvsr.splits import readable, same_image, with_test_split


def evaluate(
    model: PathLike,
    data: Data,
    split: str | None = None,
    *,
    images: PathLike | None = None,
    columns: Columns = None,
    classes: Sequence[str] | None = None,
) -> dict[str, Any]:
    """Scores a model on one split, and its maps too where the data has region maps."""
    classifier = load(model)
    splits = splits_as_trained(classifier, IMAGES.naming(columns).open(data, images, classes), describe(data))
    split = choose_split(splits, split)
    examples = readable(splits[split], describe(data), split)
    labels = class_numbers(examples, classifier.classes)
    classifier.keep_features(examples)
    predictions = classifier.outputs(examples)
    result: dict[str, Any] = {"split": split, "classes": list(classifier.classes)}
    result |= classification_scores(labels, predictions.probabilities)
    if pairs := [(heat, e.region) for heat, e in zip(predictions.maps, examples, strict=True) if e.region]:
        result["regions"] = region_scores(pairs)
    return result | {"trained_on_region_maps": classifier.saved.run["trained_on_region_maps"]}


def splits_as_trained(classifier: Classifier, dataset: Dataset, name: str) -> dict[str, list[Example]]:
    """Data with partitions, and the data that the model was trained on, are cut as training cut them."""
    settings, training = classifier.settings, dataset.splits.get("train", [])
    if content_key(training) != classifier.saved.run["source"] and not any(example.fold for example in training):
        return dataset.splits
    splits = dict(with_test_split(dataset, settings, name).splits)
    if "validation" not in splits:
        splits["train"], splits["validation"] = hold_out(splits["train"], settings.validation_share, same_image)
    return splits


def predict(
    model: PathLike,
    data: Data,
    out: PathLike,
    split: str | None = None,
    *,
    images: PathLike | None = None,
    columns: Columns = None,
    maps: PathLike | None = None,
) -> dict[str, Any]:
    """Writes each input row to the file `out`, in order, with its prediction or else the reason that it has none.

    `maps` is a folder for the images under their heat maps, whose paths the rows then give.
    """
    check_output(out, data)
    rows, examples = IMAGES.naming(columns).read_unlabelled(data, split, images)
    classifier = load(model)
    start = time.perf_counter()
    predictions = classifier.outputs(examples)
    seconds = time.perf_counter() - start
    described = classifier.describe(examples, predictions)
    if not predictions.readable.any():
        first = f"{examples[0].image_name}: {described[0]['error']}"
        raise UserError(f"{describe(data)}: no image can be read ({first}). Give their folder with --images.")
    if failed := int((~predictions.readable).sum()):
        say(f'{failed} images cannot be read. Their rows give the reason under "error".')
    if maps is not None:
        shown = {index: examples[index] for index in predictions.readable.nonzero()[0]}
        for index, written in zip(
            shown, write_overlays(shown.values(), predictions.maps[list(shown)], maps), strict=True
        ):
            described[index]["map"] = str(written)
    write_rows([row | prediction for row, prediction in zip(rows, described, strict=True)], out)
    return {"examples": len(rows), "unreadable": failed, "examples_per_second": len(rows) / seconds, "out": str(out)}
