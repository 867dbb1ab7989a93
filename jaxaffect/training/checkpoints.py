"""A run's two Orbax checkpoints: the latest, to resume from, and the best on validation, to use."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import jax
from flax import nnx
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from orbax.checkpoint import v1 as ocp

from jaxaffect.errors import UserError
from jaxaffect.training.step import Tree, Weights, split


class Checkpoint:
    """Holds one tree and a few facts about it. A save replaces the one before it only once it is complete."""

    def __init__(self, folder: Path, writable: bool = False) -> None:
        self._folder = folder
        self._orbax = ocp.training.Checkpointer(
            folder.absolute(),
            preservation_policy=ocp.training.preservation_policies.LatestN(1),
            cleanup_tmp_directories=writable,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._orbax.close()

    @property
    def step(self) -> int:
        """The steps taken before the save, or 0 if there has been none."""
        return self._orbax.latest.step if self._orbax.latest else 0

    def facts(self) -> Any:
        return self._orbax.checkpointables_metadata().custom_metadata if self.step else None

    def save(self, step: int, tree: Tree, facts: dict[str, Any]) -> None:
        self._orbax.save(step, tree, force=True, overwrite=step == self.step, custom_metadata=facts)

    def load(self, like: Tree, mesh: Mesh) -> Tree:
        """The tree, with the structure of `like`, on every device of `mesh`, wherever it was saved."""
        everywhere = NamedSharding(mesh, PartitionSpec())
        abstract = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=everywhere), like)
        try:
            return self._orbax.load(self.step, abstract)
        except Exception as error:  # TensorStore's errors come wrapped in a plain Exception.
            cause = str(error).splitlines()[0][:200]
            raise UserError(
                f"{self._folder}: the checkpoint is damaged ({cause}). Restore it, or train again."
            ) from error


def restore(build: Callable[[], nnx.Module], folder: Path, mesh: Mesh) -> tuple[nnx.GraphDef, Weights]:
    """The model that `build` makes, with the weights of the checkpoint in `folder`."""
    graph, shapes = split(nnx.eval_shape(build))
    with Checkpoint(folder) as checkpoint:
        return graph, checkpoint.load(shapes, mesh)
