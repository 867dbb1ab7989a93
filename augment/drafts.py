"""What passes between the stages: a counterfactual in the making, with every try that was rejected."""

import dataclasses
import random
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from jaxaffect.data.examples import Example
from jaxaffect.data.pictures import Picture
from jaxaffect.language.words import Span

NO_EDIT = "none"
_MOODS = {"negative": "make the scene dark and gloomy", "positive": "make the scene bright and cheerful"}


class Draft(NamedTuple):
    text: str
    span: Span | None  # None where the example has no target, or the draft has lost it.
    edit: str = NO_EDIT  # e in eq. 1, the instruction for the image editor.


class Rejection(NamedTuple):
    reason: str
    text: str = ""


@dataclasses.dataclass(slots=True)
class Counterfactual:
    """It has succeeded if it has a `draft`. With neither that nor a rejection, it was skipped."""

    id: str
    original: Example
    label: str
    draft: Draft | None = None
    rejections: tuple[Rejection, ...] = ()
    image: Picture | None = None
    how: str = ""  # What became of a reversed example's picture, or which operation made a variant.

    @property
    def kind(self) -> str:
        return "invariant" if self.label == self.original.label else "reversed"

    def reject(self, rejection: Rejection) -> None:
        self.draft, self.rejections = None, (*self.rejections, rejection)

    def random(self, seed: int) -> random.Random:
        """A generator for this try alone, so that no result depends on which others are made."""
        return random.Random(f"{seed} {self.id} {len(self.rejections)}")

    def example(self) -> Example:
        """The caption goes only with the picture that it describes."""
        assert self.draft, "only one that has succeeded is an example"
        kept = self.kind == "invariant" or self.how == "kept"
        changes: dict = {} if kept else {"image": self.image, "caption": ""}
        changes |= {"text": self.draft.text, "span": self.draft.span}
        return dataclasses.replace(self.original, id=self.id, label=self.label, kind=self.kind, **changes)


# For each counterfactual, in order: a draft, why none came, or None to skip it.
Writer = Callable[[Sequence[Counterfactual]], Iterable[Draft | Rejection | None]]


def usual_edit(label: str) -> str:
    """The instruction where a rewriter has not seen the picture."""
    return _MOODS.get(label, NO_EDIT)


def plain_edit(instruction: str) -> str:
    return NO_EDIT if instruction.strip(" .").casefold() in ("", NO_EDIT) else instruction.strip()
