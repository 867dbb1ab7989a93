"""Rows of cells, each with its place for error messages, whatever file or library they came from."""

import dataclasses
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from jaxaffect.errors import UserError, suggest


class Row(NamedTuple):
    place: str  # "posts.csv, line 41"
    cells: dict[str, Any]


class CellError(str):
    """What a spreadsheet shows in place of a value, such as #NAME?."""


@dataclasses.dataclass(frozen=True)
class Table:
    name: str
    folder: Path  # Where relative image paths start.
    rows: list[Row]
    classes: tuple[str, ...] | None = None  # What the labels 0, 1, ... mean, where the format itself says so.
    labels_are_names: bool = False  # As the names of folders are, whatever they spell.
    embedded: Callable[[int, str], bytes] | None = None  # Fetches the image in a row and column, if not held in `rows`.
    named: Mapping[str, str] = dataclasses.field(default_factory=dict)  # The columns that the user named, by role.

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row.cells))

    def find_columns(self, usual_names: Mapping[str, Collection[str]], needed: str) -> dict[str, str]:
        """For each role, the column that the user named, or else the first with a usual name, in any case."""
        if not self.rows:
            raise UserError(f"{self.name}: has no rows. Add some, or leave it out.")
        columns = {plain_name(name): name for name in reversed(self.columns)}
        found = {}
        for role, name in self.named.items():
            if plain_name(name) in columns:
                found[role] = columns.pop(plain_name(name))
            elif role != "label" or role == needed:  # Data to predict on has no labels.
                raise UserError(f'{self.name}: has no column "{name}" for --columns. {suggest(name, self.columns)}')
        for role in usual_names.keys() - self.named.keys():
            if usual := [columns[name] for name in usual_names[role] if name in columns]:
                found[role] = usual[0]
        if needed not in found:
            raise UserError(
                f"{self.name}: has no {needed} column among {', '.join(self.columns)}. "
                f'Name it "{needed}", or add --columns {needed}=NAME.'
            )
        return found


Readers = dict[str, Callable[[], Table]]  # For each split, so that only the splits in use are read.


def as_text(cell: Any, place: str) -> str:
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, CellError):
        raise UserError(f"{place}: a cell holds the error {cell}. Format it as text, and type its value again.")
    if not isinstance(cell, str | int | float):
        raise UserError(f"{place}: a cell holds a {type(cell).__name__} where text belongs. Give one value a row.")
    # JSON can hold half of an emoji, where a tweet was cut short. UTF-8 cannot.
    return str(cell).strip().encode("utf-8", "replace").decode()


def plain_name(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFC", name).strip().casefold())
