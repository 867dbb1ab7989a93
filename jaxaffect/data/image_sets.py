"""Data sets of images and labels as examples: folders, tables and Hugging Face data sets."""

import functools
import os
from collections.abc import Collection
from pathlib import Path

from jaxaffect.data import hugging_face, image_folders
from jaxaffect.data.examples import Example
from jaxaffect.data.image_cells import ImageCells, file_name
from jaxaffect.data.labels import spell
from jaxaffect.data.reading import Reader
from jaxaffect.data.sources import Data, find_tables, named_splits, tables_in
from jaxaffect.data.tables import Readers, Row, Table, as_text
from jaxaffect.errors import UserError
from jaxaffect.storage import PathLike

COLUMNS = {
    "image": ("image", "image_path", "image_id", "img", "photo", "picture", "path", "file", "file_name", "filename"),
    "label": ("label", "emotion", "sentiment", "class", "category"),
    "region": ("region", "region_map"),
    "fold": ("fold",),
}


def find_image_tables(data: Data, header_names: Collection[str], lone_split: str | None, labelled: bool) -> Readers:
    path = Path(data).expanduser() if isinstance(data, str | os.PathLike) else None
    if path and image_folders.is_image(path) and path.exists():
        return {"test": lambda: Table(str(path), path.parent, [Row(str(path), {"image": path.name})])}
    if not path or not path.is_dir() or hugging_face.is_saved(path) or named_splits(path):
        return find_tables(data, header_names, lone_split)
    if layout := image_folders.known_layout(path, labelled):
        return layout
    if labelled and tables_in(path) and len(image_folders.subfolders(path)) < 2:  # Such as labels.csv beside images/.
        return find_tables(data, header_names, lone_split)
    return {lone_split or "train": functools.partial(image_folders.read_folder, path, path, labelled)}


def to_examples(table: Table, split: str, images: PathLike | None = None) -> list[Example]:
    """An example for each row, without its label. A missing file gives an example with no image."""
    columns = table.find_columns(COLUMNS, needed="image")
    pictures = ImageCells(table, columns["image"], images)
    regions = ImageCells(table, columns["region"], None) if "region" in columns else None
    examples = []
    for index, (place, cells) in enumerate(table.rows):
        given = {role: cells.get(column) for role, column in columns.items()}
        fold = spell(as_text(given.get("fold"), place)) or "0"
        if not fold.isdecimal():
            raise UserError(f'{place}: the fold "{fold}" is not a whole number. Number the folds from 1.')
        name = f"{split}-{index + 1}"
        examples.append(
            Example(
                name,
                name,
                image=pictures[index],
                image_name=as_text(file_name(given["image"]), place),
                region=regions[index] if regions else None,
                fold=int(fold),
            )
        )
    return examples


IMAGES = Reader(
    COLUMNS, find_image_tables, to_examples, shown=lambda e: {"id": e.id, "image": e.image_name, "label": e.label}
)
