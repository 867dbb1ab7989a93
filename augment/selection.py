"""Which examples a run works on, and the counterfactuals that it wants of them."""

import dataclasses
import os
import random
import re
import zlib
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from augment.drafts import Counterfactual
from augment.options import Options
from jaxaffect.data.examples import Dataset, Example
from jaxaffect.data.labels import SENTIMENTS
from jaxaffect.data.posts import POSTS
from jaxaffect.data.records import readable_pictures
from jaxaffect.data.sources import Data, describe
from jaxaffect.data.table_files import read_text
from jaxaffect.errors import UserError


def read_originals(data: Data, options: Options) -> Dataset:
    """Counterfactuals from an earlier run are left out, and an unreadable image becomes none."""
    dataset = POSTS.naming(options.columns).read(data, options.images, options.classes, lone_split="train")
    if "train" not in dataset.splits:
        raise UserError(f"{describe(data)}: has no train split, and only that split is augmented. Add one.")
    if options.rewriter == "rules" and not options.rewrites and not set(dataset.classes) <= set(SENTIMENTS):
        raise UserError(
            f"{describe(data)}: the rules know only {', '.join(SENTIMENTS)}, and the classes are "
            f"{', '.join(dataset.classes)}. Use --rewriter openai or --rewrites."
        )
    readable = {None, *readable_pictures(dataset)}
    splits = {
        name: [e if e.image in readable else dataclasses.replace(e, image=None) for e in split if e.kind == "original"]
        for name, split in dataset.splits.items()
    }
    return Dataset(dataset.classes, splits)


def sample(training: Sequence[Example], limit: int | None) -> list[Example]:
    """In the data's order. A larger limit includes a smaller one's examples, whose results are then in the cache."""
    order = list(range(len(training)))
    random.Random(0).shuffle(order)
    return [training[index] for index in sorted(order[:limit])]


def in_shard(examples: Iterable[Example], options: Options) -> list[Example]:
    """Examples with one image share a shard, so that it is described once."""
    index, count = options.part
    return [e for e in examples if zlib.crc32((e.image.key if e.image else e.text).encode()) % count == index % count]


def reversals(examples: Iterable[Example], classes: Sequence[str]) -> list[Counterfactual]:
    return [Counterfactual(f"{e.id}-{label}", e, label) for e in examples for label in classes if label != e.label]


def variants(examples: Iterable[Example], count: int) -> list[Counterfactual]:
    return [Counterfactual(f"{e.id}-variant{n + 1}", e, e.label or "") for e in examples for n in range(count)]


def read_drops(given: Any, dataset: Dataset, options: Options) -> Collection[str]:
    """The ids in a collection, in a file, or joined by commas. Each must be one that this data can have."""
    if not given:
        return set()
    if isinstance(given, str | os.PathLike):
        given = re.findall(r"[^\s,]+", read_text(Path(given)) if os.path.isfile(given) else str(given))  # noqa: PTH113
    training = dataset.splits["train"]
    possible = {item.id for item in (*reversals(training, dataset.classes), *variants(training, options.variants))}
    if unknown := sorted(set(given) - possible - {example.id for example in training}):
        raise UserError(f'--drop: "{unknown[0]}" is neither a file nor a training example. Copy ids from the gallery.')
    return set(given)
