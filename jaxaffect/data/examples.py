"""What every reader produces and every method consumes."""

import dataclasses
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from jaxaffect.data.pictures import Picture
from jaxaffect.storage import fingerprint

KINDS = ("original", "reversed", "invariant")


@dataclasses.dataclass(frozen=True, slots=True)
class Example:
    id: str
    original_id: str  # An original names itself; a counterfactual names the example that it was made from.
    label: str | None = None
    text: str = ""
    span: tuple[int, int] | None = None  # The target's characters in `text`. None means the whole post.
    image: Picture | None = None
    caption: str = ""
    kind: str = "original"
    image_name: str = ""  # In a data set of images, the file that the row names.
    region: Picture | None = None  # A grey map of the part of the image that evokes the label.
    fold: int = 0  # The partition that the example lies in, counted from 1, where the data set has them.

    @property
    def target(self) -> str:
        return self.text[slice(*self.span)] if self.span else ""


@dataclasses.dataclass(frozen=True)
class Dataset:
    classes: tuple[str, ...]
    splits: dict[str, list[Example]]

    def summary(self) -> dict[str, Any]:
        return {"classes": list(self.classes), "splits": {name: self._count(s) for name, s in self.splits.items()}}

    def _count(self, examples: Sequence[Example]) -> dict[str, Any]:
        labels = Counter(example.label for example in examples)
        return {
            "examples": len(examples),
            "without_image": sum(example.image is None for example in examples),
            "labels": {name: labels[name] for name in self.classes},
            "kinds": dict(Counter(example.kind for example in examples)),
        }


def content_key(examples: Iterable[Example]) -> str:
    """Changes with any field or image, and with the order."""
    rows = ([getattr(example, field.name) for field in dataclasses.fields(Example)] for example in examples)
    return fingerprint([[value.key if isinstance(value, Picture) else value for value in row] for row in rows])
