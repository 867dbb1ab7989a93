"""`jaxcausvsr sweep`."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxaffect.data.examples import Dataset, Example
from jaxaffect.data.image_sets import IMAGES
from jaxaffect.reports.scores import class_numbers
from jaxaffect.sweeps.method import Method
from jaxaffect.sweeps.running import run_sweep
from jaxcausvsr.classifier import load
from jaxcausvsr.settings import Settings
from jaxcausvsr.shortcuts import with_planted_tint
from jaxcausvsr.splits import readable, same_image, with_test_split
from jaxcausvsr.training import train


def _in_effect(settings: Settings, dataset: Dataset) -> dict[str, Any]:
    has_regions = any(example.region for example in dataset.splits["train"])
    unused_if = {
        ("epochs",): settings.steps > 0,
        ("epochs_per_drop",): settings.optimizer != "sgd",
        ("views",): not settings.freeze_backbone,
        ("layer_decay",): settings.freeze_backbone,
        ("min_crop_area",): settings.freeze_backbone and settings.views <= 2,
        ("atoms", "dictionary_update", "normal_weight"): settings.variant != "causvsr",
        ("region_maps",): settings.variant != "causvsr" or not settings.normal_weight or not has_regions,
        ("neck_width",): settings.variant in ("wscnet", "cam"),
        ("detectors", "fusion", "perception_weight"): settings.variant == "cam",
    }
    unused = {key for keys, holds in unused_if.items() if holds for key in keys}
    return {key: value for key, value in dataclasses.asdict(settings).items() if key not in unused}


def _classify(workdir: Path, examples: Sequence[Example]) -> tuple[list[int], list[int]]:
    classifier, examples = load(workdir), readable(examples, "DATA", "scored")
    if strength := classifier.settings.planted_tint:
        examples = with_planted_tint(examples, strength, classifier.classes, moved=True)
    classifier.keep_features(examples)
    predictions = classifier.outputs(examples).probabilities.argmax(axis=1)
    return class_numbers(examples, classifier.classes), predictions.tolist()


CAUSVSR = Method(
    package="jaxcausvsr",
    configs="causvsr",
    settings=Settings,
    reader=IMAGES,
    scores=("accuracy", "balanced_accuracy"),
    benchmarks={
        "FI-8": r"fi(8|[\W_]|$)",
        "EmotionROI": "emotion.?roi",
        "IAPS-Subset": "iaps",
        "Twitter II": r"twitter.?(2|ii)(?!\d)",
    },
    train=train,
    classify=_classify,
    same=same_image,
    in_effect=_in_effect,
    with_test_split=with_test_split,
)
sweep = functools.partial(run_sweep, CAUSVSR)
