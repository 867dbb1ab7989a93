"""A trained CausVSR model, loaded and ready to predict."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
from jaxtyping import Array, Bool, Float
from PIL import Image

from jaxaffect.data import hugging_face
from jaxaffect.data.examples import Example
from jaxaffect.data.image_sets import to_examples
from jaxaffect.data.pictures import UnreadableImageError
from jaxaffect.data.tables import Row, Table
from jaxaffect.data.views import WHOLE
from jaxaffect.errors import UserError
from jaxaffect.reports.heat_maps import overlay
from jaxaffect.reports.scores import calibrated, prediction_rows
from jaxaffect.storage import PathLike
from jaxaffect.training.devices import configure, data_mesh, shares_of
from jaxaffect.training.parallel import replicate
from jaxaffect.training.prediction import Predictor
from jaxaffect.training.process import keep_compiled_programs
from jaxaffect.training.saved import SavedModel
from jaxcausvsr.inputs import Batch, PredictionBatches
from jaxcausvsr.losses import to_unit_range
from jaxcausvsr.model import CausVsr, of_class
from jaxcausvsr.parts import Parts


class Predictions(NamedTuple):
    probabilities: Float[Array, "images classes"]
    maps: Float[Array, "images h w"]  # From 0 to 1, over the whole image.
    cam: Float[Array, "images down across"]  # The final classifier's activation map for the predicted class.
    readable: Bool[Array, " images"]


def forward(model: CausVsr, batch: Batch) -> Predictions:
    """The map is S, or for plain CAM the predicted class's activation map."""
    logits, activations, perceived = model(batch.inputs)
    if perceived and not model.trains_classifier:
        logits = perceived.scores
    cam = to_unit_range(of_class(activations, logits.argmax(axis=-1)))
    maps = to_unit_range(perceived.sentiment_map) if perceived else cam
    return Predictions(jax.nn.softmax(logits), maps, cam, batch.readable)


class Classifier:
    """What `jaxcausvsr.load` returns."""

    def __init__(self, saved: SavedModel) -> None:
        self.saved, self.parts, self._mesh = saved, Parts.of(saved), data_mesh()
        self.settings, self.classes = self.parts.settings, tuple(self.parts.classes)
        graph, weights = saved.restore(lambda: configure(self.parts.network(), self.settings))
        self._weights = replicate(weights, self._mesh)
        self._predictor, self._temperature = Predictor(graph, forward, self._mesh), saved.temperature

    def predict(self, image: Any, *, maps: bool = False) -> Any:
        """The `prediction` and a `p_<class>` for each class: a dict for one image, or a list of them for many.

        An image is a path, bytes or a PIL image. Many are a list of those, or a Hugging Face `Dataset`; one among them
        that cannot be read gets an `error` instead. `maps` adds the `map`, as an array, and its `overlay` on the image.
        """
        one = isinstance(image, str | os.PathLike | bytes | Image.Image | Mapping)
        table = _to_table([image] if one else image)
        if not table.rows:
            return []
        examples = to_examples(table, "image")
        predictions = self.outputs(examples)
        rows = self.describe(examples, predictions)
        if one and rows[0].get("error"):
            raise UserError(f"{examples[0].image_name or 'The image'}: {rows[0]['error']}. Give a readable image.")
        for row, example, heat in zip(rows, examples, predictions.maps, strict=True):
            if maps and example.image and row["prediction"] is not None:
                row |= {"map": heat, "overlay": overlay(example.image.decode(), heat)}
        return rows[0] if one else rows

    def outputs(self, examples: Sequence[Example]) -> Any:
        """`Predictions`, as NumPy arrays."""
        batches = PredictionBatches(self.parts.batcher(), examples, shares_of(self._mesh))
        outputs = self._predictor(self._weights, batches)
        return outputs._replace(probabilities=calibrated(outputs.probabilities, self._temperature))

    def keep_features(self, examples: Sequence[Example]) -> None:
        """Caches a frozen backbone's features, for examples that will be seen again."""
        if self.parts.frozen:
            self.parts.frozen.store((example.image, WHOLE) for example in examples)

    def describe(self, examples: Sequence[Example], predictions: Any) -> list[dict[str, Any]]:
        rows = prediction_rows(predictions.probabilities, self.classes)
        return [
            row if readable else dict.fromkeys(row) | {"error": _why_unreadable(example)}
            for row, example, readable in zip(rows, examples, predictions.readable, strict=True)
        ]


def load(path: PathLike) -> Classifier:
    """An export, or the best checkpoint of the run in a work directory."""
    keep_compiled_programs()
    return Classifier(SavedModel(path, "jaxcausvsr"))


def _why_unreadable(example: Example) -> str:
    try:
        if example.image:
            example.image.decode()
    except UnreadableImageError as error:
        return str(error)
    return "the file is missing or cannot be read"


def _to_table(images: Any) -> Table:
    if hasattr(images, "features"):
        return hugging_face.to_table(images, "the data set")
    rows = (dict(image) if isinstance(image, Mapping) else {"image": image} for image in images)
    return Table("predict", Path.cwd(), [Row(f"image {number}", row) for number, row in enumerate(rows, 1)])
