"""A model's encoders, and the network and inputs that follow from them and the settings."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from flax import nnx
from jax.typing import DTypeLike

from jaxaffect.data.examples import Example
from jaxaffect.encoders import hub
from jaxaffect.encoders.bert import Bert
from jaxaffect.encoders.features import FrozenImageEncoder
from jaxaffect.encoders.pretrained import bert_shape
from jaxaffect.encoders.tokenizer import load_tokenizer
from jaxaffect.errors import UserError
from jaxaffect.messages import say
from jaxaffect.training.devices import compute_dtype
from jaxced.inputs import Inputs
from jaxced.model import Ced
from jaxced.objective import Debiased
from jaxced.settings import NONE, Settings


@dataclasses.dataclass(frozen=True)
class Parts:
    settings: Settings
    classes: Sequence[str]
    text_folder: Path | None
    image_encoder: FrozenImageEncoder | None

    def network(self, text_encoder: Callable[[Path, DTypeLike], Bert]) -> Debiased:
        dtype, rngs = compute_dtype(self.settings.precision), nnx.Rngs(self.settings.seed)
        model = Ced(
            self.text_folder and text_encoder(self.text_folder, dtype),
            self.image_encoder and self.image_encoder.shape[1],
            len(self.classes),
            heads=self.settings.heads,
            in_place=self.settings.target == "in_place",
            dtype=dtype,
            rngs=rngs,
        )
        return Debiased(model, model.width, rngs)

    def inputs(self) -> Inputs:
        return Inputs(
            in_place=self.settings.target == "in_place",
            tokenizer=self.text_folder and load_tokenizer(self.text_folder),
            max_tokens=bert_shape(self.text_folder).max_tokens if self.text_folder else 0,
            features=self.image_encoder and self.image_encoder.features,
            feature_shape=self.image_encoder.shape if self.image_encoder else (),
        )


def open_image_encoder(name: str) -> FrozenImageEncoder | None:
    return None if name == NONE else FrozenImageEncoder(hub.locate(name))


def require_images(examples: Sequence[Example], data: object, way_out: str) -> None:
    if not any(example.image for example in examples):
        raise UserError(
            f"{data if isinstance(data, str | Path) else 'The data'}: no readable image was found. Name each post's "
            'file in an "image" column, and put the files beside the data, in images/ there, or in the folder that '
            f"--images names. {way_out}"
        )


def report_masked(counts: Mapping[str, tuple[int, int]]) -> None:
    """Says how many examples, of how many, have no image."""
    for name, (masked, total) in counts.items():
        if masked:
            say(f"{name}: the image is missing or unreadable in {masked} of {total} examples, and is masked there.")
