"""Orbax checkpoints. They hold plain arrays, which any number of devices can take up."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np
from orbax.checkpoint import v1 as ocp

from jaxaffect.errors import UserError
from jaxaffect.training.step import Tree


class Checkpoint:
    """Holds one tree and a few facts about it. A save replaces the one before it only once it is complete."""

    def __init__(self, folder: Path, writable: bool = False) -> None:
        self._folder = folder
        with _reading(folder):
            self._orbax = ocp.training.Checkpointer(
                folder.absolute(),
                context=_context(),
                preservation_policy=ocp.training.preservation_policies.LatestN(1),
                cleanup_tmp_directories=writable,
            )
            self.step: int = self._orbax.latest.step if self._orbax.latest else 0  # 0 before the first save.
            self.facts: Any = self._orbax.checkpointables_metadata().custom_metadata if self.step else None
            if self.step and not self.facts:
                raise ValueError("its metadata is missing")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with _writing(self._folder):
            self._orbax.close()

    def save(self, step: int, tree: Tree, facts: dict[str, Any]) -> None:
        """Writes NumPy arrays in the background. They must not change until that has ended."""
        with _writing(self._folder):
            self._orbax.save_async(step, tree, force=True, custom_metadata=facts)
        self.step, self.facts = step, facts

    def wait(self) -> None:
        with _writing(self._folder):
            self._orbax.wait()

    def load(self, like: Tree) -> Tree:
        """The tree as NumPy arrays, with the structure of `like`."""
        with _reading(self._folder):
            return self._orbax.load(self.step, _blank(like))


def save_tree(folder: Path, tree: Tree) -> None:
    with _writing(folder):
        ocp.save(folder.absolute(), jax.device_get(tree))
    forget_place(folder)


def forget_place(folder: Path) -> None:
    """Orbax notes the absolute path in its markers, which a shared model should not give away."""
    for marker in folder.rglob("commit_success.txt"):
        marker.write_text("Complete.\n")


def load_tree(folder: Path, like: Tree) -> Tree:
    with _reading(folder):
        return ocp.load(folder.absolute(), _blank(like))


def _blank(like: Tree) -> Tree:
    return jax.tree.map(lambda leaf: np.broadcast_to(np.zeros((), leaf.dtype), leaf.shape), like)


def _context() -> ocp.Context:
    context = ocp.Context()
    context.memory.deepcopy_host_arrays = False
    # Weights hardly compress, and trying would hold them in memory once more and take three times as long.
    context.array.saving.use_compression = False
    if jax.process_count() > 1:  # The run's other processes neither read nor write, so Orbax must not wait for them.
        context.multiprocessing.primary_host = jax.process_index()
        context.multiprocessing.active_processes = {jax.process_index()}
        context.multiprocessing.barrier_sync_key_prefix = f"process{jax.process_index()}"
    return context


@contextlib.contextmanager
def _reading(folder: Path) -> Iterator[None]:
    try:
        yield
    except (PermissionError, MemoryError):
        raise
    except Exception as error:  # TensorStore's errors come wrapped in a plain Exception.
        raise UserError(f"{folder}: the checkpoint is damaged ({_cause(error)}). Restore it from a copy.") from error


@contextlib.contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise UserError(
            f"{folder}: the checkpoint could not be written ({_cause(error)}). Free some space on that disk, and run "
            "the same command again. Earlier checkpoints are whole."
        ) from error


def _cause(error: Exception) -> str:
    full = "No space left on device"
    return full if full in str(error) else str(error).partition("\n")[0][:200]
