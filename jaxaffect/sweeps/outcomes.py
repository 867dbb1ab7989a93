"""What became of a run, as its folder holds it: its predictions, or the reason that it failed."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxaffect.errors import UserError
from jaxaffect.reports.scores import classification_scores
from jaxaffect.storage import read_versioned, write_json
from jaxaffect.sweeps.plan import Plan, Run
from jaxaffect.training.workdir import changed_settings

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class Outcome:
    run: Run
    classes: int
    labels: Sequence[int] = ()
    predictions: Sequence[int] = ()
    failure: str | None = None

    @property
    def is_finished(self) -> bool:
        return bool(self.labels)

    @functools.cached_property
    def scores(self) -> dict[str, Any]:
        return classification_scores(self.labels, np.eye(self.classes)[list(self.predictions)])


def read_outcome(plan: Plan, run: Run) -> Outcome:
    """Predictions for other data do not count, and those of a run with other settings stop the sweep."""
    pending = Outcome(run, len(plan.dataset.classes))
    if not _path(plan, run).exists():
        return pending
    stored = read_versioned(_path(plan, run), FORMAT_VERSION, needed=("settings", "data", "outcome"))
    differences = changed_settings(stored["settings"], run.settings, dataclasses.asdict(plan.request.method.settings()))
    if differences and "labels" in stored["outcome"]:
        raise UserError(
            f"{run.workdir}: holds another run: {'; '.join(differences)}. "
            "Repeat that sweep's command to resume it, or choose another --workdir."
        )
    is_current = stored["data"] == plan.data_key and not differences
    return dataclasses.replace(pending, **stored["outcome"]) if is_current else pending


def write_outcome(plan: Plan, run: Run, **outcome: Any) -> None:
    facts = {"format_version": FORMAT_VERSION, "settings": run.settings, "data": plan.data_key}
    write_json(_path(plan, run), facts | {"outcome": outcome})


def _path(plan: Plan, run: Run) -> Path:
    return run.workdir / ("tuned.json" if plan.request.tune else "scored.json")
