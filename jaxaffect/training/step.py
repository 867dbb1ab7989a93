"""The training step and the forward pass: written for one device, and mapped over the `data` axis.

Every array of a batch has a leading axis with one entry for each device.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
from flax import nnx
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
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


def train_step(
    graph: nnx.GraphDef,
    loss: Loss,
    optimizer: Optimizer,
    state: TrainState,
    batch: Tree,
    seed_and_step: Array,
    scalars: Scalars,
) -> tuple[TrainState, Metrics]:
    """One device's part of one step."""
    seed, step = seed_and_step
    key = jax.random.fold_in(jax.random.fold_in(jax.random.key(seed), step), jax.lax.axis_index(AXIS))

    def share_of_loss(params: Tree) -> tuple[Array, tuple[Metrics, Tree]]:
        model = merge(graph, state.weights._replace(params=params))
        value, metrics = loss(model, batch, key, scalars)
        return value, ({"loss": value, **metrics}, split(model)[1].buffers)

    grads, (metrics, buffers) = jax.grad(share_of_loss, has_aux=True)(state.weights.params)
    if jax.lax.axis_size(AXIS) > 1:  # XLA would copy every gradient even to sum it over one device.
        grads, metrics = jax.lax.psum((grads, metrics), AXIS)
    updates, optimizer_state = optimizer(scalars).update(grads, state.optimizer, state.weights.params)
    weights = Weights(optax.apply_updates(state.weights.params, updates), buffers)
    return TrainState(weights, optimizer_state), metrics | {"grad_norm": optax.tree.norm(grads)}


def initial_state(weights: Weights, optimizer: optax.GradientTransformation, mesh: Mesh) -> TrainState:
    """Takes over the arrays of `weights`, which the first step then consumes."""
    weights = replicate(weights, mesh)
    return TrainState(weights, jax.jit(optimizer.init, out_shardings=NamedSharding(mesh, P()))(weights.params))


def compile_step(graph: nnx.GraphDef, loss: Loss, optimizer: Optimizer, mesh: Mesh) -> Any:
    """(state, batch, seed and step, scalars) -> (state, metrics). The new state reuses the old one's memory."""

    def step(state: TrainState, batch: Tree, seed_and_step: Array, scalars: Scalars) -> tuple[TrainState, Metrics]:
        return train_step(graph, loss, optimizer, state, _own_share(batch), seed_and_step, scalars)

    return jax.jit(_over_devices(step, mesh, (P(), P(AXIS), P(), P()), P()), donate_argnums=0)


def compile_forward(graph: nnx.GraphDef, forward: Callable[[Any, Tree], Tree], mesh: Mesh) -> Any:
    """(weights, batch) -> `forward`'s outputs, with the devices' examples one after another."""

    def apply(weights: Weights, batch: Tree) -> Tree:
        model = merge(graph, weights)
        model.eval()
        return forward(model, _own_share(batch))

    return jax.jit(_over_devices(apply, mesh, (P(), P(AXIS)), P(AXIS)))


def replicate(tree: Tree, mesh: Mesh) -> Tree:
    return jax.device_put(tree, NamedSharding(mesh, P()))


def shard(batch: Tree, mesh: Mesh) -> Tree:
    return jax.device_put(batch, NamedSharding(mesh, P(AXIS)))


def step_arguments(seed: int, step: int, scalars: Scalars) -> tuple[np.ndarray, Scalars]:
    """The step's last two arguments, in types that never vary."""
    return np.array([seed, step], np.uint32), {name: np.float32(value) for name, value in scalars.items()}


def _own_share(batch: Tree) -> Tree:
    return jax.tree.map(lambda array: array[0], batch)


def _over_devices(function: Callable[..., Any], mesh: Mesh, in_specs: Any, out_specs: Any) -> Callable[..., Any]:
    @functools.wraps(function)
    def exact(*args: Any) -> Any:
        # By default, GPUs and TPUs round the inputs of a float32 product. Products of bfloat16 are not affected.
        with jax.default_matmul_precision("highest"):
            return function(*args)

    return jax.shard_map(exact, mesh=mesh, in_specs=in_specs, out_specs=out_specs, check_vma=False)
