"""TFDS records in ArrayRecord files, written and read without TensorFlow.

RECORDS/            the examples, which `tfds.builder_from_directory` opens
  jaxaffect.json    the format version
  images/           a second TFDS data set that holds each distinct image once
"""

import functools
import itertools
import os
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from jaxaffect.data.examples import KINDS, Dataset, Example, content_key
from jaxaffect.data.pictures import Picture
from jaxaffect.data.tfds_files import open_tfds, write_tfds
from jaxaffect.errors import UserError
from jaxaffect.storage import PathLike, atomic, cache_dir, fingerprint, read_versioned, write_json

FORMAT_VERSION = 1
MANIFEST = "jaxaffect.json"
# TFDS holds a shard in memory while it writes it.
EXAMPLES_PER_SHARD = 50_000
IMAGES_PER_SHARD = 256
_TEXTS = ("id", "original_id", "text", "caption", "image_name")


def is_records(data: Any) -> bool:
    return isinstance(data, str | os.PathLike) and (Path(data) / MANIFEST).is_file()


def cached(dataset: Dataset) -> Dataset:
    """The data set as read back from records in the cache, which are written the first time that it is seen."""
    import filelock

    path = cache_dir("records") / _key(dataset)
    path.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(path.with_suffix(".lock")):
        write_records(dataset, path)
    return read_records(path)


def write_records(dataset: Dataset, path: PathLike, runner: Mapping[str, Any] | None = None) -> None:
    """Writes to a new or empty folder. An image that cannot be decoded is left out, and its examples have none."""
    import tensorflow_datasets as tfds

    path, key = Path(path).absolute(), _key(dataset)
    if is_records(path) and read_versioned(path / MANIFEST, FORMAT_VERSION).get("source") == key:
        return
    if path.exists() and (path.is_file() or any(path.iterdir())):
        raise UserError(f"{path}: already holds something else. Choose another folder, or delete this one.")
    pictures = readable_pictures(dataset)
    encode = functools.partial(_encode, {picture.key: row for row, picture in enumerate(pictures)})
    features = {
        **{name: tfds.features.Text() for name in (*_TEXTS, "target", "image_key", "region_key")},
        **dict.fromkeys(("target_start", "target_end", "image_row", "region_row", "fold"), np.int64),
        "label": tfds.features.ClassLabel(names=dataset.classes),
        "kind": tfds.features.ClassLabel(names=KINDS),
    }
    with atomic(path) as scratch:
        write = functools.partial(write_tfds, version=FORMAT_VERSION, runner=runner or {})
        write(scratch, features, dataset.splits, encode, EXAMPLES_PER_SHARD)
        if pictures:
            image_features = {"key": tfds.features.Text(), "image": tfds.features.Tensor(shape=(), dtype=np.str_)}
            write(scratch / "images", image_features, {"images": pictures}, _encode_picture, IMAGES_PER_SHARD)
        manifest = {"classes": dataset.classes, "splits": list(dataset.splits), "source": key}
        write_json(scratch / MANIFEST, {"format_version": FORMAT_VERSION, **manifest})


def readable_pictures(dataset: Dataset) -> list[Picture]:
    """Each distinct image and region map that can be decoded."""
    used = (picture for split in dataset.splits.values() for e in split for picture in (e.image, e.region) if picture)
    distinct = list(dict.fromkeys(used))
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(itertools.compress(distinct, pool.map(Picture.is_readable, distinct)))


def read_records(path: PathLike) -> Dataset:
    """Holds the examples in memory. Their images stay on disk."""
    path = Path(path).absolute()
    manifest = read_versioned(path / MANIFEST, FORMAT_VERSION)
    try:
        classes = tuple(manifest["classes"])
        images = open_tfds(path / "images", "images") if (path / "images").is_dir() else None
        decode = functools.partial(_decode, classes, images)
        splits = {name: list(open_tfds(path, name).map(decode)[:]) for name in manifest["splits"]}
    except (OSError, RuntimeError, ValueError, KeyError) as error:
        raise UserError(f"{path}: the records are damaged ({error}). Delete them and prepare them again.") from error
    return Dataset(classes, splits)


def _key(dataset: Dataset) -> str:
    return fingerprint([FORMAT_VERSION, dataset.classes, {k: content_key(v) for k, v in dataset.splits.items()}])


def _encode(image_rows: Mapping[str, int], example: Example) -> dict[str, Any]:
    record = {name: getattr(example, name) for name in (*_TEXTS, "target", "label", "kind", "fold")}
    record["target_start"], record["target_end"] = example.span or (-1, -1)
    for name, picture in (("image", example.image), ("region", example.region)):
        stored = (picture.key, image_rows[picture.key]) if picture and picture.key in image_rows else ("", -1)
        record[f"{name}_key"], record[f"{name}_row"] = stored
    return record


def _decode(classes: Sequence[str], images: Any, record: dict[str, Any]) -> Example:
    def picture(name: str) -> Picture | None:
        if (row := int(record[f"{name}_row"])) < 0:
            return None
        if images is None:
            raise FileNotFoundError("the folder images/ is missing")
        return Picture(record[f"{name}_key"].decode(), lambda: images[row]["image"])

    return Example(
        **{name: record[name].decode() for name in _TEXTS},
        label=classes[record["label"]],
        kind=KINDS[record["kind"]],
        span=(int(record["target_start"]), int(record["target_end"])) if record["target_start"] >= 0 else None,
        image=picture("image"),
        region=picture("region"),
        fold=int(record["fold"]),
    )


def _encode_picture(picture: Picture) -> dict[str, Any]:
    return {"key": picture.key, "image": picture.read()}
