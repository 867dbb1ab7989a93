"""Finds the image that a table's cell stands for."""

import contextlib
import functools
import os
from pathlib import Path
from typing import Any

from PIL import Image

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
        # A path from another machine or folder still finds its file when the folder of images is named.
        paths = [name, Path(name).name] if len(self._folders) == 1 else [name]
        for path in (folder / path for folder in self._folders for path in paths):
            with contextlib.suppress(OSError, ValueError):
                if path.is_file():
                    return Picture.from_file(path)
        return None


def file_name(cell: Any) -> str:
    """The path in a cell, with forward slashes, or "" if it holds none."""
    if isinstance(cell, dict):
        cell = cell.get("path")
    return os.fspath(cell).strip().replace("\\", "/") if isinstance(cell, str | os.PathLike) else ""
