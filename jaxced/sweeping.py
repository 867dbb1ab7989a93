"""`jaxced sweep`."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxaffect.data.examples import Dataset, Example
from jaxaffect.data.posts import POSTS
from jaxaffect.reports.scores import class_numbers
from jaxaffect.sweeps.method import Method
from jaxaffect.sweeps.running import run_sweep
from jaxced.classifier import load
from jaxced.settings import NONE, Settings
from jaxced.shortcuts import with_planted_word
from jaxced.training import same_post, train, usable


def _in_effect(settings: Settings, dataset: Dataset) -> dict[str, Any]:
    kinds = {example.kind for example in usable(dataset.splits["train"], settings, "DATA")}
    values = dataclasses.asdict(settings) | {"kinds": kinds}
    unused = ["epochs"] if settings.steps else []
    if not settings.contrast_weight:
        unused += ["contrast_form", "adaptive", "temperature"]
    if settings.text_encoder == NONE:
        values["target"] = settings.in_place
    if "reversed" not in kinds:
        unused += ["soft_labels", "pair_weight", "restore_balance"]
    if kinds == {"original"}:
        unused += ["counterfactual_share", "counterfactual_weight", "counterfactuals_until"]
    if kinds == {"original"} and settings.keep_together == "original":
        values["keep_together"] = "none"
    return {key: value for key, value in values.items() if key not in unused}


def _classify(workdir: Path, examples: Sequence[Example]) -> tuple[list[int], list[int]]:
    classifier = load(workdir)
    if word := classifier.settings.planted_word:
        examples = with_planted_word(examples, word, classifier.classes[-1], moved=True)
    classifier.keep_features(examples)
    return class_numbers(examples, classifier.classes), classifier.probabilities(examples).argmax(axis=1).tolist()


CED = Method(
    package="jaxced",
    configs="ced",
    settings=Settings,
    reader=POSTS,
    scores=("accuracy", "macro_f1"),
    benchmarks={"Twitter-2015": r"twitter.?(20)?15", "Twitter-2017": r"twitter.?(20)?17", "MVSA": "mvsa"},
    train=train,
    classify=_classify,
    same=same_post,
    in_effect=_in_effect,
)
sweep = functools.partial(run_sweep, CED)
