"""Writes a model as one folder that needs nothing beside it."""

import contextlib
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
import safetensors.numpy
from flax import traverse_util

from jaxaffect import buckets
from jaxaffect.errors import UserError
from jaxaffect.reports.model_card import model_card
from jaxaffect.reports.scores import SCORES
from jaxaffect.storage import PathLike, atomic, write_json
from jaxaffect.training.checkpoints import save_tree
from jaxaffect.training.saved import EXPORT_FILE, EXPORT_VERSION, WEIGHTS_FOLDER, SavedModel
from jaxaffect.training.step import Weights

SERVING_FILE = "serving.jaxexport"
_MAY_BE_PATHS = ("text_encoder", "image_encoder", "backbone", "init_from")


@contextlib.contextmanager
def exported(
    saved: SavedModel, weights: Weights, out: PathLike, evaluation: Mapping[str, Any] | None, summary: str
) -> Iterator[Path]:
    """Yields the folder for what the method adds. It takes the name `out` only once it is complete."""
    with buckets.written(out) as path:
        if path.exists() and (path.is_file() or any(path.iterdir())):
            raise UserError(f"{out}: already holds something. Choose another --out, or delete this one.")
        scores = saved.scores
        if evaluation:
            split, measured = evaluation["split"], {name: evaluation[name] for name in (*SCORES, "examples")}
            scores = scores | {split: scores.get(split, {}) | measured}
        settings = {key: _without_folders(key, value) for key, value in saved.run["settings"].items()}
        description = saved.run | {"format_version": EXPORT_VERSION, "settings": settings, "scores": scores}
        with atomic(path.absolute()) as folder:
            write_json(folder / EXPORT_FILE, description)
            save_tree(folder / WEIGHTS_FOLDER, weights._asdict())
            if saved.assets.exists():
                shutil.copytree(saved.assets, folder / saved.assets.name)
            yield folder
            (folder / "README.md").write_text(model_card(description, summary), encoding="utf-8")


def write_safetensors(weights: Weights, folder: Path) -> None:
    """The whole model, under its own names and in Flax's order of axes."""
    flat = {**traverse_util.flatten_dict(weights.params), **traverse_util.flatten_dict(weights.buffers)}
    arrays = {".".join(map(str, path)): np.ascontiguousarray(array) for path, array in flat.items()}
    safetensors.numpy.save_file(arrays, folder / "weights.safetensors")


def write_serving(one_example: Callable[..., Any], inputs: Mapping[str, jax.ShapeDtypeStruct], folder: Path) -> None:
    """A program with the weights inside, for any batch size, on CPUs, NVIDIA GPUs and TPUs."""

    def serve(batch: dict[str, jax.Array]) -> Any:
        with jax.default_matmul_precision("highest"):
            return jax.vmap(lambda example: one_example(**example))(batch)

    (size,) = jax.export.symbolic_shape("batch")
    shapes = {name: jax.ShapeDtypeStruct((size, *one.shape), one.dtype) for name, one in inputs.items()}
    program = jax.export.export(jax.jit(serve), platforms=("cpu", "cuda", "tpu"))(shapes)
    (folder / SERVING_FILE).write_bytes(program.serialize())


def _without_folders(key: str, value: Any) -> Any:
    """An export is made to be shared, so it does not say where things lay."""
    return Path(value).name if key in _MAY_BE_PATHS and (value.startswith("/") or buckets.in_bucket(value)) else value
