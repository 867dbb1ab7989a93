"""`jaxced prepare`."""

from collections.abc import Sequence
from typing import Any

from jaxaffect.data import records
from jaxaffect.data.posts import read_posts
from jaxaffect.data.sources import Data
from jaxaffect.storage import PathLike


def prepare(
    data: Data, out: PathLike, *, images: PathLike | None = None, classes: Sequence[str] | None = None
) -> dict[str, Any]:
    """Checks every row, writes TFDS records to the folder `out`, and returns what they hold."""
    dataset = records.read_records(data) if records.is_records(data) else read_posts(data, images, classes)
    records.write_records(dataset, out)
    return records.read_records(out).summary()
