"""Moves weights between safetensors files and Flax modules. A weight that matches nothing is an error."""

import contextlib
import dataclasses
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import jax.numpy as jnp
import numpy as np
import safetensors
import safetensors.numpy
from flax import nnx

from jaxaffect.encoders.hub import WEIGHTS
from jaxaffect.errors import UserError

Module = TypeVar("Module", bound=nnx.Module)

_LEAVES = {"kernel": "weight", "scale": "weight", "embedding": "weight", "bias": "bias"}
_KERNEL_AXES = {2: (1, 0), 4: (2, 3, 1, 0)}  # From PyTorch's order to Flax's.


@dataclasses.dataclass(frozen=True)
class Names:
    """What a file calls each part of a module. "{}" stands for a layer's number."""

    table: Mapping[str, str]
    prefix: str  # What a model with a head puts before each name.
    unused: str  # A pattern for the heads and buffers that an encoder has no use for.

    def theirs(self, path: tuple[Any, ...]) -> str:
        if (exact := ".".join(map(str, path))) in self.table:
            return self.table[exact]
        numbers = [part for part in path if isinstance(part, int)]
        parts = ["{}" if isinstance(part, int) else part for part in path]
        if (whole := ".".join(parts)) in self.table:
            return self.table[whole].format(*numbers)
        return f"{self.table['.'.join(parts[:-1])].format(*numbers)}.{_LEAVES[parts[-1]]}"

    def plain(self, stored: str) -> str:
        name = stored.removeprefix(self.prefix)
        return name.replace("LayerNorm.gamma", "LayerNorm.weight").replace("LayerNorm.beta", "LayerNorm.bias")


def load_weights(build: Callable[[], Module], folder: Path, names: Names) -> Module:
    """The module that `build` makes, filled from the folder without ever holding random weights."""
    graph, state = nnx.split(nnx.eval_shape(build))
    wanted = {names.theirs(path): (path, variable) for path, variable in nnx.to_flat_state(state)}
    with contextlib.ExitStack() as stack:
        try:
            files = [stack.enter_context(safetensors.safe_open(path, "np")) for path in sorted(folder.glob(WEIGHTS))]
        except safetensors.SafetensorError as error:
            raise UserError(f"{folder}: the weights are damaged ({error}). Fetch or save them again.") from error
        stored = {names.plain(key): (file, key) for file in files for key in file.keys()}  # noqa: SIM118
        missing = sorted(wanted.keys() - stored.keys())
        unknown = sorted(name for name in stored.keys() - wanted.keys() if not re.match(names.unused, name))
        if missing or unknown:
            raise UserError(
                f"{folder}: the weights do not match config.json: {_some(missing)} missing, {_some(unknown)} unknown. "
                "Give a model of a supported architecture."
            )
        for name, (path, variable) in wanted.items():
            file, key = stored[name]
            array = file.get_tensor(key)
            array = array.transpose(_KERNEL_AXES.get(array.ndim)) if path[-1] == "kernel" else array
            if array.shape != variable.shape:
                raise UserError(
                    f"{folder}: {key} has the shape {array.shape}, and config.json implies {variable.shape}. "
                    "Use the config that was saved with these weights."
                )
            variable.set_value(jnp.asarray(array, variable.dtype))
    return nnx.merge(graph, state)


def save_weights(module: nnx.Module, folder: Path, names: Names) -> None:
    arrays = {}
    for path, variable in nnx.to_flat_state(nnx.state(module)):
        array = np.asarray(variable[...])
        array = array.transpose(np.argsort(_KERNEL_AXES[array.ndim])) if path[-1] == "kernel" else array
        arrays[names.theirs(path)] = np.ascontiguousarray(array)
    safetensors.numpy.save_file(arrays, folder / "model.safetensors", metadata={"format": "pt"})


def _some(names: list[str]) -> str:
    return f"{len(names)} ({', '.join(names[:3])}{', ...' if len(names) > 3 else ''})" if names else "none"
