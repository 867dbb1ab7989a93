"""Classes and their probabilities as results: scores, which are fractions, and rows of predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxaffect.data.examples import Example
from jaxaffect.errors import UserError

SCORE_NAMES = {"accuracy": "accuracy", "balanced_accuracy": "balanced accuracy", "macro_f1": "macro-F1"}
SCORES = tuple(SCORE_NAMES)


def classification_scores(
    labels: Sequence[int], probabilities: Float[np.ndarray, "examples classes"]
) -> dict[str, Any]:
    """The confusion matrix has a row for each true class."""
    confusion = np.zeros((probabilities.shape[1],) * 2, int)
    np.add.at(confusion, (np.asarray(labels), probabilities.argmax(axis=1)), 1)
    scores = {name: float(score) for name, score in scores_of(confusion).items()}
    return {"examples": len(labels), **scores, "confusion": confusion.tolist()}


def scores_of(confusion: Float[np.ndarray, "*many classes classes"]) -> dict[str, Float[np.ndarray, "*many"]]:
    """As in scikit-learn, balanced accuracy averages over the classes that occur, and macro-F1 over those that occur or
    are predicted.
    """
    right, true, predicted = confusion.diagonal(0, -2, -1), confusion.sum(axis=-1), confusion.sum(axis=-2)
    return {
        "accuracy": right.sum(axis=-1) / true.sum(axis=-1),
        "balanced_accuracy": np.mean(right / true.clip(1), axis=-1, where=true > 0),
        "macro_f1": np.mean(2 * right / (true + predicted).clip(1), axis=-1, where=true + predicted > 0),
    }


def calibrated(probabilities: Any, temperature: float) -> Any:
    """As if the logits had been divided by the temperature. It takes NumPy's arrays and JAX's."""
    powers = (probabilities / probabilities.max(axis=-1, keepdims=True)) ** (1 / temperature)
    return powers / powers.sum(axis=-1, keepdims=True)


def fit_temperature(labels: Sequence[int], probabilities: Float[np.ndarray, "examples classes"]) -> float:
    """The one under which the labels are likeliest (Guo et al., 2017), to within 1%, from 1/10 to 10.

    As in Platt's scaling, one more example is imagined for each class. A few right answers then give no certainty.
    """
    count, classes = probabilities.shape
    targets = (count * np.eye(classes)[list(labels)] + 1) / (count + classes)
    logits = np.log(probabilities.astype(float).clip(1e-30))

    def loss(temperature: float) -> float:
        return np.logaddexp.reduce(logits / temperature, axis=1).sum() - (targets * logits).sum() / temperature

    return round(float(min(np.geomspace(0.1, 10, 231), key=loss)), 3)


def class_numbers(examples: Sequence[Example], classes: Sequence[str]) -> list[int]:
    """Labels are matched to a model's classes by name, so a data set may lack some or order them otherwise."""
    numbers: dict[str | None, int] = {name: number for number, name in enumerate(classes)}
    if unknown := next((example for example in examples if example.label not in numbers), None):
        raise UserError(
            f'{unknown.image_name or "Example " + unknown.id}: the model has no class "{unknown.label}", only '
            f"{', '.join(classes)}. Correct the label, or use a model that was trained with it."
        )
    return [numbers[example.label] for example in examples]


def prediction_rows(
    probabilities: Float[np.ndarray, "examples classes"], classes: Sequence[str]
) -> list[dict[str, Any]]:
    columns = [f"p_{name}" for name in classes]
    return [
        {"prediction": classes[best], **dict(zip(columns, row, strict=True))}
        for best, row in zip(probabilities.argmax(axis=1), probabilities.tolist(), strict=True)
    ]
