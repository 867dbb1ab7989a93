"""Rows from CSV, TSV, JSON Lines and Parquet files, each with its place for error messages."""

import csv
import dataclasses
import io
import json
import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from jaxaffect.errors import UserError

SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet")
TOMBERT_COLUMNS = ["index", "label", "image", "text", "target"]
TOMBERT_CLASSES = ("negative", "neutral", "positive")
HEADER_WITHIN_LINES = 20


class Row(NamedTuple):
    place: str  # "posts.csv, line 41"
    cells: dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Table:
    name: str
    folder: Path  # Where relative image paths start.
    rows: list[Row]
    classes: tuple[str, ...] | None = None  # What the labels 0, 1, ... mean, where the format itself says so.
    labels_are_names: bool = False  # As the names of folders are, whatever they spell.
    embedded: Callable[[int, str], bytes] | None = None  # Fetches the image in a row and column, if not held in `rows`.

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row.cells))

    def find_columns(self, usual_names: Mapping[str, Collection[str]], needed: str) -> dict[str, str]:
        """For each role, the column with the first of its usual names, whatever the case and spacing."""
        if not self.rows:
            raise UserError(f"{self.name}: has no rows. Add some, or leave it out.")
        columns = {_plain(name): name for name in reversed(self.columns)}
        matches = {role: [columns[n] for n in names if n in columns] for role, names in usual_names.items()}
        if not matches[needed]:
            raise UserError(f'{self.name}: has no {needed} column among {", ".join(self.columns)}. Name it "{needed}".')
        return {role: found[0] for role, found in matches.items() if found}


Readers = dict[str, Callable[[], Table]]  # For each split, so that only the splits in use are read.


def as_text(cell: Any, place: str) -> str:
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if not isinstance(cell, str | int | float):
        raise UserError(f"{place}: a cell holds a {type(cell).__name__} where text belongs. Give one value a row.")
    # JSON can hold half of an emoji, where a tweet was cut short. UTF-8 cannot.
    return str(cell).strip().encode("utf-8", "replace").decode()


def read_table(path: Path, header_names: Collection[str]) -> Table:
    """Reads a file by its suffix. In CSV and TSV, the header is the first line that has one of `header_names`."""
    suffix = path.suffix.lower()
    if suffix not in SUFFIXES:
        raise UserError(f"{path}: this kind of file is not read. Save it as one of {', '.join(SUFFIXES)}.")
    if suffix == ".parquet":
        return Table(str(path), path.parent, _parquet_rows(path))
    text = read_text(path)
    if suffix == ".jsonl":
        return Table(str(path), path.parent, list(_json_rows(path, text)))
    if text.lstrip().startswith("index\t#1 "):
        return Table(str(path), path.parent, _tombert_rows(path, text), TOMBERT_CLASSES)
    return Table(str(path), path.parent, _delimited_rows(path, text, header_names))


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}, line {line}: the file is not UTF-8. Save it again with that encoding.") from error


def _parquet_rows(path: Path) -> list[Row]:
    import pyarrow.parquet

    try:
        records = pyarrow.parquet.read_table(path).to_pylist()
    except pyarrow.ArrowException as error:
        raise UserError(f"{path}: cannot be read as Parquet ({error}). Export it again.") from error
    return [Row(f"{path}, row {number}", cells) for number, cells in enumerate(records, 1)]


def _json_rows(path: Path, text: str) -> Iterator[Row]:
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        try:
            cells = json.loads(line)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            raise UserError(f"{place}: not valid JSON ({cause}). Write one object on each line.") from error
        if not isinstance(cells, dict):
            raise UserError(f'{place}: not a JSON object. Write each line as {{"column": value, ...}}.')
        yield Row(place, cells)


def _tombert_rows(path: Path, text: str) -> list[Row]:
    """Twitter-2015 and -2017 as distributed. Their headers are unreliable, and their quotes are only text."""
    _, *lines = _split(path, text, "\t", csv.QUOTE_NONE)
    return [_row(path, number, TOMBERT_COLUMNS, cells) for number, cells in lines]


def _delimited_rows(path: Path, text: str, header_names: Collection[str]) -> list[Row]:
    header_line, delimiter = _find_header(path, text, header_names)
    try:
        lines = _split(path, text, delimiter, csv.QUOTE_MINIMAL, header_line)
    except UserError:
        if delimiter != "\t":
            raise
        # Spreadsheets quote their TSV, and scripts that join on tabs do not. Quoting that does not parse is text.
        lines = _split(path, text, delimiter, csv.QUOTE_NONE, header_line)
    (_, header), *lines = lines
    names = [_plain(name) for name in header if name.strip()]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise UserError(f'{path}, line {header_line}: two columns are named "{repeated[0]}". Rename one of them.')
    return [_row(path, number, header, cells) for number, cells in lines]


def _find_header(path: Path, text: str, header_names: Collection[str]) -> tuple[int, str]:
    lines = text.split("\n", HEADER_WITHIN_LINES)[:HEADER_WITHIN_LINES]
    for number, line in enumerate(lines, 1):
        for delimiter in "\t,;|" if path.suffix.lower() == ".tsv" else ",;\t|":
            if any(_plain(cell.strip().strip('"')) in header_names for cell in line.split(delimiter)):
                return number, delimiter
    raise UserError(f"{path}: no header names a column {' or '.join(header_names)}. Add a header, or rename a column.")


def _split(path: Path, text: str, delimiter: str, quoting: Any, first_line: int = 1) -> list[tuple[int, list[str]]]:
    """The cells of each row that is not blank, with the line on which the row starts."""
    body = io.StringIO(text.split("\n", first_line - 1)[-1])
    reader = csv.reader(body, delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=True)
    rows, number = [], first_line
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                rows.append((number, cells))
            number = first_line + reader.line_num
    except csv.Error as error:
        raise UserError(
            f'{path}, line {number}: the row is broken ({error}). Close its quotes, and write a " inside them as "".'
        ) from error
    return rows


def _row(path: Path, number: int, header: list[str], cells: list[str]) -> Row:
    place = f"{path}, line {number}"
    named = max(index for index, name in enumerate(header, 1) if name.strip())
    if len(cells) < named or any(cell.strip() for cell in cells[len(header) :]):
        raise UserError(
            f"{place}: {len(cells)} cells where the header has {named}. "
            "Give the row a cell for each column, and quote text that holds the separator."
        )
    return Row(place, {name: cell for name, cell in zip(header, cells, strict=False) if name.strip()})
