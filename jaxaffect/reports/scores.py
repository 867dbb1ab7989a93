"""Classification scores, as fractions."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

SCORES = ("accuracy", "balanced_accuracy", "macro_f1")


def classification_scores(labels: ArrayLike, predictions: ArrayLike, classes: int) -> dict[str, Any]:
    """The confusion matrix has a row for each true class.

    As in scikit-learn, balanced accuracy averages over the classes that occur, and macro-F1 over those that occur or
    are predicted.
    """
    confusion = np.zeros((classes, classes), int)
    np.add.at(confusion, (np.asarray(labels), np.asarray(predictions)), 1)
    right, true, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    seen = true + predicted > 0
    return {
        "examples": int(true.sum()),
        "accuracy": float(right.sum() / true.sum()),
        "balanced_accuracy": float(np.mean(right[true > 0] / true[true > 0])),
        "macro_f1": float(np.mean(2 * right[seen] / (true + predicted)[seen])),
        "confusion": confusion.tolist(),
    }
