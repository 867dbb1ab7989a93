import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import metrics

from jaxaffect.reports.scores import calibrated, classification_scores, fit_temperature


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1))
def test_scores_match_scikit_learn(pairs):
    true, predicted = zip(*pairs, strict=True)
    scores = classification_scores(true, np.eye(4)[list(predicted)])
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(true, predicted))
    assert scores["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(true, predicted))
    assert scores["macro_f1"] == pytest.approx(metrics.f1_score(true, predicted, average="macro"))
    assert scores["confusion"] == metrics.confusion_matrix(true, predicted, labels=range(4)).tolist()


@pytest.mark.parametrize("temperature", [0.5, 1, 3])
def test_calibration_finds_how_much_too_sure_a_model_is(temperature):
    rng = np.random.default_rng(0)
    logits = 1.5 * rng.standard_normal((5000, 3))
    labels, said = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1), softmax(temperature * logits, axis=1)
    assert fit_temperature(labels, said) == pytest.approx(temperature, rel=0.06)
    np.testing.assert_allclose(calibrated(said, temperature), softmax(logits, axis=1))


def test_a_few_right_answers_give_no_certainty():
    said = np.array([[0.8, 0.2], [0.2, 0.8]] * 4)
    assert calibrated(said, fit_temperature([0, 1] * 4, said)).max() == pytest.approx(0.9, abs=0.01)
