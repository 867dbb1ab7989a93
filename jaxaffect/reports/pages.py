"""Self-contained HTML pages, built from a few kinds of block. Every string in them stays text."""

import base64
import dataclasses
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import jinja2
from PIL import Image

from jaxaffect.errors import UserError
from jaxaffect.storage import PathLike, atomic

Block = Any  # One of the classes below, or a string for a paragraph.
THUMBNAIL = 224


@dataclasses.dataclass(frozen=True)
class Cell:
    text: str
    link: str = ""
    shade: float = 0.0  # From 0 to 1.
    shares: Sequence[float] = ()  # Drawn as one stacked bar.


Row = Sequence[str | Cell]


class Table(NamedTuple):
    caption: str
    header: Row
    rows: Sequence[Row]


class Figure(NamedTuple):
    caption: str
    media_type: str
    content: bytes

    @classmethod
    def of(cls, image: Image.Image, caption: str = "") -> Self:
        image, encoded = image.copy(), io.BytesIO()
        image.thumbnail((THUMBNAIL, THUMBNAIL))
        image.save(encoded, "JPEG", quality=85)
        return cls(caption, "image/jpeg", encoded.getvalue())

    @property
    def source(self) -> str:
        return f"data:{self.media_type};base64,{base64.b64encode(self.content).decode()}"


class Piece(NamedTuple):
    text: str
    shade: float = 0.0
    is_target: bool = False


class Passage(NamedTuple):
    pieces: Sequence[Piece]


class Code(NamedTuple):
    text: str


class Beside(NamedTuple):
    blocks: Sequence[Block]


class Card(NamedTuple):
    title: str
    blocks: Sequence[Block]
    anchor: str = ""


class Folded(NamedTuple):
    title: str
    blocks: Sequence[Block]


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]


def write_page(path: Path, title: str, blocks: Sequence[Block]) -> None:
    loader = jinja2.PackageLoader("jaxaffect.reports", ".")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    html = environment.get_template("page.html").render(title=title, blocks=blocks, kind=lambda b: type(b).__name__)
    with atomic(path) as scratch:
        scratch.write_text(html, encoding="utf-8", errors="backslashreplace")


def check_page_name(out: PathLike) -> None:
    if Path(out).suffix.lower() not in (".html", ".htm") or Path(out).is_dir():
        raise UserError(f"{out}: cannot be written. Name a file that ends in .html.")


def percent(share: float | None, digits: int = 1) -> str:
    return "n/a" if share is None else f"{100 * share:.{digits}f}"


def confusion_table(caption: str, classes: Sequence[str], confusion: Sequence[Sequence[int]]) -> Table:
    rows: list[Row] = [
        [name, *(Cell(str(count), shade=count / max(sum(row), 1)) for count in row)]
        for name, row in zip(classes, confusion, strict=True)
    ]
    return Table(caption, ["True, then predicted", *classes], rows)
