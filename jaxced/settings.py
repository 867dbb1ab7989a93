"""Every key that a CED config can set. The defaults are the paper's values."""

import dataclasses
from typing import Annotated, Literal

from jaxaffect.data.examples import KINDS
from jaxaffect.errors import UserError, suggest
from jaxaffect.ranges import COUNT, NOT_NEGATIVE, POSITIVE, SHARE, UP_TO_ONE
from jaxaffect.training.settings import TrainerSettings

NONE = "none"
ARCHITECTURE = ("model", "text_encoder", "image_encoder", "target", "captions", "heads")  # They shape the network.
CED, PAIR_MODEL = "jaxced.model:Ced", "jaxced.pair_model:PairModel"


@dataclasses.dataclass(frozen=True)
class Settings(TrainerSettings):
    model: str = CED
    text_encoder: str = "vinai/bertweet-base"
    image_encoder: str = "google/vit-base-patch16-224-in21k"
    target: Literal["apart", "in_place", "marked", "paired"] = "apart"
    captions: bool = False  # Adds the image's caption, in a second sentence.
    heads: Annotated[int, COUNT] = 12

    contrast_weight: Annotated[float, NOT_NEGATIVE] = 0.8  # λ in eq. 12.
    contrast_form: Literal["printed", "bounded"] = "printed"
    adaptive: bool = True  # False sets w = 1 in eq. 3.
    temperature: Annotated[float, POSITIVE] = 0.07

    warmup: Annotated[float, SHARE] = 0.1
    max_grad_norm: Annotated[float, POSITIVE] = 1.0
    kinds: str = "all"  # "all" takes what the data has. Kinds that are named must be there.
    keep_together: Literal["none", "sentence", "original"] = "original"  # Which examples always share a step.

    counterfactual_share: Annotated[float, UP_TO_ONE] = 1.0  # Of the originals, those whose counterfactuals are used.
    counterfactual_weight: Annotated[float, NOT_NEGATIVE] = 1.0  # In L_s, where an original has 1.
    counterfactuals_until: Annotated[float, UP_TO_ONE] = 1.0  # After this share of the run, that weight is 0.
    soft_labels: Annotated[float, SHARE] = 0.0  # The share of a reversed example's label that all classes split.
    pair_weight: Annotated[float, NOT_NEGATIVE] = 0.0  # Of the loss on the difference within a pair.
    restore_balance: bool = False  # Keeps the reversed examples from shifting the model's label balance.
    scatter_words: bool = False  # Moves each strongly biased word to posts that are drawn at random.
    planted_word: str = ""  # A shortcut to plant in the data, for `sweep shortcut`.

    def __post_init__(self) -> None:
        if self.text_encoder == self.image_encoder == NONE:
            raise UserError("config: text_encoder and image_encoder are both none. Name at least one.")
        if not (self.text_encoder and self.image_encoder):
            raise UserError('config: an encoder is empty. Give a name, a folder or "none".')
        if self.captions and (self.target == "apart" or self.text_encoder == NONE):
            raise UserError(
                "config: captions follow the target's sentence. Name a text_encoder, and set target=in_place."
            )
        if self.model == PAIR_MODEL and (self.target, self.image_encoder) != ("paired", NONE):
            raise UserError("config: PairModel reads only a pair of sentences. Set target=paired, image_encoder=none.")
        if self.pair_weight and self.keep_together != "original":
            raise UserError("config: pair_weight needs each pair in one step. Set keep_together=original.")
        for kind in self.named_kinds:
            if kind not in KINDS:
                raise UserError(f'config: kinds cannot hold "{kind}". {suggest(kind, KINDS)}')

    @property
    def in_place(self) -> bool:
        return self.target in ("in_place", "marked")

    @property
    def named_kinds(self) -> tuple[str, ...]:
        return () if self.kinds == "all" else tuple(kind.strip() for kind in self.kinds.split(","))
