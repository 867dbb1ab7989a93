"""Writes rows of predictions as CSV, TSV, Excel, JSON Lines or Parquet."""

import csv
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxaffect.buckets import written
from jaxaffect.data.image_cells import file_name
from jaxaffect.data.sources import named_splits
from jaxaffect.errors import UserError
from jaxaffect.storage import PathLike, atomic

SUFFIXES = (".csv", ".tsv", ".xlsx", ".jsonl", ".parquet")


def check_output(out: PathLike, source: Any) -> None:
    """Refuses, before any work is done, a file that could not be written or that is the input."""
    path = Path(out)
    if path.suffix.lower() not in SUFFIXES or path.is_dir():
        raise UserError(f"{path}: cannot be written. Name a file that ends in one of {', '.join(SUFFIXES)}.")
    inputs = [Path(source)] if isinstance(source, str | Path) else []
    if inputs and inputs[0].is_dir():
        inputs = list(named_splits(inputs[0]).values())
    if path.resolve() in map(Path.resolve, inputs):
        raise UserError(f"{path}: is the input, and would be overwritten. Give --out another name.")


def write_rows(rows: Sequence[dict[str, Any]], out: PathLike) -> None:
    columns = list(dict.fromkeys(name for row in rows for name in row))
    suffix = Path(out).suffix.lower()
    with written(out) as path, atomic(path) as scratch:
        if suffix == ".parquet":
            _write_parquet({name: [_without_pixels(row.get(name)) for row in rows] for name in columns}, scratch)
            return
        if suffix == ".xlsx":
            _write_workbook([columns, *([_without_pixels(row.get(name)) for name in columns] for row in rows)], scratch)
            return
        with scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            if suffix == ".jsonl":
                for row in rows:
                    cells = {name: _without_pixels(cell) for name, cell in row.items()}
                    file.write(json.dumps(cells, ensure_ascii=False, default=str) + "\n")
                return
            writer = csv.writer(file, delimiter="\t" if suffix == ".tsv" else ",")
            writer.writerow(map(_inert, columns))
            writer.writerows([_inert(_without_pixels(row.get(name))) for name in columns] for row in rows)


def _write_workbook(lines: Sequence[Sequence[Any]], path: Path) -> None:
    import openpyxl.cell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("predictions")

    def cell(value: Any) -> Any:
        if value is None or isinstance(value, int | float):
            return value
        text = str(value).encode("utf-8", "backslashreplace").decode()
        made = openpyxl.cell.WriteOnlyCell(sheet, openpyxl.cell.cell.ILLEGAL_CHARACTERS_RE.sub(" ", text))
        made.data_type = "s"  # Never a formula.
        return made

    for line in lines:
        sheet.append([cell(value) for value in line])
    book.save(path)


def _write_parquet(columns: dict[str, list[Any]], path: Path) -> None:
    import pyarrow.parquet

    def column(cells: list[Any]) -> Any:
        try:
            return pyarrow.array(cells)
        except pyarrow.ArrowException:  # JSON lets a column mix types, and Parquet does not.
            return pyarrow.array([None if cell is None else str(cell) for cell in cells])

    pyarrow.parquet.write_table(pyarrow.table({name: column(cells) for name, cells in columns.items()}), path)


def _without_pixels(cell: Any) -> Any:
    """An embedded image is written as its name, if it has one."""
    is_image = isinstance(cell, bytes) or (isinstance(cell, dict) and cell.keys() & {"bytes", "embedded"})
    return file_name(cell) if is_image else cell


def _inert(cell: Any) -> Any:
    """Puts an apostrophe before text that a spreadsheet would run as a formula. A plain number is left alone."""
    if not isinstance(cell, str) or not cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")):
        return cell
    return cell if cell[0] in "+-" and cell[1:].replace(".", "", 1).isdecimal() else "'" + cell
