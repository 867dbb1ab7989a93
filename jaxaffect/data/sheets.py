"""Grids of cells under a header: CSV, TSV and Excel workbooks, as spreadsheets and scripts save them."""

import csv
import io
import itertools
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from jaxaffect.data import limits
from jaxaffect.data.labels import SENTIMENTS
from jaxaffect.data.tables import Row, Table, plain_name
from jaxaffect.data.targets import MARK
from jaxaffect.errors import UserError

HEADER_WITHIN_LINES = 20
TOMBERT_COLUMNS = ["index", "label", "image", "text", "target"]
Line = tuple[str, list[str]]  # Its place, and its cells.


def read_delimited(path: Path, text: str, header_names: Collection[str]) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_BYTES))
    lines = text.split("\n", HEADER_WITHIN_LINES)[:HEADER_WITHIN_LINES]
    separators = ",;\t|" if path.suffix.lower() == ".csv" else "\t,;|"
    readings = [
        ((number, separator), next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
        for number, line in enumerate(lines, 1)
        for separator in separators
    ]
    if not (found := _find_header(readings, header_names)):
        raise _no_header(path, header_names)
    first, separator = found
    body = text.split("\n", first - 1)[-1]
    # Spreadsheets quote their TSV, and scripts that join on tabs do not. Quoting that does not parse is text.
    is_raw = separator == "\t" and body.startswith("index\t#1 ") and re.search(r'\t[^\t"\n][^\t\n]*"', body)
    try:
        return _table(path, _split(path, body, first, separator, csv.QUOTE_NONE if is_raw else csv.QUOTE_MINIMAL))
    except _BrokenQuotesError:
        if separator != "\t":
            raise
        return _table(path, _split(path, body, first, separator, csv.QUOTE_NONE))


def read_workbook(path: Path, header_names: Collection[str]) -> Table:
    """The one visible sheet that has such a header."""
    from jaxaffect.data.workbooks import read_sheets  # Its library takes a while to import.

    tables = {}
    for title, lines in read_sheets(path).items():
        top = enumerate(cells for _, cells in lines[:HEADER_WITHIN_LINES])
        if (first := _find_header(top, header_names)) is not None:
            tables[title] = lines[first:]
    if len(tables) > 1:
        raise UserError(f"{path}: the sheets {' and '.join(tables)} each hold a table. Save each as a file of its own.")
    if not tables:
        raise _no_header(path, header_names)
    return _table(path, *tables.values())


def _find_header(readings: Iterable[tuple[Any, Sequence[str]]], names: Collection[str]) -> Any:
    """The key of the first reading that is a header. A title such as "Tweet" is one only if no wider row is."""
    headers = [(key, cells) for key, cells in readings if _is_tombert(cells) or {*map(plain_name, cells)} & {*names}]
    wide = [key for key, cells in headers if sum(map(bool, cells)) > 1]
    return next(iter(wide or [key for key, _ in headers]), None)


def _no_header(path: Path, names: Collection[str]) -> UserError:
    return UserError(
        f"{path}: no header names a column {' or '.join(names)}. Add a header, or name yours with --columns ROLE=NAME."
    )


def _is_tombert(header: Sequence[str]) -> bool:
    """Twitter-2015 and -2017 as distributed."""
    return len(header) > 3 and any(re.fullmatch(r"#\d_imageid", plain_name(name)) for name in header)


def _tombert_names(header: Sequence[str], body: Sequence[Line]) -> list[str]:
    """Text and target share one name. The header of test.tsv lacks the label's, so there only the order tells."""
    names = [re.sub(r"^#\d_", "", plain_name(name)).replace("imageid", "image") for name in header]
    if "label" not in names or names.count("string") != 2:
        return TOMBERT_COLUMNS
    strings = [n for n, name in enumerate(names) if name == "string"]
    first_row = dict(enumerate(body[0][1] if body else ()))
    text, target = sorted(strings, key=lambda n: MARK not in first_row.get(n, ""))
    names[text], names[target] = "text", "target"
    return names


def _table(path: Path, lines: Sequence[Line]) -> Table:
    (place, header), *body = lines
    classes = None
    if _is_tombert(header):
        header, classes = _tombert_names(header, body), SENTIMENTS
    if not (names := sorted(plain_name(name) for name in header if name.strip())):
        raise UserError(f"{place}: the header is empty. Name the columns.")
    if repeated := [name for name, following in itertools.pairwise(names) if name == following]:
        raise UserError(f'{place}: two columns are named "{repeated[0]}". Rename one of them.')
    width = max(index for index, name in enumerate(header, 1) if name.strip())
    for place, cells in body:
        if len(cells) < width or any(cell.strip() for cell in cells[len(header) :]):
            raise UserError(
                f"{place}: {len(cells)} cells where the header has {width}. "
                "Give the row a cell for each column, and quote text that holds the separator."
            )
    rows = [Row(place, {n: cell for n, cell in zip(header, cells, strict=False) if n.strip()}) for place, cells in body]
    return Table(str(path), path.parent, rows, classes)


class _BrokenQuotesError(UserError):
    pass


def _split(path: Path, text: str, first_line: int, separator: str, quoting: Any) -> list[Line]:
    """The rows that are not blank."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, quoting=quoting, strict=True, skipinitialspace=True)
    lines, number = [], first_line
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                lines.append((f"{path}, line {number}", cells))
            number = first_line + reader.line_num
    except csv.Error as error:
        raise _BrokenQuotesError(
            f'{path}, line {number}: the row is broken ({error}). Close its quotes, and write a " inside them as "".'
        ) from error
    return lines
