"""`jaxcausvsr train`: hands CausVSR's model, objective and batches to the shared trainer."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax.numpy as jnp
from jax.sharding import Mesh

from jaxaffect.config import Config, load_settings
from jaxaffect.data.examples import Example, content_key
from jaxaffect.data.image_sets import IMAGES
from jaxaffect.data.reading import Columns
from jaxaffect.data.sources import Data, describe
from jaxaffect.data.views import WHOLE
from jaxaffect.encoders import hub
from jaxaffect.encoders.backbones import Backbone
from jaxaffect.errors import UserError
from jaxaffect.reports.scores import class_numbers
from jaxaffect.storage import PathLike, atomic
from jaxaffect.training.devices import shares_of
from jaxaffect.training.hosts import fill_cache
from jaxaffect.training.loop import Task
from jaxaffect.training.optimizers import adamw, sgd
from jaxaffect.training.prediction import classification_validator
from jaxaffect.training.runs import describe_run, run, start_devices, training_splits
from jaxaffect.training.saved import SavedModel
from jaxaffect.training.warm_start import carry_over, inherit
from jaxaffect.training.workdir import Workdir
from jaxcausvsr.classifier import forward
from jaxcausvsr.inputs import WORKERS, PredictionBatches, TrainingBatches
from jaxcausvsr.objective import objective, scalars_at
from jaxcausvsr.parts import Parts
from jaxcausvsr.settings import ARCHITECTURE, Settings
from jaxcausvsr.shortcuts import with_planted_tint
from jaxcausvsr.splits import readable, same_image, with_test_split


def train(
    config: Config,
    data: Data,
    workdir: PathLike,
    overrides: Mapping[str, Any] | None = None,
    *,
    images: PathLike | None = None,
    columns: Columns = None,
    classes: Sequence[str] | None = None,
    profile: bool = False,
) -> dict[str, Any]:
    """Trains, or resumes the run in `workdir`. The scores that it returns are the best checkpoint's, on validation."""
    settings = load_settings(Settings, "causvsr", config, overrides)
    settings = dataclasses.replace(settings, backbone=hub.absolute(settings.backbone))
    mesh, name = start_devices(settings), describe(data)
    source = SavedModel(settings.init_from, "jaxcausvsr") if settings.init_from else None
    if source:
        settings = inherit(settings, Parts.of(source).settings, ARCHITECTURE, overrides)
    dataset = IMAGES.naming(columns).open(data, images, classes, lone_split="train")
    splits = training_splits(with_test_split(dataset, settings, name), name, settings, same_image)
    splits = {split: readable(examples, name, split) for split, examples in splits.items()}
    if empty := sorted(set(dataset.classes) - {example.label for example in splits["train"]}):
        raise UserError(f'{name}: the class "{empty[0]}" has no readable image to train on. Add some, or remove it.')
    if strength := settings.planted_tint:
        splits = {split: with_planted_tint(examples, strength, dataset.classes) for split, examples in splits.items()}

    if source:
        backbone, weights = Parts.of(source).backbone, source.assets if settings.freeze_backbone else None
    else:
        backbone, weights = Backbone.find(settings.backbone, settings.pretrained)
    if settings.freeze_backbone and backbone.is_own:
        raise UserError(f"config: {settings.backbone} cannot be frozen. Add --config.freeze_backbone=false.")
    uses_regions = settings.region_maps and settings.variant == "causvsr" and settings.normal_weight > 0
    facts = {"trained_on_region_maps": uses_regions and any(example.region for example in splits["train"])}
    description = describe_run("jaxcausvsr", settings, dataset.classes, splits, inputs={}) | facts
    description |= {"backbone": dataclasses.asdict(backbone), "source": content_key(dataset.splits["train"])}

    def task(directory: Workdir) -> Task:
        parts = Parts(settings, dataset.classes, backbone, directory.assets)
        fresh = _task(parts, weights, splits["train"], splits["validation"], mesh)
        return dataclasses.replace(fresh, model=functools.partial(_from_earlier, parts, source)) if source else fresh

    return run(workdir, description, task, settings, mesh, profile) | facts


def _from_earlier(parts: Parts, source: SavedModel) -> Any:
    earlier = Parts.of(source)
    fresh = [] if list(parts.classes) == list(earlier.classes) else ["gcem", "detectors", "classifier"]
    return carry_over(parts.network(), source.restore(earlier.network)[1], fresh)


def _task(parts: Parts, weights: Path | None, training: list[Example], validation: list[Example], mesh: Mesh) -> Task:
    settings, backbone = parts.settings, parts.backbone
    if settings.freeze_backbone and not parts.assets.exists():
        with atomic(parts.assets) as scratch:
            backbone.save(backbone.build(weights, jnp.float32, settings.seed), scratch, settings.image_size)
    shares = shares_of(mesh, settings.accumulate)
    batches = TrainingBatches(parts.batcher(), training, class_numbers(training, parts.classes), settings, shares)
    if parts.frozen:
        views = [*((example, WHOLE) for example in validation), *batches.all_fixed_views()]
        fill_cache(parts.frozen.store, [(example.image, view) for example, view in views])
    held_out = PredictionBatches(parts.batcher(), validation, shares_of(mesh))
    labels = class_numbers(validation, parts.classes)
    return Task(
        model=functools.partial(parts.network, weights),
        loss=objective,
        optimizer={"sgd": sgd, "adamw": adamw}[settings.optimizer],
        batch=batches,
        scalars=functools.partial(scalars_at, settings, batches.steps, batches.steps_per_epoch),
        validator=classification_validator(forward, held_out, labels, mesh),
        steps=batches.steps,
        steps_per_epoch=batches.steps_per_epoch,
        workers=WORKERS,
    )
