"""Whether two variants differ by more than chance: over seeds, and over the examples that they were scored on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int
from scipy import sparse, stats

from jaxaffect.reports.scores import SCORES, scores_of

RESAMPLES, _AT_A_TIME = 2000, 100


class Fold(NamedTuple):
    labels: Int[np.ndarray, " examples"]
    ours: Int[np.ndarray, "seeds examples"]  # Predicted classes.
    baseline: Int[np.ndarray, "seeds examples"]


class Difference(NamedTuple):
    mean: float  # Ours less the baseline's.
    low: float  # With `high`, the bootstrap's 95% percentile interval.
    high: float
    bootstrap_p: float
    t_test_p: float | None


def compare(folds: Sequence[Fold], classes: int) -> dict[str, Difference]:
    """For each score, as a mean over folds and seeds. Both tests are paired and two-sided."""
    rng = np.random.default_rng(0)

    def by_seed(weights: Sequence[np.ndarray]) -> np.ndarray:
        return np.mean([_differences(*pair, classes) for pair in zip(folds, weights, strict=True)], axis=0)

    def resample(size: int) -> np.ndarray:
        return np.stack([np.bincount(row, minlength=size) for row in rng.integers(size, size=(_AT_A_TIME, size))])

    observed = by_seed([np.ones((1, len(fold.labels))) for fold in folds])[..., 0]
    draws = [by_seed([resample(len(fold.labels)) for fold in folds]) for _ in range(RESAMPLES // _AT_A_TIME)]
    resampled = np.concatenate(draws, axis=-1).mean(axis=1).round(12)  # So that a tie is exactly 0.
    return {name: _difference(*pair) for name, *pair in zip(SCORES, observed, resampled, strict=True)}


def _differences(fold: Fold, weights: np.ndarray, classes: int) -> np.ndarray:
    """By score, seed and row of `weights`, which says how often each example was drawn."""

    def scores(predictions: np.ndarray) -> np.ndarray:
        cells = sparse.eye_array(classes**2, format="csr")[fold.labels * classes + predictions]
        return np.array(list(scores_of((weights @ cells).reshape(-1, classes, classes)).values()))

    return np.stack([scores(a) - scores(b) for a, b in zip(fold.ours, fold.baseline, strict=True)], axis=1)


def _difference(by_seed: np.ndarray, resampled: np.ndarray) -> Difference:
    low, high = np.percentile(resampled, [2.5, 97.5])
    tail = (min((resampled <= 0).sum(), (resampled >= 0).sum()) + 1) / (len(resampled) + 1)
    # With one seed, or the same difference for all, there is no spread to test against.
    t_test = float(stats.ttest_1samp(by_seed, 0).pvalue) if np.ptp(by_seed) > 1e-12 else None
    return Difference(float(by_seed.mean()), float(low), float(high), min(float(2 * tail), 1.0), t_test)
