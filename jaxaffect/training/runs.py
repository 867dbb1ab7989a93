"""What every method's `train` does around the loop: choosing the splits, and starting or resuming a run."""

import contextlib
import dataclasses
import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import jax
from jax.sharding import Mesh

from jaxaffect.buckets import scratch_folder
from jaxaffect.data.examples import Dataset, Example, content_key
from jaxaffect.data.splits import describe_leaks, hold_out
from jaxaffect.errors import UserError
from jaxaffect.messages import say
from jaxaffect.reports.run_page import write_run_page
from jaxaffect.storage import PathLike, fingerprint
from jaxaffect.training import hosts
from jaxaffect.training.devices import check_batch_size, data_mesh, point_out_unused_gpu
from jaxaffect.training.interruptions import explained_failures
from jaxaffect.training.loop import Task, fit
from jaxaffect.training.process import keep_compiled_programs, keep_freed_memory
from jaxaffect.training.settings import TrainerSettings
from jaxaffect.training.workdir import REPORT, Workdir


def start_devices(settings: TrainerSettings) -> Mesh:
    keep_freed_memory()
    keep_compiled_programs()
    hosts.join()
    point_out_unused_gpu()
    check_batch_size(settings.batch_size, jax.device_count(), settings.accumulate)
    return data_mesh()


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
    splits = {"train": training, "validation": validation}
    for leak in describe_leaks(splits | dict(dataset.splits, train=training)):
        say(leak)
    return splits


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
    workdir: PathLike,
    description: dict[str, Any],
    task: Callable[[Workdir], Task],
    settings: TrainerSettings,
    mesh: Mesh,
    profile: bool = False,
) -> dict[str, Any]:
    """Starts or resumes the run. A finished one returns its stored result."""
    with contextlib.ExitStack() as stack, explained_failures():
        own = {"workdir": os.fspath(workdir), "settings": description["settings"], **description["inputs"]}
        _check_all_agree(own)
        # The other processes need no access to the work directory. What they would write goes to a scratch folder.
        directory = Workdir(workdir if hosts.is_first() else stack.enter_context(scratch_folder()))

        def claim() -> dict[str, Any] | None:
            stack.enter_context(directory.claim(description, dataclasses.asdict(type(settings)())))
            return directory.read_result()

        if result := hosts.ask_first(claim):
            say(f"{workdir}: this run has already finished.")
        else:
            result = fit(task(directory), settings, directory, mesh, profile)
            if hosts.is_first():
                write_run_page(directory.report, description, result, directory.metrics)
            directory.write_result(result)
        return result | {"report": f"{os.fspath(workdir).rstrip('/')}/{REPORT}"}


def _check_all_agree(own: dict[str, Any]) -> None:
    first = hosts.ask_first(lambda: own)
    if hosts.anywhere(fingerprint(first) != fingerprint(own)):
        raise UserError("The processes differ in their settings, data or --workdir. Give them all the same command.")
