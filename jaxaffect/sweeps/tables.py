"""A sweep's tables: to read, and as plain numbers."""

from collections.abc import Sequence
from typing import Any

from jaxaffect.reports.comparisons import Difference
from jaxaffect.reports.pages import Cell, Row, Table, percent
from jaxaffect.reports.scores import SCORE_NAMES, SCORES
from jaxaffect.storage import fingerprint
from jaxaffect.sweeps.plan import Request
from jaxaffect.sweeps.results import Results, Summary
from jaxaffect.sweeps.variants import Variant

NOT_RUN = "not run"


def anchor(results: Results, variant: str) -> str:
    return f"runs-{fingerprint([results.plan.name, variant])[:12]}"


def score_table(request: Request, all_results: Sequence[Results]) -> Table:
    """Ours beside the paper's, for the data sets that were given and for those that only the paper has."""
    variants, scores = request.sweep.variants, request.method.scores
    columns: list[tuple[str, Row]] = [("Variant", [variant.name for variant in variants])]

    def add_published(title: str) -> None:
        figures = [" / ".join(f"{figure:.2f}" for figure in variant.published.get(title, ())) for variant in variants]
        if any(figures):
            columns.append((f"{title} in the paper", figures))

    for results in all_results:
        for score in scores:
            columns.append((f"{results.plan.name} {SCORE_NAMES[score]}", [_cell(results, v, score) for v in variants]))
        add_published(_title(results))
    for title in _absent(request, all_results):
        columns.append((title, [NOT_RUN] * len(variants)))
        add_published(title)
    header, cells = zip(*columns, strict=True)
    spread = f"mean ± deviation over {request.seeds} seeds" if request.seeds > 1 else "one seed"
    return Table(f"Scores in percent, {spread}", header, list(zip(*cells, strict=True)))


def difference_table(results: Results) -> Table:
    sweep = results.plan.request.sweep
    rows: list[Row] = []
    for variant in sweep.variants:
        for score in results.plan.request.method.scores if variant.name in results.differences else ():
            mean, low, high, bootstrap, t_test = results.differences[variant.name][score]
            change = Cell(f"{100 * mean:+.1f}", f"#{anchor(results, variant.name)}")
            tests = [f"{100 * low:+.1f} to {100 * high:+.1f}", _p_value(bootstrap), _p_value(t_test)]
            rows.append([variant.name, sweep.baseline_of(variant) or "", SCORE_NAMES[score], change, *tests])
    header = ["Variant", "Against", "Score", "Difference", "95% interval", "p, bootstrap", "p, t-test"]
    return Table(f"Paired tests on {results.plan.name}, in points", header, rows)


def shortcut_table(results: Results) -> Table | None:
    variants = [variant for variant in results.plan.request.sweep.variants if variant.unharmed]
    rows: list[Row] = [[v.name, "n/a" if (won := results.won_back(v)) is None else percent(won)] for v in variants]
    caption = f"Of the accuracy that the shortcut costs on {results.plan.name}, in percent"
    return Table(caption, ["Variant", "Won back"], rows) if rows else None


def numbers(request: Request, all_results: Sequence[Results]) -> list[dict[str, Any]]:
    """Both tables as fractions, with a row for each data set, variant and score."""
    names = ("difference", "difference_low", "difference_high", "bootstrap_p", "t_test_p")
    rows: list[dict[str, Any]] = []
    for results in all_results:
        for variant in request.sweep.variants:
            for score in SCORES:
                published = results.published(variant).get(score)
                summary = results.summary(variant.name, score) or [None] * len(Summary._fields)
                difference = results.differences.get(variant.name, {}).get(score, [None] * len(Difference._fields))
                rows.append(
                    {"data": results.plan.name, "variant": variant.name, "status": results.status(variant.name)}
                    | {"score": score, **dict(zip(Summary._fields, summary, strict=True))}
                    | {"published": published and round(published / 100, 6)}
                    | {"against": request.sweep.baseline_of(variant), **dict(zip(names, difference, strict=True))}
                    | ({"won_back": results.won_back(variant)} if variant.unharmed and score == "accuracy" else {})
                )
    return rows + [
        {"data": title, "variant": variant.name, "status": NOT_RUN, "score": score, "published": round(figure / 100, 6)}
        for title in _absent(request, all_results)
        for variant in request.sweep.variants
        for score, figure in zip(request.method.scores, variant.published.get(title, ()), strict=False)
    ]


def _title(results: Results) -> str:
    return results.plan.request.method.benchmark_named(results.plan.name) or results.plan.name


def _absent(request: Request, all_results: Sequence[Results]) -> list[str]:
    titles = dict.fromkeys(title for variant in request.sweep.variants for title in variant.published)
    return [title for title in titles if title not in map(_title, all_results)]


def _cell(results: Results, variant: Variant, score: str) -> Cell:
    text, link = results.status(variant.name), f"#{anchor(results, variant.name)}"
    if summary := results.summary(variant.name, score):
        partial = f" ({summary.seeds} of {results.plan.request.seeds} seeds)" * (text != "done")
        text = percent(summary.mean) + f" ± {percent(summary.deviation)}" * (summary.deviation is not None) + partial
    return Cell(text, link)


def _p_value(p: float | None) -> str:
    return "n/a" if p is None else "< 0.001" if p < 0.001 else f"{p:.3f}"
