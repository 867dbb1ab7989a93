"""The largest files that are read. Anything past these is refused before it is held in memory."""

from pathlib import Path

from jaxaffect.errors import UserError

MAX_LINE_BYTES = 1_000_000
MAX_DOCUMENT_BYTES = 200_000_000  # For what must be parsed whole: a .json file, or a workbook once it is unpacked.
MAX_NESTING = 64  # Of folders, and of JSON's lists and objects.
MAX_PIXELS = 150_000_000
MAX_IMAGE_BYTES = 500_000_000


def check_size(path: Path, size: int, limit: int, way_out: str) -> None:
    if size > limit:
        raise UserError(f"{path}: holds {size / 1e6:,.0f} MB, and the limit is {limit / 1e6:.0f}. {way_out}")


def check_lines(path: Path) -> None:
    with path.open(encoding="latin-1") as file:  # One character a byte.
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), ""), 1):
            if len(line) > MAX_LINE_BYTES:
                raise UserError(f"{path}, line {number}: is longer than 1 MB. Put each row on a line of its own.")


def check_nesting(value: object, place: str) -> None:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        nested = [x.values() if isinstance(x, dict) else x for x in level if isinstance(x, dict | list)]
        if not nested:
            return
        level = [inner for values in nested for inner in values]
    raise UserError(f"{place}: is nested more than {MAX_NESTING} deep. Keep only the columns that are needed.")
