"""Runs a trained model over examples on all devices, each example once."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import jax
import numpy as np
from flax import nnx
from jax.sharding import Mesh

from jaxaffect.messages import progress
from jaxaffect.reports.scores import SCORES, classification_scores, fit_temperature
from jaxaffect.training.parallel import compile_forward, shard
from jaxaffect.training.prefetch import prefetch
from jaxaffect.training.step import Tree, Weights

CALIBRATION = "calibration_temperature"
Forward = Callable[[Any, Tree], Any]  # (model, one device's batch) -> arrays by example, among them `probabilities`.
Validator = Callable[[nnx.GraphDef], Callable[[Weights], dict[str, Any]]]


class Batches(Protocol):
    examples: int
    workers: int

    def __len__(self) -> int: ...

    def __call__(self, number: int) -> tuple[Tree, Sequence[int]]:
        """This process's shares of a batch, and the example in each slot of any process whose label is not -1."""


class Predictor:
    def __init__(self, graph: nnx.GraphDef, forward: Forward, mesh: Mesh) -> None:
        self._forward, self._mesh = compile_forward(graph, forward, mesh), mesh

    def __call__(self, weights: Weights, batches: Batches) -> Any:
        """`forward`'s outputs as NumPy arrays, in the examples' order."""
        order: list[int] = []
        outputs = []
        with progress("predict", batches.examples, "example", leave=False) as bar:
            for batch, indices in prefetch(batches, 0, len(batches), batches.workers):
                outputs.append(self._forward(weights, shard(batch, self._mesh)))
                order += indices
                if len(outputs) > 1:  # Waits one batch behind, so that the devices always have work.
                    outputs[-2] = jax.device_get(outputs[-2])
                bar.update(len(indices))
        joined, labels = jax.tree.map(lambda *parts: np.concatenate(parts), *jax.device_get(outputs))
        slots = np.flatnonzero(labels >= 0)[np.argsort(order)]
        return jax.tree.map(lambda array: array[slots], joined)


def classification_validator(forward: Forward, batches: Batches, labels: Sequence[int], mesh: Mesh) -> Validator:
    def for_graph(graph: nnx.GraphDef) -> Callable[[Weights], dict[str, Any]]:
        predictor = Predictor(graph, forward, mesh)

        def validate(weights: Weights) -> dict[str, Any]:
            probabilities = predictor(weights, batches).probabilities
            scores = classification_scores(labels, probabilities)
            calibration = {CALIBRATION: fit_temperature(labels, probabilities)}
            return {name: scores[name] for name in (*SCORES, "confusion")} | calibration

        return validate

    return for_graph
