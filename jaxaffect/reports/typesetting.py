"""A page's tables as Markdown and LaTeX, in which every cell stays text."""

import re
from collections.abc import Callable

from jaxaffect.reports.pages import Cell, Table

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[*"}  # At the start of a row, they would be options of \\.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "±": r"$\pm$", "λ": r"$\lambda$"}
)


def as_markdown(table: Table) -> str:
    header, *rows = _cells(table, _markdown)
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
    return "\n".join([f"### {_markdown(table.caption)}", "", *lines, ""])


def as_latex(table: Table) -> str:
    """It needs the booktabs and adjustbox packages."""
    header, *rows = (" & ".join(row) + r" \\" for row in _cells(table, _latex))
    opening = [r"\begin{table*}", r"\centering", rf"\caption{{{_latex(table.caption)}}}"]
    opening += [r"\begin{adjustbox}{max width=\linewidth}", rf"\begin{{tabular}}{{{'l' * len(table.header)}}}"]
    closing = [r"\end{tabular}", r"\end{adjustbox}", r"\end{table*}", ""]
    return "\n".join([*opening, r"\toprule", header, r"\midrule", *rows, r"\bottomrule", *closing])


def _cells(table: Table, escape: Callable[[str], str]) -> list[list[str]]:
    return [[escape(c.text if isinstance(c, Cell) else c) for c in row] for row in (table.header, *table.rows)]


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|$&~]", r"\\\g<0>", " ".join(text.split()))


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX)
