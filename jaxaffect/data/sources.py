"""Turns whatever a user passes as DATA into one table for each split."""

import functools
import itertools
import os
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxaffect.data import downloads, hugging_face
from jaxaffect.data.splits import SPLITS, split_name
from jaxaffect.data.table_files import KINDS, SUFFIXES, read_table
from jaxaffect.data.tables import Readers
from jaxaffect.errors import UserError

SHEETS = KINDS[:2]  # The others may well be notes or captions.
Data = Any  # A path, a known name, or a Hugging Face `Dataset` or `DatasetDict`.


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
    if path.is_dir():
        files = named_splits(path) or named_splits(path, KINDS) or {lone_split or "train": _lone_table(path)}
    else:
        files = {lone_split or _split_of(path) or "train": path}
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


def tables_in(folder: Path, kinds: Sequence[Collection[str]] = SHEETS) -> list[list[Path]]:
    """For each of the kinds that the folder has, its files."""
    files = sorted(f for f in folder.iterdir() if not f.name.startswith((".", "~$")) and f.name != "captions.json")
    return [found for kind in kinds if (found := [f for f in files if f.suffix.lower() in kind])]


def named_splits(folder: Path, kinds: Sequence[Collection[str]] = SHEETS) -> dict[str, Path]:
    """The tables in a folder that are named for a split."""
    files: dict[str, Path] = {}
    for split, tables in itertools.product(SPLITS, tables_in(folder, kinds)):
        if split in files:
            continue
        # An exact name wins, so that test_predictions.csv may lie beside test.csv.
        found = [f for f in tables if split_name(f.stem) == split] or [f for f in tables if _split_of(f) == split]
        if len(found) > 1:
            raise UserError(f"{folder}: {found[0].name} and {found[1].name} are both {split} files. Move one away.")
        if found:
            files[split] = found[0]
    return files


def _lone_table(folder: Path) -> Path:
    if len(tables := next(iter(tables_in(folder, KINDS)), [])) != 1:
        raise UserError(
            f"{folder}: holds no file named train, dev or test that ends in {', '.join(SUFFIXES)}. "
            "Name the files so, or pass one file."
        )
    return tables[0]


def describe(data: Data) -> str:
    """What a message calls the data."""
    return os.fspath(data) if isinstance(data, str | os.PathLike) else "DATA"
