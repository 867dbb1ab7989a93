"""A sweep's report: one HTML page, and its tables as Markdown, LaTeX and CSV."""

import itertools
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jaxaffect.data.outputs import write_rows
from jaxaffect.reports.charts import Line, line_chart, thinned
from jaxaffect.reports.pages import Beside, Block, Card, Code, Figure, Folded, Section, confusion_table, write_page
from jaxaffect.reports.run_page import read_metrics, series
from jaxaffect.reports.scores import SCORE_NAMES
from jaxaffect.reports.typesetting import as_latex, as_markdown
from jaxaffect.storage import atomic
from jaxaffect.sweeps import tables
from jaxaffect.sweeps.outcomes import Outcome
from jaxaffect.sweeps.plan import Request
from jaxaffect.sweeps.results import Results
from jaxaffect.training.workdir import Workdir

_TESTS = (
    "The bootstrap resamples examples and holds the seeds fixed; the t-test does the reverse. Both are two-sided, and "
    "neither is corrected for the number of rows."
)


def write_report(request: Request, all_results: Sequence[Results]) -> Path:
    stem = request.sweep.name + "-tuning" * request.tune
    scores = tables.score_table(request, all_results)
    differences = [tables.difference_table(results) for results in all_results if results.differences]
    shortcuts = [table for results in all_results if (table := tables.shortcut_table(results))]
    typeset = {"md": as_markdown, "tex": as_latex}
    texts = {suffix: "\n".join(map(render, [scores, *shortcuts, *differences])) for suffix, render in typeset.items()}
    for suffix, text in texts.items():
        with atomic(request.workdir / f"{stem}.{suffix}") as scratch:
            scratch.write_text(text, encoding="utf-8", errors="backslashreplace")
    write_rows(tables.numbers(request, all_results), request.workdir / f"{stem}.csv")
    csv = (request.workdir / f"{stem}.csv").read_text(encoding="utf-8")
    sources = {"Markdown": texts["md"], "LaTeX": texts["tex"], "CSV": csv}

    blocks: list[Block] = [request.sweep.description, scores, *shortcuts, *map(_protocol, all_results)]
    if any(variant.published for variant in request.sweep.variants):
        blocks.append("The paper's figures come from its own encoders and data, which may differ from these.")
    if differences:
        blocks.append(Section("Against the baseline", [_TESTS, *differences]))
    blocks += [Section(f"On {results.plan.name}", _pictures(results)) for results in all_results if results.differences]
    cards = [_card(results, variant.name) for results in all_results for variant in request.sweep.variants]
    blocks.append(Section("Runs", cards))
    blocks.append(Section("The tables as text", [Folded(name, [Code(text)]) for name, text in sources.items()]))
    write_page(page := request.workdir / f"{stem}.html", f"{request.method.package}: {stem}", blocks)
    return page


def _protocol(results: Results) -> str:
    plan = results.plan
    if not plan.runs:
        return f"{plan.name}: every variant was refused."
    kinds = Counter(example.kind for example in plan.dataset.splits["train"])
    size = f"has {', '.join(f'{count} {kind}' for kind, count in kinds.items())} training examples"
    run, folds = plan.runs[0], len({run.fold for run in plan.runs})
    is_cut = run.settings["validation"] == "cut" or "validation" not in plan.dataset.splits
    chosen = "a part cut from train" if is_cut else "validation"
    choice = "the same data, which flatters the scores" if plan.request.tune else chosen
    scored = f"Scores are on {run.split}" + f", as means over {folds} folds" * (folds > 1)
    epoch = "the last epoch was kept" if run.settings["select_on"] == "last" else f"each epoch was chosen on {choice}"
    return f"{plan.name} {size} before any are held out. {scored}, and {epoch}."


def _pictures(results: Results) -> list[Block]:
    names = [variant.name for variant in results.plan.request.sweep.variants]
    done = {name: [*itertools.chain(*seeds.values())] for name in names if (seeds := results.by_seed(name))}
    score, classes = results.plan.runs[0].settings["select_on"], results.plan.dataset.classes
    score = score if score in SCORE_NAMES else "accuracy"
    losses, curves, confusions = [], [], []
    for name, outcomes in done.items():
        logs = [read_metrics(Workdir(outcome.run.workdir).metrics) for outcome in outcomes]
        losses.append(thinned(name, *series(logs[0][0], "classification_loss")))
        epochs = 100 * np.array(list(zip(*(series(validation, score)[1] for _, validation in logs), strict=False)))
        curves.append(Line(name, np.arange(1, len(epochs) + 1), epochs.mean(axis=1)))
        confusions.append(
            confusion_table(name, classes, np.sum([o.scores["confusion"] for o in outcomes], axis=0).tolist())
        )
    charts = [
        line_chart("Validation, as a mean over the runs", curves, "epoch", f"{SCORE_NAMES[score]}, %"),
        line_chart("Training, in each variant's first run", losses, "step", "cross-entropy"),
    ]
    return [
        Beside([*_against_key(results, done), *charts]),
        Folded("Confusion matrices, summed over runs", [Beside(confusions)]),
    ]


def _against_key(results: Results, done: dict[str, list[Outcome]]) -> list[Figure]:
    """Where all variants set one number and nothing else, the scores along it."""
    request = results.plan.request
    key, *others = {key for variant in request.sweep.variants for key in variant.changes}
    if others or type(request.configured[key]) not in (int, float):
        return []
    x, names = zip(*sorted((outcomes[0].run.settings[key], name) for name, outcomes in done.items()), strict=True)
    lines = []
    for score in request.method.scores:
        summaries = [summary for name in names if (summary := results.summary(name, score))]
        means, deviations = 100 * np.array([(summary.mean, summary.deviation or 0) for summary in summaries]).T
        lines.append(Line(SCORE_NAMES[score], x, means, deviations))
    return [line_chart("Scores, with their deviation over seeds", lines, key, "%")]


def _card(results: Results, variant: str) -> Card:
    plan, outcomes = results.plan, results.of(variant)
    blocks: list[Block] = [f"Refused: {plan.refused[variant]}"] if variant in plan.refused else []
    for outcome in outcomes:
        run, scores = outcome.run, plan.request.method.scores
        state = f"failed. {outcome.failure}" if outcome.failure else "pending"
        if outcome.is_finished:
            state = ", ".join(f"{SCORE_NAMES[score]} {100 * outcome.scores[score]:.1f}" for score in scores)
        title = f"Seed {run.seed}" + f", fold {run.fold}" * bool(run.fold)
        blocks.append(Folded(f"{title}: {state}", [Code(plan.command(run))]))
    if outcomes:
        settings = "\n".join(f"{key} = {value}" for key, value in outcomes[0].run.settings.items())
        blocks.append(Folded("The first run's config", [Code(settings)]))
    return Card(f"{plan.name}: {variant}", blocks, tables.anchor(results, variant))
