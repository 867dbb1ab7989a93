"""The cells of an Excel workbook, as the text that a CSV file of each sheet would hold."""

import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.escape import unescape

from jaxaffect.data import limits
from jaxaffect.data.tables import CellError
from jaxaffect.errors import UserError

Place = tuple[str, int, int]  # The sheet, row and column.


def read_sheets(path: Path) -> dict[str, list[tuple[str, list[str]]]]:
    """For each visible sheet, each row that is not blank, with its place. Blank columns are left out too."""
    rows: dict[str, dict[int, dict[int, str]]] = defaultdict(lambda: defaultdict(dict))
    for (title, row, column), cell in _read(path).items():
        if (text := unescape(str(cell.value)).replace("\r\n", "\n")).strip():
            rows[title][row][column] = CellError(text) if cell.data_type == "e" else text
    sheets = {}
    for title, filled in rows.items():
        columns = sorted({column for cells in filled.values() for column in cells})
        limits.check_size(path, 8 * len(filled) * len(columns), limits.MAX_DOCUMENT_BYTES, "Keep fewer columns.")
        sheets[title] = [
            (f"{path}, sheet {title}, row {row}", [cells.get(column, "") for column in columns])
            for row, cells in filled.items()
        ]
    return sheets


def _read(path: Path) -> dict[Place, Any]:
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist() if "/media/" not in member.filename)
        limits.check_size(path, size, limits.MAX_DOCUMENT_BYTES, "That is its unpacked size. Save it as CSV UTF-8.")
        with warnings.catch_warnings(action="ignore"):  # They are about styles and extensions.
            cells = dict(_filled_cells(path, results=False))
            # A formula gives way to its result. A script that writes "=) yay" makes one with none, which stays text.
            has_formulas = any(cell.data_type == "f" for cell in cells.values())
            return cells | dict(_filled_cells(path, results=True)) if has_formulas else cells
    except (UserError, PermissionError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise.
        raise UserError(f"{path}: cannot be read as a workbook ({error}). Save it again, with no password.") from error


def _filled_cells(path: Path, results: bool) -> Iterator[tuple[Place, Any]]:
    with path.open("rb") as file:
        for sheet in openpyxl.load_workbook(file, read_only=True, data_only=results, keep_links=False).worksheets:
            sheet.reset_dimensions()  # The stated ones are often wrong.
            for row in sheet.iter_rows() if sheet.sheet_state == "visible" else ():
                for cell in row:
                    if cell.value is None and results and cell.data_type == "str":  # A formula whose result is "".
                        cell = type(cell)(sheet, cell.row, cell.column, "")
                    if cell.value is not None:
                        yield (sheet.title, cell.row, cell.column), cell
