"""Folders of images as tables: by class, with or without split folders, and as EmotionROI and Twitter II come."""

import csv
import functools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxaffect.data.labels import SENTIMENTS
from jaxaffect.data.limits import MAX_NESTING
from jaxaffect.data.splits import SPLITS, split_name
from jaxaffect.data.table_files import read_text
from jaxaffect.data.tables import Readers, Row, Table
from jaxaffect.errors import UserError

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".gif", ".bmp", ".webp", ".tif", ".tiff", ".avif", ".heic")


def known_layout(folder: Path, labelled: bool) -> Readers | None:
    """The splits of a folder in a layout that says what they are."""
    if (folder / "training_testing_split").is_dir():
        lists = {"train": "training.txt", "test": "testing.txt"}
        return {split: functools.partial(_emotion_roi, folder, name) for split, name in lists.items()}
    if (folder / "groundTruthLabel.txt").is_file():
        return {"train": functools.partial(_twitter2, folder)}
    found: dict[str, Path] = {}
    for path in subfolders(folder):
        if (split := split_name(path.name)) in SPLITS and found.setdefault(split, path) != path:
            raise UserError(f"{folder}: {found[split].name} and {path.name} are both {split} folders. Move one away.")
    readers: Readers = {s: functools.partial(read_folder, folder, found[s], labelled) for s in SPLITS if s in found}
    return readers or None


def read_folder(root: Path, folder: Path, labelled: bool) -> Table:
    """Every image under `folder`, named from `root`. If `labelled`, each folder directly inside is a class."""
    if not labelled:
        rows = [_row(root, path) for path in image_files(folder)]
    else:
        loose = next((path for path in _visible(folder) if is_image(path)), None)
        if loose:
            raise UserError(f"{loose}: is in no class's folder. Put each image in a folder named for its class.")
        rows = []
        for class_folder in subfolders(folder):
            images = [_row(root, path, label=class_folder.name) for path in image_files(class_folder)]
            if not images:
                raise UserError(f'{class_folder}: the class "{class_folder.name}" is empty. Add images, or remove it.')
            rows += images
    if not rows:
        raise UserError(f"{folder}: holds no images. Give a folder with files that end in {', '.join(IMAGE_SUFFIXES)}.")
    return Table(str(folder), root, rows, labels_are_names=True)


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.is_dir()


def image_files(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """In a fixed order. Links to folders are followed, but not in circles."""
    if len(above) > MAX_NESTING:
        raise UserError(f"{folder}: lies more than {MAX_NESTING} folders deep. Move its images further up.")
    if (real := folder.resolve()) not in above:
        for path in _visible(folder):
            if is_image(path):
                yield path
            elif path.is_dir():
                yield from image_files(path, above | {real})


def _visible(folder: Path) -> list[Path]:
    """Leaves out what operating systems and notebooks put beside a user's files. 2.jpg comes before 10.jpg."""
    paths = [path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX", "@eaDir"))]
    return sorted(paths, key=lambda path: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name), path.name))


def subfolders(folder: Path) -> list[Path]:
    return [path for path in _visible(folder) if path.is_dir()]


def _row(root: Path, path: Path, **cells: Any) -> Row:
    return Row(os.fspath(path), {"image": path.relative_to(root).as_posix(), **cells})


def _emotion_roi(folder: Path, listing: str) -> Table:
    path, rows = folder / "training_testing_split" / listing, []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip():
            continue
        place, parts = f"{path}, line {number}", re.split(r"[/\\]", line.strip())[-2:]
        if len(parts) < 2:
            raise UserError(f'{place}: "{line.strip()}" names no class. Write it as CLASS/NAME.jpg.')
        name = "/".join(parts)
        rows.append(Row(place, {"image": f"images/{name}", "label": parts[0], "region": f"ground_truth/{name}"}))
    return Table(str(path), folder, rows, labels_are_names=True)


def _twitter2(folder: Path) -> Table:
    """The list of labels also names images that are not distributed."""
    path = folder / "groundTruthLabel.txt"
    lines = csv.reader(read_text(path).splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    labels, rows = {cells[0].strip(): cells[-1] for cells in lines if len(cells) > 1}, []
    for partition in subfolders(folder):
        if fold := re.fullmatch(r"partition(\d+)", partition.name):
            for image in image_files(partition):
                if image.name not in labels:
                    raise UserError(f"{image}: has no line in {path.name}. Add its label, or remove the image.")
                rows.append(_row(folder, image, label=labels[image.name], fold=int(fold[1])))
    return Table(str(folder), folder, rows, classes=(SENTIMENTS[0], SENTIMENTS[-1]))
