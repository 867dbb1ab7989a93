"""Tables of posts (text, target, image and label) as examples."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from jaxaffect.data import records
from jaxaffect.data.examples import Dataset, Example
from jaxaffect.data.image_cells import ImageCells, file_name
from jaxaffect.data.labels import SENTIMENTS, name_labels, spell
from jaxaffect.data.sources import Data, find_tables
from jaxaffect.data.splits import choose_split
from jaxaffect.data.tables import Table
from jaxaffect.data.targets import locate_target
from jaxaffect.errors import UserError, suggest
from jaxaffect.storage import PathLike, read_json

COLUMNS = {
    "text": ("text", "tweet", "sentence", "post"),
    "target": ("target", "aspect", "entity"),
    "image": ("image", "image_path", "image_id", "img", "photo", "picture"),
    "label": ("label", "sentiment", "polarity"),
    "caption": ("caption",),
}


def open_posts(
    data: Data, images: PathLike | None = None, classes: Sequence[str] | None = None, lone_split: str | None = None
) -> Dataset:
    """Labelled posts, by way of records: the user's own, or ones prepared here and cached by content."""
    if records.is_records(data):
        return records.read_records(data)
    return records.cached(read_posts(data, images, classes, lone_split))


def read_posts(
    data: Data, images: PathLike | None = None, classes: Sequence[str] | None = None, lone_split: str | None = None
) -> Dataset:
    """Reads and checks every row of every split."""
    tables = {split: read() for split, read in find_tables(data, COLUMNS["text"], lone_split).items()}
    unlabelled = {split: to_examples(table, split, images) for split, table in tables.items()}
    labels = {split: _spelled_labels(table) for split, table in tables.items()}
    first_places: dict[str, str] = {}
    for split, table in tables.items():
        for label, row in zip(labels[split], table.rows, strict=True):
            first_places.setdefault(label, row.place)
    ordered, names = name_labels(first_places, classes or next(iter(tables.values())).classes)
    if "train" in labels and not classes:
        trained = {names[label] for label in labels["train"]}
        for label, place in first_places.items():
            if names[label] not in {*trained, *SENTIMENTS}:
                raise UserError(
                    f'{place}: unknown label "{label}", which train lacks. {suggest(label, sorted(trained))}'
                )
    return Dataset(
        ordered,
        {
            split: [dataclasses.replace(e, label=names[x]) for e, x in zip(examples, labels[split], strict=True)]
            for split, examples in unlabelled.items()
        },
    )


def read_unlabelled(
    data: Data, split: str | None = None, images: PathLike | None = None
) -> tuple[list[dict[str, Any]], list[Example]]:
    """One split's rows as they were given, and an example for each. Labels are not looked at."""
    if records.is_records(data):
        splits = records.read_records(data).splits
        examples = splits[choose_split(splits, split)]
        return [{"id": e.id, "text": e.text, "target": e.target, "label": e.label} for e in examples], examples
    readers = find_tables(data, COLUMNS["text"])
    split = choose_split(readers, split)
    table = readers[split]()
    return [row.cells for row in table.rows], to_examples(table, split, images)


def to_examples(table: Table, split: str, images: PathLike | None = None) -> list[Example]:
    """An example for each row, without its label."""
    columns = _columns(table, "text")
    pictures = ImageCells(table, columns["image"], images) if "image" in columns else None
    captions = _captions(table)
    examples = []
    for index, (place, cells) in enumerate(table.rows):
        given = {role: cells.get(column) for role, column in columns.items()}
        if given["text"] is None and columns["text"] not in cells:
            raise UserError(f'{place}: the row has no "{columns["text"]}". Add it, or remove the row.')
        text, span = locate_target(_text(given["text"], place), _text(given.get("target"), place), place)
        caption = _text(given.get("caption") or captions.get(file_name(given.get("image"))), place)
        image = pictures[index] if pictures else None
        name = f"{split}-{index + 1}"
        examples.append(Example(name, name, text=text, span=span, image=image, caption=caption))
    return examples


def _columns(table: Table, needed: str) -> dict[str, str]:
    if not table.rows:
        raise UserError(f"{table.name}: has no rows. Add some, or leave it out.")
    columns = table.find_columns(COLUMNS)
    if needed not in columns:
        raise UserError(f'{table.name}: has no {needed} column among {", ".join(table.columns)}. Name it "{needed}".')
    return columns


def _spelled_labels(table: Table) -> list[str]:
    column = _columns(table, "label")["label"]
    labels = [spell(_text(row.cells.get(column), row.place)) for row in table.rows]
    if "" in labels:
        raise UserError(f"{table.rows[labels.index('')].place}: the label is empty. Fill it in, or remove the row.")
    return labels


def _captions(table: Table) -> dict[str, Any]:
    path = table.folder / "captions.json"
    captions = read_json(path) if path.is_file() else {}
    if not isinstance(captions, dict):
        raise UserError(f'{path}: is not a JSON object. Write it as {{"image name": "caption", ...}}.')
    return captions


def _text(cell: Any, place: str) -> str:
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if not isinstance(cell, str | int | float):
        raise UserError(f"{place}: a cell holds a {type(cell).__name__} where text belongs. Give one value a row.")
    # JSON can hold half of an emoji, where a tweet was cut short. UTF-8 cannot.
    return str(cell).strip().encode("utf-8", "replace").decode()
