"""A trained CED model, loaded and ready to predict."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from flax import nnx
from jax.sharding import Mesh
from jaxtyping import Array, Bool, Float

from jaxaffect.data import hugging_face
from jaxaffect.data.examples import Example
from jaxaffect.data.posts import COLUMNS, to_examples
from jaxaffect.data.tables import Row, Table
from jaxaffect.encoders.bert import Bert
from jaxaffect.encoders.pretrained import bert_shape
from jaxaffect.errors import UserError
from jaxaffect.messages import progress
from jaxaffect.storage import PathLike
from jaxaffect.training.checkpoints import Checkpoint
from jaxaffect.training.devices import data_mesh
from jaxaffect.training.prefetch import prefetch
from jaxaffect.training.process import keep_compiled_programs
from jaxaffect.training.step import Weights, compile_forward, split
from jaxaffect.training.workdir import Workdir
from jaxced.batch import Batch
from jaxced.inputs import Batcher, PredictionBatches
from jaxced.objective import Debiased
from jaxced.parts import Parts, open_image_encoder, report_masked, require_images
from jaxced.posts import Post
from jaxced.settings import NONE, Settings


class Outputs(NamedTuple):
    probabilities: Float[np.ndarray, "posts classes"]
    saw_image: Bool[np.ndarray, " posts"]


class Predictor:
    """Runs a network over posts on all devices, and returns its outputs in the posts' order."""

    def __init__(self, graph: nnx.GraphDef, batcher: Batcher, mesh: Mesh) -> None:
        self._batcher, self._devices = batcher, mesh.size
        self._forward = compile_forward(graph, _probabilities, mesh)

    def __call__(self, weights: Weights, posts: Sequence[Post]) -> Outputs:
        batches = PredictionBatches(self._batcher, posts, self._devices)
        order, probabilities, saw_image = [], [], []
        with progress("predict", len(posts), "example", leave=False) as bar:
            for batch, indices in prefetch(batches, 0, len(batches)):
                real = batch.labels.ravel() >= 0
                order += indices
                probabilities.append(np.asarray(self._forward(weights, batch))[real])
                saw_image.append((batch.images.present.ravel() if batch.images else ~real)[real])
                bar.update(len(indices))
        return Outputs(*(np.concatenate(part)[np.argsort(order)] for part in (probabilities, saw_image)))


def _probabilities(debiased: Debiased, batch: Batch) -> Float[Array, "batch classes"]:
    _, logits = debiased.model(batch)
    return jax.nn.softmax(logits)


class Classifier:
    """What `jaxced.load` returns."""

    def __init__(self, parts: Parts, checkpoint: Checkpoint) -> None:
        self.settings, self.classes, self.image_encoder = parts.settings, tuple(parts.classes), parts.image_encoder
        mesh = data_mesh()
        network = nnx.eval_shape(lambda: parts.network(lambda path, dtype: Bert(bert_shape(path), dtype, nnx.Rngs(0))))
        graph, shapes = split(network)
        self._weights = checkpoint.load(shapes, mesh)
        self._parts, self._predictor = parts, Predictor(graph, parts.batcher(), mesh)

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
        column = table.find_columns(COLUMNS).get("image")
        gave_images = column and any(row.cells.get(column) is not None for row in table.rows)
        rows = self.describe(self.probabilities(examples, "The posts" if gave_images else None))
        return rows[0] if one else rows

    def probabilities(self, examples: Sequence[Example], data: object = None) -> Float[np.ndarray, "examples classes"]:
        """If `data` says where the examples came from, a model that uses images minds those that are missing."""
        minds = data is not None and self.image_encoder is not None
        way_out = "This model was trained with images."
        if minds:
            require_images(examples, data, way_out)
        outputs = self._predictor(self._weights, self._parts.posts(examples))
        if minds:
            require_images([e for e, saw in zip(examples, outputs.saw_image, strict=True) if saw], data, way_out)
            report_masked({"Prediction": (int((~outputs.saw_image).sum()), len(examples))})
        return outputs.probabilities

    def describe(self, probabilities: Float[np.ndarray, "examples classes"]) -> list[dict[str, Any]]:
        columns = [f"p_{name}" for name in self.classes]
        return [
            {"prediction": self.classes[best], **dict(zip(columns, row, strict=True))}
            for best, row in zip(probabilities.argmax(axis=1), probabilities.tolist(), strict=True)
        ]


def load(path: PathLike) -> Classifier:
    """The best checkpoint of the run in a work directory."""
    keep_compiled_programs()
    workdir = Workdir(path)
    run = workdir.read_run("jaxced")
    settings = Settings(**run["settings"])
    image_encoder = open_image_encoder(settings.image_encoder)
    if image_encoder and image_encoder.key != run["inputs"]["image encoder"]:
        raise UserError(
            f"{settings.image_encoder}: has changed since the model in {path} was trained on its features. "
            "Restore those files, or train again."
        )
    parts = Parts(settings, run["classes"], None if settings.text_encoder == NONE else workdir.assets, image_encoder)
    with Checkpoint(workdir.best) as checkpoint:
        return Classifier(parts, checkpoint)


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
