"""Finds the image that a table's cell stands for."""

import contextlib
import functools
import os
import unicodedata
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from PIL import Image

from jaxaffect.data.limits import MAX_IMAGE_BYTES, check_size
from jaxaffect.data.pictures import Picture
from jaxaffect.data.tables import Table
from jaxaffect.errors import UserError
from jaxaffect.storage import PathLike


class ImageCells:
    """A cell may hold a path, encoded bytes, a PIL image, or Hugging Face's pair of bytes and path."""

    def __init__(self, table: Table, column: str, images: PathLike | None) -> None:
        self._table, self._column = table, column
        self._file = functools.cache(self._find_file)
        if images is None:
            # Twitter-2015 and -2017 keep their images beside the data's folder, which for 2017 is named "twitter".
            folder = table.folder.resolve()
            sibling = "twitter2017_images" if folder.name == "twitter" else f"{folder.name}_images"
            self._folders = [folder, folder / "images", folder.parent / sibling]
        elif Path(images).is_dir():
            self._folders = [Path(images)]
        else:
            raise UserError(f"{images}: no such folder. Give --images the folder that holds the image files.")

    def __getitem__(self, row: int) -> Picture | None:
        """None if the cell is empty or its file is missing."""
        place, cells = self._table.rows[row]
        cell = cells.get(self._column)
        if isinstance(cell, dict):
            if cell.get("embedded") and self._table.embedded:
                return Picture.from_reader(functools.partial(self._table.embedded, row, self._column))
            cell = cell.get("bytes") or cell.get("path")
        if isinstance(cell, Image.Image):
            return Picture.from_pil(cell)
        if isinstance(cell, bytes):
            return Picture.from_bytes(cell)
        if cell is not None and not isinstance(cell, str | os.PathLike):
            raise UserError(f"{place}: the image is a {type(cell).__name__}. Give a file's path or a PIL image.")
        return self._file(name) if (name := file_name(cell)) else None

    def _find_file(self, name: str) -> Picture | None:
        for path in (folder / spelling for spelling in self._spellings(name) for folder in self._folders):
            if os.path.isfile(path):  # noqa: PTH113  # `Path.is_file` raises for a name that no file could have.
                check_size(path, path.stat().st_size, MAX_IMAGE_BYTES, "Save the image smaller.")
                with contextlib.suppress(OSError):
                    return Picture.from_file(path)
        return None

    def _spellings(self, name: str) -> Iterator[str]:
        """A path from another machine finds its file by the longest ending that is here. macOS splits accents off."""
        parts = name.split("/")
        is_foreign = len(self._folders) == 1 or PureWindowsPath(name).anchor
        for start in range(len(parts) if is_foreign else 1):
            ending = "/".join(parts[start:])
            yield from dict.fromkeys([ending, *(unicodedata.normalize(form, ending) for form in ("NFC", "NFD"))])


def file_name(cell: Any) -> str:
    """The path in a cell, with forward slashes, or "" if it holds none."""
    if isinstance(cell, dict):
        cell = cell.get("path")
    return os.fspath(cell).strip().replace("\\", "/") if isinstance(cell, str | os.PathLike) else ""
