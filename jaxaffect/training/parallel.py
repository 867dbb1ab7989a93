"""Maps the step and the forward pass over the `data` axis, and moves arrays to and from the devices.

Every array of a batch has a leading axis with one entry for each of this process's shares.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
import optax
from flax import nnx
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P

from jaxaffect.axis import AXIS
from jaxaffect.training.step import Metrics, Scalars, TrainState, Tree, Weights, merge

_STEP_INPUTS = (P(), P(AXIS), P(), P())
_PROGRAMS_KEPT = 8  # So that the runs of a sweep which differ only in traced values share one.


@functools.lru_cache(_PROGRAMS_KEPT)
def compile_step(step: Callable[..., tuple[TrainState, Metrics]], mesh: Mesh, parallel: str = "jit") -> Any:
    """One device's (state, batch, seed and step, scalars) -> (state, metrics), for all devices.

    The new state reuses the old one's memory.
    """
    if parallel == "jit":

        def train_step(state: TrainState, batch: Tree, *arguments: Any) -> tuple[TrainState, Metrics]:
            return step(state, _own_share(batch), *arguments)

        return jax.jit(_over_devices(train_step, mesh, _STEP_INPUTS, P()), donate_argnums=0)
    axes: dict[str, Any] = {"in_axes": (None, 0, None, None), "out_axes": None}
    mapped = jax.pmap(_exact(step), AXIS, **axes, devices=list(mesh.devices.flat), donate_argnums=0)
    if jax.process_count() == 1:
        return mapped

    def across_hosts(state: TrainState, batch: Tree, *arguments: Any) -> Any:
        """`jax.pmap` takes and gives only its own process's part of each array."""
        local = multihost_utils.global_array_to_host_local_array((state, batch), mesh, _STEP_INPUTS[:2])
        return multihost_utils.host_local_array_to_global_array(mapped(*local, *arguments), mesh, P())

    return across_hosts


@functools.lru_cache(_PROGRAMS_KEPT)
def compile_forward(graph: nnx.GraphDef, forward: Callable[[Any, Tree], Tree], mesh: Mesh) -> Any:
    """(weights, batch) -> `forward`'s outputs and the labels, for all devices' slots and in every process."""

    def predict(weights: Weights, batch: Tree) -> Tree:
        model, own = merge(graph, weights), _own_share(batch)
        model.eval()
        return forward(model, own), own.labels

    return jax.jit(_over_devices(predict, mesh, (P(), P(AXIS)), P(AXIS)), out_shardings=NamedSharding(mesh, P()))


def initial_state(weights: Weights, optimizer: optax.GradientTransformation, mesh: Mesh) -> TrainState:
    """Takes over the arrays of `weights`, which the first step then consumes."""
    weights = replicate(weights, mesh)
    return TrainState(weights, jax.jit(optimizer.init, out_shardings=NamedSharding(mesh, P()))(weights.params))


def replicate(tree: Tree, mesh: Mesh) -> Tree:
    """Every process passes the same values."""
    if jax.process_count() == 1:
        return jax.device_put(tree, NamedSharding(mesh, P()))
    return jax.make_array_from_process_local_data(NamedSharding(mesh, P()), jax.device_get(tree))


def shard(batch: Tree, mesh: Mesh, accumulate: int = 1) -> Tree:
    """Puts this process's shares on its devices."""
    if accumulate > 1:
        batch = jax.tree.map(lambda array: array.reshape(-1, accumulate, *array.shape[1:]), batch)
    return jax.make_array_from_process_local_data(NamedSharding(mesh, P(AXIS)), batch)


def step_arguments(seed: int, step: int, scalars: Scalars) -> tuple[np.ndarray, Scalars]:
    """The step's last two arguments, in types that never vary."""
    return np.array([seed, step], np.uint32), {name: np.float32(value) for name, value in scalars.items()}


def _own_share(batch: Tree) -> Tree:
    return jax.tree.map(lambda array: array[0], batch)


def _over_devices(function: Callable[..., Any], mesh: Mesh, in_specs: Any, out_specs: Any) -> Callable[..., Any]:
    return jax.shard_map(_exact(function), mesh=mesh, in_specs=in_specs, out_specs=out_specs, check_vma=False)


def _exact(function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def exact(*args: Any) -> Any:
        # By default, GPUs and TPUs round the inputs of a float32 product. Products of bfloat16 are not affected.
        with jax.default_matmul_precision("highest"):
            return function(*args)

    return exact
