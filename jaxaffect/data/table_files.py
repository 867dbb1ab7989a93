"""The one reader of table files. It goes by the file's suffix."""

import json
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from jaxaffect.data import limits, sheets, tweet_layouts
from jaxaffect.data.tables import Row, Table
from jaxaffect.errors import UserError

# In a folder, a kind counts only where no earlier one does: a workbook may lie beside its CSV, and notes beside both.
KINDS = ((".csv", ".tsv", ".jsonl", ".parquet"), (".xlsx",), (".json",), (".txt",))
SUFFIXES = tuple(suffix for kind in KINDS for suffix in kind)


def read_table(path: Path, header_names: Collection[str]) -> Table:
    """In a sheet, the header is the first row that has one of `header_names`."""
    match path.suffix.lower():
        case ".parquet":
            return Table(str(path), path.parent, _parquet_rows(path))
        case ".xlsx":
            return sheets.read_workbook(path, header_names)
        case ".jsonl":
            return Table(str(path), path.parent, list(_json_lines(path)))
        case ".json":
            return Table(str(path), path.parent, tweet_layouts.by_aspect(list(_json_records(path))))
        case ".txt":
            text = read_text(path)
            return tweet_layouts.read_lines(path, text) or sheets.read_delimited(path, text, header_names)
        case ".csv" | ".tsv":
            return sheets.read_delimited(path, read_text(path), header_names)
    raise UserError(f"{path}: this kind of file is not read. Save it as one of {', '.join(SUFFIXES)}.")


def read_text(path: Path, *, in_lines: bool = True) -> str:
    if in_lines:
        limits.check_lines(path)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UserError(f"{path}, line {line}: the file is not UTF-8. Save it again with that encoding.") from error


def read_document(path: Path) -> Any:
    """A user's JSON file."""
    limits.check_size(path, path.stat().st_size, limits.MAX_DOCUMENT_BYTES, "Save it as .jsonl, a row on each line.")
    way_out = "Correct it. If it has an object on each line, name it .jsonl."
    return _parse(read_text(path, in_lines=False), path, 1, way_out)


def _parquet_rows(path: Path) -> list[Row]:
    import pyarrow.parquet

    try:
        records = pyarrow.parquet.read_table(path).to_pylist()
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
        raise UserError(f"{path}: cannot be read as Parquet ({error}). Export it again.") from error
    return [Row(f"{path}, row {number}", cells) for number, cells in enumerate(records, 1)]


def _json_lines(path: Path) -> Iterator[Row]:
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            yield _as_row(f"{path}, line {number}", _parse(line, path, number, "Write one object on each line."))


def _json_records(path: Path) -> Iterator[Row]:
    if not isinstance(records := read_document(path), list):
        raise UserError(f'{path}: is not a list of rows. Write it as [{{"column": value, ...}}, ...].')
    return (_as_row(f"{path}, record {number}", cells) for number, cells in enumerate(records, 1))


def _parse(text: str, path: Path, first_line: int, way_out: str) -> Any:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError) as error:
        line, cause = first_line + getattr(error, "lineno", 1) - 1, getattr(error, "msg", "too deep or too long")
        raise UserError(f"{path}, line {line}: not valid JSON ({cause}). {way_out}") from error
    if text.count("[") + text.count("{") > limits.MAX_NESTING:
        limits.check_nesting(value, f"{path}, line {first_line}")
    return value


def _as_row(place: str, cells: Any) -> Row:
    if not isinstance(cells, dict):
        raise UserError(f'{place}: not a JSON object. Write each row as {{"column": value, ...}}.')
    return Row(place, cells)
