"""A model that only counts words. Where it does well on counterfactuals, they are too plain to prove any debiasing."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy import optimize, sparse, special

from jaxaffect.data.examples import Example
from jaxaffect.language.words import tokens
from jaxaffect.reports.scores import class_numbers


class BagOfWords:
    """Logistic regression on which words a post has, with a penalty of half the weights' squared length."""

    def __init__(self, training: Sequence[Example], classes: Sequence[str]) -> None:
        self.classes = classes
        words = sorted({token.key for example in training for token in tokens(example.text)})
        self._columns = {word: column for column, word in enumerate(words, 1)}  # Column 0 is the intercept's.
        x, y = self._features(training), np.eye(len(classes))[class_numbers(training, classes)]
        shape, penalised = (x.shape[1], len(classes)), np.arange(x.shape[1])[:, None] > 0

        def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
            log_p, shrunk = special.log_softmax(x @ flat.reshape(shape), axis=1), flat.reshape(shape) * penalised
            return np.square(shrunk).sum() / 2 - (y * log_p).sum(), (shrunk + x.T @ (np.exp(log_p) - y)).ravel()

        fitted = optimize.minimize(loss_and_gradient, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B")
        self._weights = fitted.x.reshape(shape)

    def probabilities(self, examples: Sequence[Example]) -> Float[np.ndarray, "examples classes"]:
        return special.softmax(self._features(examples) @ self._weights, axis=1)

    def _features(self, examples: Sequence[Example]) -> sparse.csr_array:
        rows = [{0, *(self._columns.get(token.key, 0) for token in tokens(example.text))} for example in examples]
        columns, starts = [column for row in rows for column in row], np.cumsum([0, *map(len, rows)])
        return sparse.csr_array((np.ones(len(columns)), columns, starts), (len(rows), 1 + len(self._columns)))
