"""Classes and their probabilities as results: scores, which are fractions, and rows of predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxaffect.data.examples import Example
from jaxaffect.errors import UserError

SCORES = ("accuracy", "balanced_accuracy", "macro_f1")


def classification_scores(
    labels: Sequence[int], probabilities: Float[np.ndarray, "examples classes"]
) -> dict[str, Any]:
    """The confusion matrix has a row for each true class.

    As in scikit-learn, balanced accuracy averages over the classes that occur, and macro-F1 over those that occur or
    are predicted.
    """
    confusion = np.zeros((probabilities.shape[1],) * 2, int)
    np.add.at(confusion, (np.asarray(labels), probabilities.argmax(axis=1)), 1)
    right, true, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    seen = true + predicted > 0
    return {
        "examples": int(true.sum()),
        "accuracy": float(right.sum() / true.sum()),
        "balanced_accuracy": float(np.mean(right[true > 0] / true[true > 0])),
        "macro_f1": float(np.mean(2 * right[seen] / (true + predicted)[seen])),
        "confusion": confusion.tolist(),
    }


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
