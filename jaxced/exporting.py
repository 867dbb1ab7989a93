"""`jaxced export`."""

import dataclasses
import functools
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from jaxaffect.data.packing import Packed
from jaxaffect.data.reading import Columns
from jaxaffect.data.sources import Data
from jaxaffect.encoders.hub import copy_image_encoder
from jaxaffect.encoders.pretrained import bert_names, load_vit
from jaxaffect.encoders.weights import save_weights
from jaxaffect.reports.scores import calibrated
from jaxaffect.storage import PathLike
from jaxaffect.training.exporting import exported, write_safetensors, write_serving
from jaxaffect.training.saved import SavedModel
from jaxaffect.training.step import merge
from jaxced.batch import Batch, Images, Text, Tokens
from jaxced.classifier import forward
from jaxced.inference import evaluate
from jaxced.parts import IMAGE_ENCODER, Parts

SUMMARY = "CED: the sentiment towards a target in a post and its image."
SERVED_TOKENS, SERVED_TARGET_TOKENS = 128, 32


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
    saved = SavedModel(model, "jaxced")
    parts = Parts.of(saved)
    parts = dataclasses.replace(parts, settings=dataclasses.replace(parts.settings, precision="float32"))
    graph, weights = saved.restore(functools.partial(parts.network, pretrained=False))
    scores = None if data is None else evaluate(model, data, split, images=images, columns=columns, classes=classes)
    with exported(saved, weights, out, scores, SUMMARY) as folder:
        network = merge(graph, jax.device_put(weights))
        if parts.image_encoder:
            copy_image_encoder(parts.image_encoder.folder, folder / IMAGE_ENCODER)
        if safetensors:
            write_safetensors(weights, folder)
        if safetensors and parts.text_folder:
            encoder = shutil.copytree(parts.text_folder, folder / "encoder")
            save_weights(network.model.encoder, encoder, bert_names(encoder))
        if serving:
            _write_serving(parts, network, saved.temperature, folder)
    return {"out": str(out)}


def _write_serving(parts: Parts, network: Any, temperature: float, folder: Path) -> None:
    inputs: dict[str, jax.ShapeDtypeStruct] = {}
    frozen = parts.image_encoder
    longest_target = SERVED_TOKENS if parts.settings.target == "paired" else SERVED_TARGET_TOKENS
    if parts.text_folder:
        length = min(SERVED_TOKENS, network.model.encoder.shape.max_tokens)
        inputs |= dict.fromkeys(("tokens", "segments"), jax.ShapeDtypeStruct((length,), jnp.int32))
        inputs["is_target"] = jax.ShapeDtypeStruct((length,), bool)
    if frozen:
        vit = load_vit(frozen.folder)
        inputs["pixels"] = jax.ShapeDtypeStruct((*frozen.preprocessing.crop[::-1], 3), jnp.uint8)
        inputs["has_image"] = jax.ShapeDtypeStruct((), bool)

    def one_post(pixels: Any = None, has_image: Any = None, **text: Array) -> dict[str, Array]:
        images = Images(vit(frozen.preprocessing.colours.normalise(pixels[None])), has_image[None]) if frozen else None
        batch = Batch(_text(longest_target, **text) if text else None, images, jnp.zeros(1, jnp.int32))
        return {"probabilities": calibrated(forward(network, batch).probabilities[0], temperature)}

    write_serving(one_post, inputs, folder)


def _text(
    longest_target: int,
    tokens: Int[Array, " length"],
    segments: Int[Array, " length"],
    is_target: Bool[Array, " length"],
) -> Text:
    """One post in one row: its sentence is segment 1, and a target that is encoded apart is segment 2."""
    places = jnp.arange(len(tokens))
    positions = places - (segments[:, None] == segments).argmax(axis=1)
    count = jnp.arange(longest_target)
    target = Tokens((is_target.argmax() + count).clip(max=len(tokens) - 1), count < is_target.sum().clip(1))
    text = Text(Packed(tokens, positions, segments), Tokens(places, segments == 1), target)
    return jax.tree.map(lambda array: array[None], text)
