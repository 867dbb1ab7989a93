"""What every method's `train` does around the loop: choosing the splits, and starting or resuming a run."""

import dataclasses
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from jax.sharding import Mesh

from jaxaffect.data.examples import Dataset, Example, content_key
from jaxaffect.data.splits import hold_out
from jaxaffect.errors import UserError
from jaxaffect.messages import say
from jaxaffect.training.devices import data_mesh
from jaxaffect.training.loop import Task, fit
from jaxaffect.training.process import keep_compiled_programs, keep_freed_memory
from jaxaffect.training.settings import TrainerSettings
from jaxaffect.training.workdir import Workdir


def start_devices(settings: TrainerSettings) -> Mesh:
    keep_freed_memory()
    keep_compiled_programs()
    return data_mesh(settings.batch_size)


def training_splits(
    dataset: Dataset, name: str, settings: TrainerSettings, same: Callable[[Example], Hashable]
) -> dict[str, list[Example]]:
    """What a run trains on and validates on, which is never test. Examples that are the `same` stay together."""
    if "train" not in dataset.splits:
        raise UserError(f"{name}: has no train split, only {', '.join(dataset.splits)}. Add one.")
    if len(dataset.classes) < 2:
        raise UserError(f'{name}: every label is "{dataset.classes[0]}". Training needs two classes or more.')
    training, validation = dataset.splits["train"], dataset.splits.get("validation")
    if validation is None or settings.validation == "cut":
        training, validation = hold_out(training, settings.validation_share, same)
        say(f"{len(validation)} examples are held out from train, to validate on.")
    return {"train": training, "validation": validation}


def describe_run(
    method: str,
    settings: TrainerSettings,
    classes: Sequence[str],
    splits: Mapping[str, Sequence[Example]],
    inputs: Mapping[str, Any],
) -> dict[str, Any]:
    """What run.json holds. A run resumes only with the same settings and the same `inputs`, the data among them."""
    data = {f"{name} data": content_key(split) for name, split in splits.items()} | {"list of classes": list(classes)}
    return {
        "method": method,
        "settings": dataclasses.asdict(settings),
        "classes": classes,
        "inputs": {**data, **inputs},
    }


def run(
    workdir: Workdir, description: dict[str, Any], task: Callable[[], Task], settings: TrainerSettings, mesh: Mesh
) -> dict[str, Any]:
    """Starts or resumes the run. A finished one returns its stored result."""
    with workdir.claim(description):
        if result := workdir.read_result():
            say(f"{workdir.path}: this run has already finished.")
            return result
        return fit(task(), settings, workdir, mesh)
