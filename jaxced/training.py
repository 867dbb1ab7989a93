"""`jaxced train`: hands CED's model, objective and batches to the shared trainer."""

import dataclasses
import functools
import shlex
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

from flax import nnx
from jax.sharding import Mesh

from jaxaffect.config import Config, load_settings
from jaxaffect.data.examples import Dataset, Example, content_key
from jaxaffect.data.posts import open_posts
from jaxaffect.data.sources import Data
from jaxaffect.data.splits import cut_validation
from jaxaffect.encoders import hub
from jaxaffect.encoders.pretrained import load_bert
from jaxaffect.encoders.tokenizer import copy_tokenizer
from jaxaffect.errors import UserError
from jaxaffect.messages import say
from jaxaffect.reports.scores import SCORES, classification_scores
from jaxaffect.storage import PathLike, atomic
from jaxaffect.training.devices import data_mesh
from jaxaffect.training.loop import Task, fit
from jaxaffect.training.optimizers import adamw
from jaxaffect.training.process import keep_compiled_programs, keep_freed_memory
from jaxaffect.training.step import Weights
from jaxaffect.training.workdir import Workdir
from jaxced.classifier import Predictor
from jaxced.inputs import TrainingBatches
from jaxced.objective import objective, scalars_at
from jaxced.parts import Parts, open_image_encoder, report_masked, require_images
from jaxced.settings import NONE, Settings


def train(
    config: Config,
    data: Data,
    workdir: PathLike,
    overrides: Mapping[str, Any] | None = None,
    *,
    images: PathLike | None = None,
    classes: Sequence[str] | None = None,
) -> dict[str, Any]:
    """Trains, or resumes the run in `workdir`. The scores that it returns are the best checkpoint's, on validation."""
    settings = _with_absolute_folders(load_settings(Settings, "ced", config, overrides))
    keep_freed_memory()
    keep_compiled_programs()
    mesh = data_mesh(settings.batch_size)
    dataset = open_posts(data, images, classes, lone_split="train")
    splits = _choose_examples(dataset, settings, data)
    if settings.image_encoder != NONE:
        require_images(splits["train"], data, "To train on the text alone, add --config.image_encoder=none.")
        report_masked({name: (sum(e.image is None for e in split), len(split)) for name, split in splits.items()})
    text_folder = None if settings.text_encoder == NONE else hub.locate(settings.text_encoder)
    parts = Parts(settings, dataset.classes, text_folder, open_image_encoder(settings.image_encoder))

    directory = Workdir(workdir)
    inputs = {f"{name} data": content_key(split) for name, split in splits.items()} | {
        "list of classes": list(dataset.classes),
        "image encoder": parts.image_encoder and parts.image_encoder.key,
    }
    run = {"method": "jaxced", "settings": dataclasses.asdict(settings), "classes": dataset.classes, "inputs": inputs}
    with directory.claim(run):
        if result := directory.read_result():
            say(f"{directory.path}: this run has already finished.")
            return result
        if text_folder and not directory.assets.exists():
            with atomic(directory.assets) as scratch:
                copy_tokenizer(text_folder, scratch)
        return fit(_task(parts, splits["train"], splits["validation"], mesh), settings, directory, mesh)


def _task(parts: Parts, training: Sequence[Example], validation: Sequence[Example], mesh: Mesh) -> Task:
    batcher, settings = parts.batcher(), parts.settings
    groups = [_group(settings.keep_together, example) for example in training]
    batches = TrainingBatches(batcher, parts.posts(training, labelled=True), groups, settings, mesh.size)
    held_out = parts.posts(validation, labelled=True)
    if parts.image_encoder:
        parts.image_encoder.store(example.image for example in (*training, *validation) if example.image)
        parts.image_encoder.release()

    def validator(graph: nnx.GraphDef) -> Callable[[Weights], dict[str, float]]:
        predictor = Predictor(graph, batcher, mesh)

        def validate(weights: Weights) -> dict[str, float]:
            predictions = predictor(weights, held_out).probabilities.argmax(axis=1)
            scores = classification_scores([post.label for post in held_out], predictions, len(parts.classes))
            return {name: scores[name] for name in SCORES}

        return validate

    return Task(
        model=functools.partial(parts.network, load_bert),
        loss=functools.partial(objective, settings),
        optimizer=adamw,
        batch=batches,
        scalars=functools.partial(scalars_at, settings, batches.steps),
        validator=validator,
        steps=batches.steps,
        steps_per_epoch=batches.steps_per_epoch,
    )


def _group(keep_together: str, example: Example) -> Hashable:
    return {"sentence": (example.text, example.image), "original": example.original_id}.get(keep_together, example.id)


def _choose_examples(dataset: Dataset, settings: Settings, data: Data) -> dict[str, list[Example]]:
    """What the run trains on, and what it validates on. The test split is never read."""
    name = str(data) if isinstance(data, str | Path) else "DATA"
    if "train" not in dataset.splits:
        raise UserError(f"{name}: has no train split, only {', '.join(dataset.splits)}. Add one, such as train.csv.")
    if len(dataset.classes) < 2:
        raise UserError(f'{name}: every label is "{dataset.classes[0]}". Training needs two classes or more.')
    training, validation = dataset.splits["train"], dataset.splits.get("validation")
    if validation is None:
        training, validation = cut_validation(training, settings.validation_share, lambda e: e.text or e.image)
        say(f"There is no validation split, so {len(validation)} examples are held out from train.")
    present = {example.kind for example in training}
    if absent := [kind for kind in settings.named_kinds if kind not in present]:
        raise UserError(
            f"{name}: has no {' or '.join(absent)} examples, which the config's kinds ask for. Make them with "
            f"`python -m augment {shlex.quote(name)} --out RECORDS`, or train without: --config.kinds=original."
        )
    kinds = settings.named_kinds or present
    return {"train": [example for example in training if example.kind in kinds], "validation": validation}


def _with_absolute_folders(settings: Settings) -> Settings:
    text, image = (hub.absolute(name) for name in (settings.text_encoder, settings.image_encoder))
    return dataclasses.replace(settings, text_encoder=text, image_encoder=image)
