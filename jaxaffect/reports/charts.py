"""Line charts, as SVG. Their labels stay text: a dollar sign starts no formula."""

import io
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jaxaffect.reports.pages import Figure

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#1c2330")
_MARKERS = "os^Dv"
_STYLE: dict = {
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


class Line(NamedTuple):
    name: str
    x: ArrayLike
    y: ArrayLike
    spread: ArrayLike | None = None  # A band this far above and below.
    is_reference: bool = False  # Dashed.


def line_chart(caption: str, lines: Sequence[Line], x_name: str, y_name: str) -> Figure:
    import matplotlib.figure  # It takes a while, which commands that draw nothing should not wait for.

    # The browser sets the text, so it does not matter which glyphs matplotlib's own font lacks.
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):
        figure, svg = matplotlib.figure.Figure((3.9, 2.4)), io.BytesIO()
        axes = figure.add_subplot(xlabel=x_name, ylabel=y_name)
        for number, line in enumerate(lines):
            colour, y = _COLOURS[number % len(_COLOURS)], np.asarray(line.y)
            marker = _MARKERS[number // len(_COLOURS) % len(_MARKERS)] if len(y) <= 30 else ""
            axes.plot(line.x, y, "--" if line.is_reference else f"{marker}-", color=colour, markersize=3, linewidth=1.2)
            if line.spread is not None:
                axes.fill_between(line.x, y - line.spread, y + line.spread, color=colour, alpha=0.15, linewidth=0)
        if all(np.asarray(line.x).dtype.kind == "i" for line in lines):
            axes.locator_params("x", integer=True, min_n_ticks=1)
        if len(lines) > 1:
            place: dict = {"loc": "upper left", "bbox_to_anchor": (0, -0.22), "ncols": 1 + (len(lines) > 7)}
            axes.legend(axes.lines, [line.name for line in lines], frameon=False, **place)
        figure.savefig(svg, format="svg", bbox_inches="tight", metadata={"Date": None})
    return Figure(caption, "image/svg+xml", svg.getvalue())


def thinned(name: str, x: ArrayLike, y: ArrayLike, points: int = 60) -> Line:
    """Means over stretches of a long, noisy series."""
    stretches = np.array_split(np.stack([x, y], axis=1), min(points, np.size(x)))
    return Line(name, *np.array([stretch.mean(axis=0) for stretch in stretches]).T)
