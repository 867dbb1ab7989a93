"""Hugging Face data sets as tables."""

import functools
from pathlib import Path
from typing import Any

from jaxaffect.data.tables import Row, Table
from jaxaffect.errors import UserError

HUB_PREFIX = "hf://datasets/"


def is_saved(folder: Path) -> bool:
    """Whether `save_to_disk` wrote this folder."""
    return (folder / "dataset_dict.json").is_file() or (folder / "state.json").is_file()


def load(name: str) -> Any:
    """A `Dataset` or `DatasetDict`, from a folder or from hf://datasets/OWNER/NAME[:CONFIG]."""
    import datasets

    try:
        if not name.startswith(HUB_PREFIX):
            return datasets.load_from_disk(name)
        repository, _, config = name.removeprefix(HUB_PREFIX).partition(":")
        return datasets.load_dataset(repository, config or None)
    except (OSError, ValueError) as error:
        raise UserError(f"{name}: cannot be loaded ({error}). Check the name and the connection.") from error


def to_table(dataset: Any, name: str) -> Table:
    """Class numbers become their names. Embedded images stay in the data set until they are read."""
    import datasets

    dataset = dataset.with_format(None)
    names = {column: f.names for column, f in dataset.features.items() if isinstance(f, datasets.ClassLabel)}
    images = [column for column, feature in dataset.features.items() if isinstance(feature, datasets.Image)]
    for column in images:
        dataset = dataset.cast_column(column, datasets.Image(decode=False))
    rows = []
    for number, cells in enumerate(dataset, 1):
        for column, classes in names.items():
            cells[column] = None if cells[column] in (None, -1) else classes[cells[column]]
        for column in images:
            if cells[column]:
                cells[column] = {"path": cells[column]["path"], "embedded": cells[column]["bytes"] is not None}
        rows.append(Row(f"{name}, row {number}", cells))
    return Table(name, Path.cwd(), rows, embedded=functools.partial(_embedded_image, dataset))


def _embedded_image(dataset: Any, row: int, column: str) -> bytes:
    return dataset[row][column]["bytes"]
