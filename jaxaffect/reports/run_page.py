"""The one-page report of a training run."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxaffect.reports.charts import Line, line_chart, thinned
from jaxaffect.reports.pages import Beside, Folded, Section, Table, confusion_table, percent, write_page
from jaxaffect.reports.scores import SCORE_NAMES

Logged = Sequence[Mapping[str, Any]]


def read_metrics(path: Path) -> tuple[Logged, Logged]:
    """The lines of metrics.jsonl for training, and those for validation."""
    lines = [json.loads(line) for line in path.read_bytes().splitlines()]
    return [line for line in lines if line["split"] == "train"], [line for line in lines if line["split"] != "train"]


def series(lines: Logged, name: str) -> tuple[list[int], list[float]]:
    return [line["step"] for line in lines], [line[name] for line in lines]


def write_run_page(path: Path, run: Mapping[str, Any], result: Mapping[str, Any], metrics: Path) -> None:
    training, validation = read_metrics(metrics)
    scores = {key: name for key, name in SCORE_NAMES.items() if key in result}
    caption = f"Best validation: step {result['best_step']}"
    tables = [Table(caption, ["Score", "%"], [[name, percent(result[key])] for key, name in scores.items()])]
    tables += [
        confusion_table("Confusion matrix", run["classes"], line["confusion"])
        for line in validation
        if line["step"] == result["best_step"] and "confusion" in line
    ]
    summary = (
        f"{result['steps']} steps on {result['devices']} device{'s' * (result['devices'] > 1)}, at "
        f"{result['examples_per_second']:.1f} examples a second. The checkpoint was chosen by these scores, which "
        f"therefore flatter it. The evaluate command scores it on test."
    )
    charts = []
    if training:
        losses = [thinned(key, *series(training, key)) for key in training[0] if key.endswith("loss")]
        charts.append(line_chart("Training losses", losses, "step", "loss"))
    if validation:
        lines = [Line(name, *series(validation, key)) for key, name in scores.items()]
        charts.append(line_chart("Validation scores", lines, "step", "score"))
    settings = Table("", ["Key", "Value"], [[key, str(value)] for key, value in run["settings"].items()])
    blocks = [summary, Beside(tables), Section("Curves", [Beside(charts)]), Folded("Settings", [settings])]
    write_page(path, f"A {run['method']} run", blocks)
