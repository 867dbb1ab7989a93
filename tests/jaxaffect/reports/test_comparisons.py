"""Paired tests and calibration, against SciPy and scikit-learn."""

import numpy as np
import pytest
from scipy import stats
from sklearn import calibration, metrics

from jaxaffect.reports.calibration import reliability
from jaxaffect.reports.comparisons import Fold, compare

REFERENCES = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "macro_f1": lambda true, said: metrics.f1_score(true, said, average="macro"),
}


def fold(size, seed, seeds=4):
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, size, p=[0.2, 0.5, 0.3])
    ours, baseline = (np.where(rng.random((seeds, size)) < p, labels, rng.integers(3, size=size)) for p in (0.6, 0.56))
    return Fold(labels, ours, baseline)


@pytest.mark.parametrize("name", REFERENCES)
def test_the_t_test_pairs_the_seeds_means_over_folds(name):
    folds = [fold(200, 0), fold(120, 1)]
    ours, baseline = (
        np.mean([[REFERENCES[name](f.labels, said) for said in f[side]] for f in folds], axis=0) for side in (1, 2)
    )
    found = compare(folds, 3)[name]
    assert (found.mean, found.t_test_p) == pytest.approx(((ours - baseline).mean(), stats.ttest_rel(ours, baseline)[1]))


def test_the_bootstrap_matches_scipys():
    one = fold(400, 2, seeds=2)
    gains = 1.0 * (one.ours == one.labels).mean(axis=0) - (one.baseline == one.labels).mean(axis=0)
    expected = stats.bootstrap([gains], np.mean, method="percentile", rng=0)
    found = compare([one], 3)["accuracy"]
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval, abs=0.004)
    tail = min(np.mean(expected.bootstrap_distribution <= 0), np.mean(expected.bootstrap_distribution >= 0))
    assert found.bootstrap_p == pytest.approx(2 * tail, abs=0.04)


def test_equal_predictions_and_a_single_seed():
    one = fold(50, 3, seeds=1)
    assert compare([one._replace(baseline=one.ours)], 3)["macro_f1"] == (0, 0, 0, 1, None)


def test_reliability_matches_scikit_learn():
    rng = np.random.default_rng(0)
    probabilities, labels = rng.dirichlet([0.5] * 3, 500), rng.integers(3, size=500)
    right, confidence = probabilities.argmax(axis=1) == labels, probabilities.max(axis=1)
    accuracy, mean_confidence = calibration.calibration_curve(right, confidence, n_bins=10)
    counts = np.histogram(confidence, np.linspace(0, 1, 11))[0]
    found = reliability(labels, probabilities)
    np.testing.assert_allclose([found.accuracy, found.confidence], [accuracy, mean_confidence])
    assert found.error == pytest.approx(np.average(abs(accuracy - mean_confidence), weights=counts[counts > 0]))
