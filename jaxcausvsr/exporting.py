"""`jaxcausvsr export`."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, UInt8

from jaxaffect.data.reading import Columns
from jaxaffect.data.sources import Data
from jaxaffect.reports.scores import calibrated
from jaxaffect.storage import PathLike
from jaxaffect.training.exporting import exported, write_safetensors, write_serving
from jaxaffect.training.saved import SavedModel
from jaxaffect.training.step import merge
from jaxcausvsr.classifier import forward
from jaxcausvsr.inference import evaluate
from jaxcausvsr.inputs import Batch
from jaxcausvsr.model import CausVsr
from jaxcausvsr.parts import Parts

SUMMARY = "CausVSR: the emotion of an image, and the region that evokes it."


def export(
    model: PathLike,
    out: PathLike,
    *,
    data: Data = None,
    split: str | None = None,
    images: PathLike | None = None,
    columns: Columns = None,
    classes: Sequence[str] | None = None,
    safetensors: bool = False,
    serving: bool = False,
) -> dict[str, Any]:
    """Writes the model to a new folder. With `data`, its card also gives the scores on that."""
    saved = SavedModel(model, "jaxcausvsr")
    parts = Parts.of(saved)
    parts = dataclasses.replace(parts, settings=dataclasses.replace(parts.settings, precision="float32"))
    graph, weights = saved.restore(parts.network)
    scores = None if data is None else evaluate(model, data, split, images=images, columns=columns, classes=classes)
    summary = SUMMARY + " It was trained on its data's region maps." * saved.run["trained_on_region_maps"]
    with exported(saved, weights, out, scores, summary) as folder:
        network = merge(graph, jax.device_put(weights))
        if safetensors or serving:  # With its backbone inside, even a frozen one, the network takes pixels.
            network.encoder = nnx.data(network.encoder or parts.backbone.build(parts.assets, jnp.float32))
        if safetensors:
            write_safetensors(weights, folder)
        if safetensors and not parts.backbone.is_own:
            parts.backbone.save(network.encoder, folder / "encoder", parts.settings.image_size)
        if serving:
            _write_serving(parts, network, saved.temperature, folder)
    return {"out": str(out)}


def _write_serving(parts: Parts, network: CausVsr, temperature: float, folder: Path) -> None:
    def one_image(pixels: UInt8[Array, "size size 3"]) -> dict[str, Array]:
        probabilities, maps, *_ = forward(network, Batch(pixels[None], None, None, None, None))
        return {"probabilities": calibrated(probabilities[0], temperature), "map": maps[0]}

    network.eval()
    size = parts.settings.image_size
    write_serving(one_image, {"pixels": jax.ShapeDtypeStruct((size, size, 3), jnp.uint8)}, folder)
