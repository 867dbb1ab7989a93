"""A model's encoders, and the network and inputs that follow from them and the settings."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self

from flax import nnx

from jaxaffect.data.examples import KINDS, Example
from jaxaffect.encoders import hub
from jaxaffect.encoders.bert import Bert
from jaxaffect.encoders.features import FrozenImageEncoder
from jaxaffect.encoders.own import find_class
from jaxaffect.encoders.pretrained import bert_shape, load_bert
from jaxaffect.encoders.tokenizer import load_tokenizer
from jaxaffect.errors import UserError
from jaxaffect.messages import say
from jaxaffect.reports.scores import class_numbers
from jaxaffect.training.devices import compute_dtype
from jaxaffect.training.saved import SavedModel
from jaxced.inputs import Batcher
from jaxced.objective import Debiased
from jaxced.posts import Post, tokenise
from jaxced.settings import NONE, Settings

IMAGE_ENCODER = "image_encoder"  # The folder of a model's own copy.


@dataclasses.dataclass(frozen=True)
class Parts:
    settings: Settings
    classes: Sequence[str]
    text_folder: Path | None
    image_encoder: FrozenImageEncoder | None

    @classmethod
    def named(cls, settings: Settings, classes: Sequence[str]) -> Self:
        """With the encoders that the settings name."""
        text, image = (None if n == NONE else hub.locate(n) for n in (settings.text_encoder, settings.image_encoder))
        return cls(settings, classes, text, FrozenImageEncoder(image) if image else None)

    @classmethod
    def of(cls, saved: SavedModel) -> Self:
        """A trained model's. An export holds its frozen image encoder, and so does a run that started from another."""
        settings, encoder = Settings(**saved.run["settings"]), None
        if settings.image_encoder != NONE:
            own = saved.folder / IMAGE_ENCODER
            name = str(own) if saved.is_export or settings.init_from else settings.image_encoder
            encoder = FrozenImageEncoder(hub.locate(name))
            if encoder.key != saved.run["inputs"]["image encoder"]:
                raise UserError(
                    f"{name}: has changed since the model in {saved.folder} was trained on its features. "
                    "Restore those files, or train again."
                )
        return cls(settings, saved.run["classes"], None if settings.text_encoder == NONE else saved.assets, encoder)

    def network(self, pretrained: bool = True) -> Debiased:
        dtype, rngs = compute_dtype(self.settings.precision), nnx.Rngs(self.settings.seed)
        encoder = None
        if folder := self.text_folder:
            encoder = load_bert(folder, dtype) if pretrained else Bert(bert_shape(folder), dtype, nnx.Rngs(0))
        model = find_class("model", self.settings.model)(
            encoder,
            self.image_encoder.shape[1] if self.image_encoder else None,
            len(self.classes),
            heads=self.settings.heads,
            in_place=self.settings.in_place,
            dtype=dtype,
            rngs=rngs,
        )
        return Debiased(model, model.width, rngs)

    def posts(self, examples: Sequence[Example], labelled: bool = False) -> list[Post]:
        posts = self._tokenise(examples) if self._tokenise else [Post()] * len(examples)
        labels = class_numbers(examples, self.classes) if labelled else [0] * len(examples)
        origins = {example.original_id: number for number, example in enumerate(examples)}
        return [
            post._replace(image=e.image, label=label, kind=KINDS.index(e.kind), origin=origins[e.original_id])
            for post, e, label in zip(posts, examples, labels, strict=True)
        ]

    def batcher(self) -> Batcher:
        features, shape = (self.image_encoder.features, self.image_encoder.shape) if self.image_encoder else (None, ())
        return Batcher(self.text_folder is not None, features, shape)

    @functools.cached_property
    def _tokenise(self) -> Callable[[Sequence[Example]], list[Post]] | None:
        if self.text_folder is None:
            return None
        tokenizer, shape = load_tokenizer(self.text_folder), bert_shape(self.text_folder)
        return lambda examples: tokenise(examples, tokenizer, shape, self.settings)


def require_images(examples: Sequence[Example], data: str, way_out: str) -> None:
    if not any(example.image for example in examples):
        raise UserError(
            f"{data}: no readable image was found. Name each post's "
            'file in an "image" column, and put the files beside the data, in images/ there, or in the folder that '
            f"--images names. {way_out}"
        )


def require_captions(examples: Sequence[Example], data: str, way_out: str) -> None:
    if not any(example.caption for example in examples):
        raise UserError(
            f'{data}: has no captions. Add a "caption" column, or make them with `python -m augment --captioner`. '
            + way_out
        )


def report_masked(counts: Mapping[str, tuple[int, int]]) -> None:
    """Says how many examples, of how many, have no image."""
    for name, (masked, total) in counts.items():
        if masked:
            say(f"{name}: the image is missing or unreadable in {masked} of {total} examples, and is masked there.")
