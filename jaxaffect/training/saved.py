"""A trained model on disk: the best checkpoint of a work directory, or an export."""

import functools
from collections.abc import Callable
from typing import Any

from flax import nnx

from jaxaffect import buckets
from jaxaffect.errors import UserError
from jaxaffect.storage import PathLike, read_versioned
from jaxaffect.training.checkpoints import Checkpoint, load_tree
from jaxaffect.training.prediction import CALIBRATION
from jaxaffect.training.step import Weights, split
from jaxaffect.training.workdir import Workdir

EXPORT_VERSION = 1
EXPORT_FILE, WEIGHTS_FOLDER = "export.json", "weights"
_DESCRIBED = ("method", "settings", "classes", "inputs", "scores")


class SavedModel:
    def __init__(self, path: PathLike, method: str) -> None:
        self._workdir = workdir = Workdir(buckets.local(path))
        self.folder, self.assets = workdir.path, workdir.assets
        self.is_export = (self.folder / EXPORT_FILE).is_file()
        if self.is_export:
            self.run = read_versioned(self.folder / EXPORT_FILE, EXPORT_VERSION, _DESCRIBED)
        else:
            self.run = workdir.read_run(str(path))
        if (found := self.run["method"]) != method:
            raise UserError(f"{path}: holds a {found} model. Use the {found} command.")

    @property
    def temperature(self) -> float:
        """What calibrates the model's probabilities on its validation data."""
        return self.scores["validation"].get(CALIBRATION, 1.0)

    @functools.cached_property
    def scores(self) -> dict[str, dict[str, Any]]:
        """By split."""
        if self.is_export:
            return self.run["scores"]
        with Checkpoint(self._workdir.best) as best:
            return {"validation": {name: value for name, value in best.facts.items() if name != "best_step"}}

    def restore(self, build: Callable[[], nnx.Module]) -> tuple[nnx.GraphDef, Weights]:
        """The model that `build` makes, and the stored weights as NumPy arrays."""
        graph, shapes = split(nnx.eval_shape(build))
        if self.is_export:
            return graph, Weights(**load_tree(self.folder / WEIGHTS_FOLDER, shapes._asdict()))
        with Checkpoint(self._workdir.best) as best:
            return graph, best.load(shapes)
