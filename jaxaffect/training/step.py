"""The training step, written for one device. `parallel.py` maps it over the `data` axis."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from flax import nnx
from jaxtyping import Array, PRNGKeyArray

from jaxaffect.axis import AXIS

Tree = Any
Scalars = Mapping[str, Any]  # Rates and loss weights. They are traced, so changing one compiles nothing.
Metrics = dict[str, Array]
# (model, one device's batch, that device's key, scalars) -> its share of the loss, and of each metric.
# The shares of all devices add up to the value for the global batch.
Loss = Callable[[Any, Tree, PRNGKeyArray, Scalars], tuple[Array, Metrics]]
Optimizer = Callable[[Scalars], optax.GradientTransformation]


class Weights(NamedTuple):
    params: Tree
    buffers: Tree  # State with no gradient, such as batch statistics. The model keeps it equal on all devices.


class TrainState(NamedTuple):
    weights: Weights
    optimizer: Tree


def split(model: nnx.Module) -> tuple[nnx.GraphDef, Weights]:
    params, buffers = nnx.state(model, nnx.Param, ...)
    return nnx.graphdef(model), Weights(nnx.to_pure_dict(params), nnx.to_pure_dict(buffers))


def merge(graph: nnx.GraphDef, weights: Weights) -> Any:
    return nnx.merge(graph, weights.params, weights.buffers)


@dataclasses.dataclass(frozen=True)
class Step:
    """One device's part of one step. With `accumulate`, the batch has a leading axis of that many parts."""

    graph: nnx.GraphDef
    loss: Loss
    optimizer: Optimizer
    accumulate: int = 1

    def __call__(
        self, state: TrainState, batch: Tree, seed_and_step: Array, scalars: Scalars
    ) -> tuple[TrainState, Metrics]:
        seed, step = seed_and_step
        key = jax.random.fold_in(jax.random.fold_in(jax.random.key(seed), step), jax.lax.axis_index(AXIS))
        gradients = self._accumulated_gradients if self.accumulate > 1 else self._gradients
        grads, metrics, buffers = gradients(state.weights, batch, key, scalars)
        if jax.lax.axis_size(AXIS) > 1:  # XLA would copy every gradient even to sum it over one device.
            grads, metrics = jax.lax.psum((grads, metrics), AXIS)
        updates, optimizer_state = self.optimizer(scalars).update(grads, state.optimizer, state.weights.params)
        weights = Weights(optax.apply_updates(state.weights.params, updates), buffers)
        return TrainState(weights, optimizer_state), metrics | {"grad_norm": optax.tree.norm(grads)}

    def _gradients(self, weights: Weights, batch: Tree, key: Array, scalars: Scalars) -> tuple[Tree, Metrics, Tree]:
        """This device's share of the gradients and metrics, and the new buffers."""

        def share_of_loss(params: Tree) -> tuple[Array, tuple[Metrics, Tree]]:
            model = merge(self.graph, weights._replace(params=params))
            value, metrics = self.loss(model, batch, key, scalars)
            return value, ({"loss": value, **metrics}, split(model)[1].buffers)

        grads, (metrics, buffers) = jax.grad(share_of_loss, has_aux=True)(weights.params)
        return grads, metrics, buffers

    def _accumulated_gradients(
        self, weights: Weights, parts: Tree, key: Array, scalars: Scalars
    ) -> tuple[Tree, Metrics, Tree]:
        """The mean over the parts, each weighted by its examples on all devices."""

        def add(carry: tuple[Tree, Tree], part_and_key: tuple[Tree, Array]) -> tuple[Any, Any]:
            total, buffers = carry
            grads, metrics, buffers = self._gradients(weights._replace(buffers=buffers), *part_and_key, scalars)
            count = jax.lax.psum(metrics["examples"], AXIS).astype(jnp.float32)
            return (optax.tree.add_scale(total, count, grads), buffers), (metrics, count)

        start, keys = (optax.tree.zeros_like(weights.params), weights.buffers), jax.random.split(key, self.accumulate)
        (total, buffers), (metrics, counts) = jax.lax.scan(add, start, (parts, keys))
        means = {name: values @ counts / counts.sum() for name, values in metrics.items()}
        return optax.tree.scale(1 / counts.sum(), total), means | {"examples": metrics["examples"].sum()}, buffers
