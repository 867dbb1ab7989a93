"""`jaxced train`: hands CED's model, objective and batches to the shared trainer."""

import dataclasses
import functools
import random
import shlex
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from jax.sharding import Mesh

from jaxaffect.config import Config, load_settings
from jaxaffect.data.examples import Example
from jaxaffect.data.posts import POSTS
from jaxaffect.data.reading import Columns
from jaxaffect.data.sources import Data, describe
from jaxaffect.encoders import hub
from jaxaffect.encoders.own import find_class
from jaxaffect.encoders.tokenizer import copy_tokenizer
from jaxaffect.errors import UserError
from jaxaffect.messages import say
from jaxaffect.reports.scores import class_numbers
from jaxaffect.storage import PathLike, atomic
from jaxaffect.training.devices import shares_of
from jaxaffect.training.hosts import fill_cache
from jaxaffect.training.loop import Task
from jaxaffect.training.optimizers import adamw
from jaxaffect.training.prediction import classification_validator
from jaxaffect.training.runs import describe_run, run, start_devices, training_splits
from jaxaffect.training.saved import SavedModel
from jaxaffect.training.warm_start import carry_over, inherit
from jaxaffect.training.workdir import Workdir
from jaxced.classifier import forward
from jaxced.counterfactuals import balance_shift
from jaxced.inputs import PredictionBatches, TrainingBatches
from jaxced.objective import Objective, scalars_at
from jaxced.parts import IMAGE_ENCODER, Parts, report_masked, require_captions, require_images
from jaxced.settings import ARCHITECTURE, NONE, Settings
from jaxced.shortcuts import with_planted_word, with_scattered_words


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
    settings = _with_absolute_folders(load_settings(Settings, "ced", config, overrides))
    find_class("model", settings.model)  # A mistake is reported before any slow work.
    mesh, name = start_devices(settings), describe(data)
    source = SavedModel(settings.init_from, "jaxced") if settings.init_from else None
    earlier = Parts.of(source) if source else None
    if earlier:
        settings = inherit(settings, earlier.settings, ARCHITECTURE, overrides)
    dataset = POSTS.naming(columns).open(data, images, classes, lone_split="train")
    splits = training_splits(dataset, name, settings, same_post)
    if word := settings.planted_word:
        splits = {key: with_planted_word(split, word, dataset.classes[-1]) for key, split in splits.items()}
    splits["train"] = usable(splits["train"], settings, name)
    if settings.image_encoder != NONE:
        # A reversed example has no image on purpose, unless one was edited for it.
        given = {key: [e for e in split if e.kind == "original"] for key, split in splits.items()}
        report_masked({key: (sum(e.image is None for e in split), len(split)) for key, split in given.items()})
    if not any(example.span for example in splits["train"]):
        say("No post has a target, so each is judged as a whole. If a column holds them, add --columns target=NAME.")
    if source and earlier:
        parts = dataclasses.replace(earlier, settings=settings, classes=dataset.classes)
        model: Any = functools.partial(_from_earlier, parts, earlier, source)
    else:
        model = (parts := Parts.named(settings, dataset.classes)).network
    inputs = {"image encoder": parts.image_encoder and parts.image_encoder.key}
    description = describe_run("jaxced", settings, dataset.classes, splits, inputs)
    task = functools.partial(_task, parts, model, splits["train"], splits["validation"], mesh)
    return run(workdir, description, task, settings, mesh, profile)


def same_post(example: Example) -> Hashable:
    return example.text or example.image


def usable(training: list[Example], settings: Settings, name: str) -> list[Example]:
    """The examples that the settings train on. They must have what the model reads."""
    training = [
        example
        for example in _of_kinds(training, settings.named_kinds, name)
        if example.kind == "original" or _draw(settings.seed, example.original_id) < settings.counterfactual_share
    ]
    if settings.image_encoder != NONE:
        require_images(training, name, "To train on the text alone, add --config.image_encoder=none.")
    if settings.captions:
        require_captions(training, name, "To train without them, add --config.captions=false.")
    return training


def _task(
    parts: Parts, model: Any, training: list[Example], validation: list[Example], mesh: Mesh, workdir: Workdir
) -> Task:
    batcher, settings = parts.batcher(), parts.settings
    if settings.scatter_words:
        training = with_scattered_words(training, settings.seed)
    posts = parts.posts(training, labelled=True)
    groups = [_group(settings.keep_together, example) for example in training]
    shares = shares_of(mesh, settings.accumulate)
    batches = TrainingBatches(batcher, posts, groups, settings, shares)
    held_out = PredictionBatches(batcher, parts.posts(validation), shares_of(mesh))
    if parts.text_folder and not workdir.assets.exists():
        with atomic(workdir.assets) as scratch:
            copy_tokenizer(parts.text_folder, scratch)
    if parts.image_encoder:
        if settings.init_from and not (workdir.path / IMAGE_ENCODER).exists():  # Its name may lead nowhere here.
            hub.copy_image_encoder(parts.image_encoder.folder, workdir.path / IMAGE_ENCODER)
        fill_cache(parts.image_encoder.store, [example.image for example in (*training, *validation) if example.image])
    shift = balance_shift(posts, len(parts.classes))
    return Task(
        model=model,
        loss=Objective.of(settings),
        optimizer=adamw,
        batch=batches,
        scalars=functools.partial(scalars_at, settings, batches.steps, balance_shift=shift),
        validator=classification_validator(forward, held_out, class_numbers(validation, parts.classes), mesh),
        steps=batches.steps,
        steps_per_epoch=batches.steps_per_epoch,
    )


def _from_earlier(parts: Parts, earlier: Parts, source: SavedModel) -> Any:
    _, weights = source.restore(functools.partial(earlier.network, pretrained=False))
    fresh = [] if list(parts.classes) == list(earlier.classes) else ["classifier"]
    return carry_over(parts.network(pretrained=False), weights, fresh)


def _group(keep_together: str, example: Example) -> Hashable:
    return {"sentence": (example.text, example.image), "original": example.original_id}.get(keep_together, example.id)


def _draw(seed: int, name: str) -> float:
    return random.Random(f"{seed} {name}").random()


def _of_kinds(examples: list[Example], kinds: Sequence[str], name: str) -> list[Example]:
    present = {example.kind for example in examples}
    if absent := [kind for kind in kinds if kind not in present]:
        raise UserError(
            f"{name}: has no {' or '.join(absent)} examples, which the config's kinds ask for. Make them with "
            f"`python -m augment {shlex.quote(name)} --out RECORDS`, or train without: --config.kinds=original."
        )
    return [example for example in examples if example.kind in (kinds or present)]


def _with_absolute_folders(settings: Settings) -> Settings:
    text, image = (hub.absolute(name) for name in (settings.text_encoder, settings.image_encoder))
    return dataclasses.replace(settings, text_encoder=text, image_encoder=image)
