"""Every key that a CED config can set. The defaults are the paper's values."""

import dataclasses
from typing import Annotated, Literal

from jaxaffect.data.examples import KINDS
from jaxaffect.errors import UserError, suggest
from jaxaffect.ranges import COUNT, NOT_NEGATIVE, POSITIVE, SHARE
from jaxaffect.training.settings import TrainerSettings

NONE = "none"
ARCHITECTURE = ("model", "text_encoder", "image_encoder", "target", "captions", "heads")  # They shape the network.
CED, PAIR_MODEL = "jaxced.model:Ced", "jaxced.pair_model:PairModel"


@dataclasses.dataclass(frozen=True)
class Settings(TrainerSettings):
    model: str = CED
    text_encoder: str = "vinai/bertweet-base"
    image_encoder: str = "google/vit-base-patch16-224-in21k"
    target: Literal["apart", "in_place", "paired"] = "apart"
    captions: bool = False  # Adds the image's caption to the second sentence.
    heads: Annotated[int, COUNT] = 12

    contrast_weight: Annotated[float, NOT_NEGATIVE] = 0.8  # λ in eq. 12.
    contrast_form: Literal["printed", "bounded"] = "printed"
    adaptive: bool = True  # False sets w = 1 in eq. 3.
    temperature: Annotated[float, POSITIVE] = 0.07

    warmup: Annotated[float, SHARE] = 0.1
    max_grad_norm: Annotated[float, POSITIVE] = 1.0
    kinds: str = "all"  # "all" takes what the data has. Kinds that are named must be there.
    keep_together: Literal["none", "sentence", "original"] = "original"  # Which examples always share a step.

    def __post_init__(self) -> None:
        if self.text_encoder == self.image_encoder == NONE:
            raise UserError("config: text_encoder and image_encoder are both none. Name at least one.")
        if not (self.text_encoder and self.image_encoder):
            raise UserError('config: an encoder is empty. Give a name, a folder or "none".')
        if self.captions and (self.target != "paired" or self.text_encoder == NONE):
            raise UserError("config: captions go in a second sentence. Name a text_encoder, and set target=paired.")
        if self.model == PAIR_MODEL and (self.target, self.image_encoder) != ("paired", NONE):
            raise UserError("config: PairModel reads only a pair of sentences. Set target=paired, image_encoder=none.")
        for kind in self.named_kinds:
            if kind not in KINDS:
                raise UserError(f'config: kinds cannot hold "{kind}". {suggest(kind, KINDS)}')

    @property
    def named_kinds(self) -> tuple[str, ...]:
        return () if self.kinds == "all" else tuple(kind.strip() for kind in self.kinds.split(","))
