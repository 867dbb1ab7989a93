"""Turns whatever a user passes as DATA into one table for each split."""

import functools
import os
import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from jaxaffect.data import downloads, hugging_face
from jaxaffect.data.splits import SPLITS, split_name
from jaxaffect.data.tables import SUFFIXES, Table, read_table
from jaxaffect.errors import UserError

Data = Any  # A path, a known name, or a Hugging Face `Dataset` or `DatasetDict`.
Readers = dict[str, Callable[[], Table]]


def find_tables(data: Data, header_names: Collection[str], lone_split: str | None = None) -> Readers:
    """A reader for each split. A lone table is `lone_split`, else the split that its file is named for, else train."""
    if not isinstance(data, str | os.PathLike):
        return _hugging_face_tables(data, "the data set", lone_split)
    name, path = os.fspath(data), Path(data).expanduser()
    if name.startswith(hugging_face.HUB_PREFIX) or hugging_face.is_saved(path):
        return _hugging_face_tables(hugging_face.load(name), name, lone_split)
    if not path.exists() and name in downloads.KNOWN:
        path = downloads.fetch(name)
    if not path.exists():
        raise UserError(
            f"{name}: no such file or folder. Pass a path, {hugging_face.HUB_PREFIX}OWNER/NAME, "
            f"or one of {', '.join(downloads.KNOWN)}."
        )
    files = _split_files(path, lone_split) if path.is_dir() else {lone_split or _split_of(path) or "train": path}
    return {split: functools.partial(read_table, file, header_names) for split, file in files.items()}


def _hugging_face_tables(data: Any, name: str, lone_split: str | None) -> Readers:
    splits = data if isinstance(data, Mapping) else {lone_split or "train": data}
    if not all(hasattr(split, "features") for split in splits.values()):
        raise UserError(f"The data is a {type(data).__name__}. Pass a path or a Hugging Face data set.")
    return {split_name(key): functools.partial(hugging_face.to_table, splits[key], f"{name}, {key}") for key in splits}


def _split_of(file: Path) -> str | None:
    """The split that a name such as dev.tsv or posts_test.csv stands for."""
    named = {split_name(word) for word in re.split(r"[\W_]+", file.stem)} & set(SPLITS)
    return named.pop() if len(named) == 1 else None


def _split_files(folder: Path, lone_split: str | None) -> dict[str, Path]:
    tables = sorted(f for f in folder.iterdir() if f.suffix.lower() in SUFFIXES and not f.name.startswith((".", "~$")))
    files = {}
    for split in SPLITS:
        # An exact name wins, so that test_predictions.csv may lie beside test.csv.
        found = [f for f in tables if split_name(f.stem) == split] or [f for f in tables if _split_of(f) == split]
        if len(found) > 1:
            raise UserError(f"{folder}: {found[0].name} and {found[1].name} are both {split} files. Move one away.")
        if found:
            files[split] = found[0]
    if not files and len(tables) == 1:
        return {lone_split or "train": tables[0]}
    if not files:
        raise UserError(
            f"{folder}: holds no file named train, dev or test that ends in {', '.join(SUFFIXES)}. "
            "Name the files so, or pass one file."
        )
    return files
