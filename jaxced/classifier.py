"""A trained CED model, loaded and ready to predict."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jaxaffect.data import hugging_face
from jaxaffect.data.examples import Example
from jaxaffect.data.posts import COLUMNS, to_examples
from jaxaffect.data.tables import Row, Table
from jaxaffect.encoders.dropout import NO_DROPOUT
from jaxaffect.errors import UserError
from jaxaffect.reports.scores import calibrated, prediction_rows
from jaxaffect.storage import PathLike
from jaxaffect.training.devices import configure, data_mesh, shares_of
from jaxaffect.training.parallel import replicate
from jaxaffect.training.prediction import Predictor
from jaxaffect.training.process import keep_compiled_programs
from jaxaffect.training.saved import SavedModel
from jaxced.batch import Batch
from jaxced.inputs import PredictionBatches
from jaxced.objective import Debiased
from jaxced.parts import Parts, report_masked, require_captions, require_images


class Outputs(NamedTuple):
    probabilities: Float[Array, "posts classes"]
    saw_image: Bool[Array, " posts"]


def forward(debiased: Debiased, batch: Batch) -> Outputs:
    _, logits = debiased.model(batch, NO_DROPOUT)
    return Outputs(jax.nn.softmax(logits), batch.images.present if batch.images else jnp.zeros(len(logits), bool))


def _attention(debiased: Any, batch: Batch) -> Any:
    return debiased.model.attention(batch)


class Classifier:
    """What `jaxced.load` returns."""

    def __init__(self, saved: SavedModel) -> None:
        self.saved, self.parts = saved, Parts.of(saved)
        self.settings, self.classes = self.parts.settings, tuple(self.parts.classes)
        self.image_encoder, self._mesh = self.parts.image_encoder, data_mesh()
        graph, weights = saved.restore(lambda: configure(self.parts.network(pretrained=False), self.settings))
        self._weights, self._graph = replicate(weights, self._mesh), graph
        self._predictor, self._temperature = Predictor(graph, forward, self._mesh), saved.temperature

    def predict(self, text: Any, target: Any = None, image: Any = None, *, images: PathLike | None = None) -> Any:
        """The `prediction` and a `p_<class>` for each class: a dict for one post, or a list of them for many.

        One post is a string or a dict. Many are a list of either, or a Hugging Face `Dataset`. `target` and `image`
        go with strings, as one value for all or a list of one each. An image is a path, bytes or a PIL image; `images`
        is the folder that paths start from. With no image given, the image is masked.
        """
        one = isinstance(text, str | Mapping)
        table = _to_table([text] if one else text, target, image)
        if not table.rows:
            return []
        examples = to_examples(table, "post", images)
        column = table.find_columns(COLUMNS, needed="text").get("image")
        gave_images = column and any(row.cells.get(column) is not None for row in table.rows)
        rows = prediction_rows(self.probabilities(examples, "The posts" if gave_images else None), self.classes)
        return rows[0] if one else rows

    def probabilities(
        self, examples: Sequence[Example], data: str | None = None
    ) -> Float[np.ndarray, "examples classes"]:
        """If `data` says where the examples came from, a model that uses images minds those that are missing."""
        if data and self.settings.captions:
            require_captions(examples, data, "This model was trained with them.")
        data = data if self.image_encoder else None
        way_out = "This model was trained with images."
        if data:
            require_images(examples, data, way_out)
        outputs = self._predictor(self._weights, self._batches(examples))
        if data:
            require_images([e for e, saw in zip(examples, outputs.saw_image, strict=True) if saw], data, way_out)
            report_masked({"Prediction": (int((~outputs.saw_image).sum()), len(examples))})
        return calibrated(outputs.probabilities, self._temperature)

    def attention(self, examples: Sequence[Example]) -> Any:
        """What the model's own `attention` gives, for examples that fit one batch."""
        return Predictor(self._graph, _attention, self._mesh)(self._weights, self._batches(examples))

    def keep_features(self, examples: Sequence[Example]) -> None:
        """Caches the images' features, for examples that will be seen again."""
        if self.image_encoder:
            self.image_encoder.store(example.image for example in examples if example.image)

    def _batches(self, examples: Sequence[Example]) -> PredictionBatches:
        return PredictionBatches(self.parts.batcher(), self.parts.posts(examples), shares_of(self._mesh))


def load(path: PathLike) -> Classifier:
    """An export, or the best checkpoint of the run in a work directory."""
    keep_compiled_programs()
    return Classifier(SavedModel(path, "jaxced"))


def _to_table(posts: Any, target: Any, image: Any) -> Table:
    if hasattr(posts, "features"):
        if target is not None or image is not None:
            raise UserError("predict: a Dataset brings its own targets and images. Give them as its columns.")
        return hugging_face.to_table(posts, "the data set")
    rows = [dict(post) if isinstance(post, Mapping) else {"text": post} for post in posts]
    for name, given in (("target", target), ("image", image)):
        values = (
            list(given) if hasattr(given, "__iter__") and not isinstance(given, str | bytes) else [given] * len(rows)
        )
        if len(values) != len(rows):
            raise UserError(f"predict: {len(rows)} texts came with {len(values)} {name}s. Give one for each.")
        if given is not None:
            rows = [row | {name: value} for row, value in zip(rows, values, strict=True)]
    return Table("predict", Path.cwd(), [Row(f"post {number}", row) for number, row in enumerate(rows, 1)])
