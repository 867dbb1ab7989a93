"""The runs that a sweep is made of, and the variants that it refuses."""

import dataclasses
import functools
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxaffect.config import Config, read_values
from jaxaffect.data.examples import Dataset, Example, content_key
from jaxaffect.data.reading import Columns
from jaxaffect.data.sources import Data, describe
from jaxaffect.data.splits import hold_out
from jaxaffect.errors import UserError
from jaxaffect.storage import PathLike, fingerprint
from jaxaffect.sweeps.method import Method
from jaxaffect.sweeps.variants import Sweep, Variant

# They leave the model as it is.
_WITHOUT_EFFECT = ("parallel", "remat", "checkpoint_every")


@dataclasses.dataclass(frozen=True)
class Request:
    """What the user asked for."""

    method: Method
    sweep: Sweep
    config: Config
    overrides: Mapping[str, Any]
    workdir: Path
    seeds: int
    tune: bool  # Scores each run on the data that it validated on.
    images: PathLike | None
    columns: Columns
    classes: Sequence[str] | None

    @functools.cached_property
    def configured(self) -> dict[str, Any]:
        return dataclasses.asdict(self.method.settings(**self.values({})))

    def values(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        return read_values(self.method.settings, self.method.configs, self.config, {**self.overrides, **changes})


@dataclasses.dataclass(frozen=True)
class Run:
    variant: str
    seed: int
    fold: int | None
    settings: Mapping[str, Any]
    overrides: Mapping[str, Any]
    workdir: Path
    split: str
    examples: Sequence[Example]  # To score it on.


@dataclasses.dataclass
class Plan:
    """For one data set."""

    request: Request
    name: str
    data: Data
    dataset: Dataset
    runs: list[Run] = dataclasses.field(default_factory=list)
    refused: dict[str, str] = dataclasses.field(default_factory=dict)  # The reason, by variant.

    @functools.cached_property
    def data_key(self) -> str:
        return fingerprint([self.dataset.classes, {name: content_key(s) for name, s in self.dataset.splits.items()}])

    def command(self, run: Run) -> str:
        """The `train` command that makes the run."""
        request = self.request
        named = isinstance(request.config, str | os.PathLike)
        flags = {"config": request.config if named else "paper", "data": describe(self.data), "workdir": run.workdir}
        flags |= {"images": request.images, "classes": request.classes and ",".join(request.classes)}
        flags |= {"columns": ",".join(map("=".join, request.columns.items())) if request.columns else None}
        flags |= {f"config.{key}": run.settings[key] for key in (run.overrides if named else run.settings)}
        words = [f"--{flag}={value}" for flag, value in flags.items() if value is not None]
        return shlex.join([request.method.package, "train", *words])


def make_plan(request: Request, name: str, data: Data) -> Plan:
    """Everything that can be checked is checked here, before any training."""
    method, variants = request.method, request.sweep.variants
    first = request.configured["seed"]  # Read first, so that a mistake in the config is not laid to a variant.
    values = {variant.name: _values(request, variant) for variant in variants}
    reader = method.reader.naming(request.columns)
    plan = Plan(request, name, data, reader.open(data, request.images, request.classes, lone_split="train"))
    if "train" not in plan.dataset.splits:
        raise UserError(f"{describe(data)}: has no train split, only {', '.join(plan.dataset.splits)}. Add one.")
    effects = {}
    for variant in variants:
        try:
            in_effect = method.in_effect(method.settings(**values[variant.name]), plan.dataset)
            effects[variant.name] = {key: value for key, value in in_effect.items() if key not in _WITHOUT_EFFECT}
        except UserError as error:
            plan.refused[variant.name] = str(error)
    for variant in variants:
        baseline = request.sweep.baseline_of(variant)
        if baseline in effects and effects.get(variant.name) == effects[baseline]:
            plan.refused[variant.name] = f'With this config and data, it could not differ from "{baseline}".'
    for seed in range(first, first + request.seeds):  # Seed by seed, so that a whole table comes early.
        plan.runs += [
            _run(plan, variant, values[variant.name], seed, fold)
            for variant in variants
            if variant.name not in plan.refused
            for fold in _folds(plan)
        ]
    return plan


def _values(request: Request, variant: Variant) -> dict[str, Any]:
    try:
        return request.values(variant.changes)
    except UserError as error:
        raise UserError(f'{request.sweep.name}, "{variant.name}": {error}') from error


def _folds(plan: Plan) -> Sequence[int | None]:
    folds = sorted({example.fold for example in plan.dataset.splits["train"]} - {0})
    if not folds or "fold" not in plan.request.configured:
        return [None]
    return [plan.request.configured["fold"]] if "fold" in plan.request.overrides else folds


def _run(plan: Plan, variant: Variant, values: Mapping[str, Any], seed: int, fold: int | None) -> Run:
    request, method = plan.request, plan.request.method
    own: dict[str, Any] = {"seed": seed} | ({"fold": fold} if fold else {})
    splits = method.with_test_split(plan.dataset, method.settings(**{**values, **own}), describe(plan.data)).splits
    reported = "test" if "test" in splits else "validation"
    if reported not in splits and not request.tune:
        share = ", set --config.test_share" * ("test_share" in request.configured)
        raise UserError(f"{describe(plan.data)}: has no split to report on. Add a test split{share}, or add --tune.")
    if reported == "validation" and reported in splits:  # An epoch is never chosen on the split that is reported.
        own["validation"] = "cut"
    settings = method.settings(**{**values, **own})
    if not request.tune:
        split, examples = reported, splits[reported]
    elif settings.validation == "cut" or "validation" not in splits:
        split, examples = "held-out train", hold_out(splits["train"], settings.validation_share, method.same)[1]
    else:
        split, examples = "validation", splits["validation"]
    # Named for what it changes, so that sweeps in one work directory share the runs that they have in common.
    changes = [f"{key}={values[key]}" for key in sorted(variant.changes) if values[key] != request.configured[key]]
    folder = request.workdir / "runs" / _folder_name(plan.name) / _folder_name(",".join(changes) or "as-configured")
    folder /= f"seed-{seed}" + f"-fold-{fold}" * bool(fold)
    overrides = {**request.overrides, **variant.changes, **own}
    return Run(variant.name, seed, fold, dataclasses.asdict(settings), overrides, folder, split, examples)


def _folder_name(text: str) -> str:
    plain = re.sub(r"[^\w.=,-]|^\.", "_", text, flags=re.ASCII)[:100]
    return plain if plain == text else f"{plain}-{fingerprint(text)[:8]}"
