"""The splits that the settings cut from a data set, and leaving out the images that cannot be read."""

import dataclasses
from collections.abc import Hashable, Sequence

from jaxaffect.data.examples import Dataset, Example
from jaxaffect.data.splits import hold_out
from jaxaffect.errors import UserError
from jaxaffect.messages import say
from jaxcausvsr.settings import Settings


def same_image(example: Example) -> Hashable:
    return example.image


def with_test_split(dataset: Dataset, settings: Settings, name: str) -> Dataset:
    """Where the data is one split, its test split is the settings' fold or share. No copy of a test image is left."""
    examples = dataset.splits.get("train", [])
    folds = sorted({example.fold for example in examples} - {0})
    if settings.fold not in (folds or [1]):
        has = f"the partitions {', '.join(map(str, folds))}" if folds else "no partitions"
        raise UserError(f"{name}: has {has}, so fold cannot be {settings.fold}. Change --config.fold, or leave it out.")
    if folds and "test" not in dataset.splits:
        test = [example for example in examples if example.fold == settings.fold]
        tested = {example.image for example in test} - {None}
        training = [example for example in examples if example.fold != settings.fold and example.image not in tested]
    elif settings.test_share and list(dataset.splits) == ["train"]:
        training, test = hold_out(examples, settings.test_share, same_image)
    else:
        return dataset
    return dataclasses.replace(dataset, splits=dataset.splits | {"train": training, "test": test})


def readable(examples: Sequence[Example], name: str, split: str) -> list[Example]:
    """The examples that have an image. The others are listed."""
    kept = [example for example in examples if example.image]
    if not kept:
        raise UserError(f"{name}: no image of the {split} split can be read. Give their folder with --images.")
    if skipped := [example.image_name or example.id for example in examples if not example.image]:
        say(f"{split}: {len(skipped)} images are missing, unreadable or too large, and are skipped:")
        say("\n".join(f"  {image}" for image in skipped))
    return kept
