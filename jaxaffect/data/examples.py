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
    """Changes with any field or image, and with the order; not with where the files lie."""
    return fingerprint(
        [(e.id, e.original_id, e.label, e.text, e.span, e.image and e.image.key, e.caption, e.kind) for e in examples]
    )
