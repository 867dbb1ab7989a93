"""Whether a model is right as often as it is confident."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxaffect.reports.charts import Line, line_chart
from jaxaffect.reports.pages import Figure

BINS = 10


class Reliability(NamedTuple):
    """For each tenth of the range of confidence that holds any predictions."""

    confidence: Float[np.ndarray, " bins"]
    accuracy: Float[np.ndarray, " bins"]
    share: Float[np.ndarray, " bins"]

    @property
    def error(self) -> float:
        """The expected calibration error."""
        return float(np.abs(self.accuracy - self.confidence) @ self.share)


def reliability(labels: Sequence[int], probabilities: Float[np.ndarray, "examples classes"]) -> Reliability:
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == np.asarray(labels)
    _, bins, counts = np.unique(np.ceil(confidence * BINS).clip(1, BINS), return_inverse=True, return_counts=True)
    return Reliability(np.bincount(bins, confidence) / counts, np.bincount(bins, right) / counts, counts / len(bins))


def reliability_chart(models: dict[str, Reliability]) -> Figure:
    """Bins that hold under 2% of the predictions would only add noise."""
    lines = [
        Line(name, 100 * confidence[share >= 0.02], 100 * accuracy[share >= 0.02])
        for name, (confidence, accuracy, share) in models.items()
    ]
    ideal = Line("calibrated", [0, 100], [0, 100], is_reference=True)
    return line_chart("Below the dashed line, a model is too sure.", [*lines, ideal], "confidence, %", "accuracy, %")
