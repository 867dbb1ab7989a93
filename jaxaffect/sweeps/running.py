"""`sweep`, for any method."""

import gc
import re
import shutil
import traceback
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock

from jaxaffect.buckets import in_bucket
from jaxaffect.config import Config
from jaxaffect.data.reading import Columns
from jaxaffect.errors import UserError
from jaxaffect.messages import say
from jaxaffect.reports.scores import SCORES
from jaxaffect.storage import PathLike
from jaxaffect.sweeps.data_sets import name_data_sets
from jaxaffect.sweeps.method import Method
from jaxaffect.sweeps.outcomes import read_outcome, write_outcome
from jaxaffect.sweeps.page import write_report
from jaxaffect.sweeps.plan import Plan, Request, Run, make_plan
from jaxaffect.sweeps.results import Results
from jaxaffect.sweeps.variants import load_sweep
from jaxaffect.training.locks import lock_folder
from jaxaffect.training.workdir import Workdir


def run_sweep(
    method: Method,
    sweep: Any,
    config: Config,
    data: Any,
    workdir: PathLike,
    overrides: Mapping[str, Any] | None = None,
    *,
    seeds: int = 3,
    tune: bool = False,
    shard: str | None = None,
    images: PathLike | None = None,
    columns: Columns = None,
    classes: Sequence[str] | None = None,
) -> dict[str, Any]:
    """Trains and scores each variant of `sweep` that `workdir` does not hold yet, and writes the report there.

    `data` may be a list of data sets, or a dict that names them. `tune` scores each run on the data that it validated
    on, and never on test. With `shard`, as "3/8", this process makes only that part of the runs.
    """
    if seeds < 1:
        raise UserError(f"--seeds cannot be {seeds}. Give a whole number of 1 or more.")
    if in_bucket(workdir):
        raise UserError(f"{workdir}: a sweep cannot work in a bucket. Give a local or shared folder, and copy that.")
    own, folder = _part(shard), Path(workdir).expanduser()
    request = Request(
        method,
        load_sweep(method.configs, sweep),
        config,
        overrides or {},
        folder,
        seeds,
        tune,
        images,
        columns,
        classes,
    )
    plans = [make_plan(request, name, given) for name, given in name_data_sets(method, data).items()]
    _report_refusals(plans)
    runs = [(plan, run) for plan in plans for run in plan.runs]
    left = [pair for pair in runs[own] if not read_outcome(*pair).is_finished]
    say(f"{len(left)} of {len(runs[own])} runs are left to make.")
    for number, (plan, run) in enumerate(left, 1):
        say(f"Run {number} of {len(left)}: {_name(plan, run)}")
        _make(plan, run)
    with filelock.FileLock(folder / ".report.lock"):  # So that the last shard to read is the last to write.
        results = [Results(plan, [read_outcome(plan, run) for run in plan.runs]) for plan in plans]
        outcomes = [(found.plan, outcome) for found in results for outcome in found.outcomes]
        if all(outcome.failure for _, outcome in outcomes):
            raise UserError(f"Every run failed. The first: {outcomes[0][1].failure}")
        report = write_report(request, results)
    return {
        "runs": [_identity(p, o.run) | {name: o.scores[name] for name in SCORES} for p, o in outcomes if o.is_finished],
        "refused": [{"data": p.name, "variant": v, "reason": why} for p in plans for v, why in p.refused.items()],
        "failed": [_identity(plan, o.run) | {"reason": o.failure} for plan, o in outcomes if o.failure],
        "report": str(report),
    }


def _part(shard: str | None) -> slice:
    numbers = re.fullmatch(r"(\d+)/([1-9]\d*)", shard or "0/1")
    if not numbers or int(numbers[1]) > int(numbers[2]):
        raise UserError(f'--shard cannot be "{shard}". Write it as in 3/8, counted from 0 or from 1.')
    return slice(int(numbers[1]) % int(numbers[2]), None, int(numbers[2]))


def _report_refusals(plans: Sequence[Plan]) -> None:
    refusals = [f'{plan.name}, "{name}": {reason}' for plan in plans for name, reason in plan.refused.items()]
    if refusals and all(len({run.variant for run in plan.runs}) < 2 for plan in plans):
        raise UserError(f"{refusals[0]} The sweep is left with nothing to compare, so nothing was run.")
    for refusal in refusals:
        say(f"Refused: {refusal}")


def _make(plan: Plan, run: Run) -> None:
    request = plan.request
    with lock_folder(run.workdir.with_name(f".{run.workdir.name}")):  # Held until the run is scored.
        try:
            options = {"images": request.images, "columns": request.columns, "classes": request.classes}
            request.method.train(request.config, plan.data, run.workdir, run.overrides, **options)
            labels, predictions = request.method.classify(run.workdir, run.examples)
        except Exception as error:
            is_mistake = isinstance(error, UserError)
            say(f"Failed: {error if is_mistake else traceback.format_exc()}")
            write_outcome(plan, run, failure=str(error) if is_mistake else f"{type(error).__name__}: {error}")
        else:
            write_outcome(plan, run, labels=labels, predictions=predictions)
            shutil.rmtree(Workdir(run.workdir).latest, ignore_errors=True)  # Three quarters of its size.
    gc.collect()  # Frees the devices' memory for the next run.


def _identity(plan: Plan, run: Run) -> dict[str, Any]:
    return {"data": plan.name, "variant": run.variant, "seed": run.seed} | ({"fold": run.fold} if run.fold else {})


def _name(plan: Plan, run: Run) -> str:
    return f'{plan.name}, "{run.variant}", seed {run.seed}' + f", fold {run.fold}" * bool(run.fold)
