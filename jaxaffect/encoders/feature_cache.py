"""Arrays that are costly to compute, kept on disk under a size limit and memory-mapped when they are read."""

import contextlib
import math
import os
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Generic, TypeVar

import jax
import numpy as np

from jaxaffect.data.pictures import UnreadableImageError
from jaxaffect.errors import UserError
from jaxaffect.messages import progress, say
from jaxaffect.storage import atomic, cache_dir

Item = TypeVar("Item", bound=Hashable)
Arrays = tuple[np.ndarray, ...]
LIMIT_VARIABLE, DEFAULT_LIMIT_GB = "JAXAFFECT_FEATURE_CACHE_GB", 20


class FeatureCache(Generic[Item]):
    """The outputs of a frozen encoder for items, each of which is an image or a view of one.

    `outputs` names and shapes them. `name` gives an item's key, which follows its content, and `pixels` its input.
    `load` returns the encoder, as a function from a batch of pixels to its outputs.
    """

    def __init__(
        self,
        key: str,
        outputs: Mapping[str, tuple[int, ...]],
        name: Callable[[Item], str],
        pixels: Callable[[Item], np.ndarray],
        load: Callable[[], Callable[[np.ndarray], Sequence[jax.Array]]],
    ) -> None:
        self._folder, self._outputs = cache_dir("features") / key, outputs
        self._name, self._pixels, self._load = name, pixels, load
        self._encoder: Callable[[np.ndarray], Sequence[jax.Array]] | None = None

    def store(self, items: Iterable[Item]) -> None:
        """Adds whichever items the cache lacks and has room for, and then frees the encoder's weights."""
        wanted = list(dict.fromkeys(items))
        item_bytes, limit = 4 * sum(map(math.prod, self._outputs.values())), _limit()
        if len(wanted) * item_bytes > limit:
            say(
                f"The image features take {len(wanted) * item_bytes / 1e9:.1f} GB, so some are computed anew each time "
                f"that they are used. To keep them all, raise {LIMIT_VARIABLE} from {limit / 1e9:g}."
            )
            wanted = wanted[: limit // item_bytes]
        missing = [item for item in wanted if not all(map(_touch, self._paths(item)))]
        if missing:
            _evict(limit - len(wanted) * item_bytes, keep={path for item in wanted for path in self._paths(item)})
        with progress("features", len(missing), "image") as bar:
            for item, arrays in self._encode(missing):
                for path, array in zip(self._paths(item), arrays, strict=True):
                    with atomic(path) as scratch:
                        scratch.write_bytes(np.asarray(array, np.float32).tobytes())
                bar.update()
        self._encoder = None

    def get(self, items: Iterable[Item]) -> dict[Item, Arrays]:
        """The outputs for each item that is readable. Those that the cache lacks are computed, and not added to it."""
        found, missing = {}, []
        for item in dict.fromkeys(items):
            try:
                # Bare values, not .npy: its header is read by `ast`, which fails in threads on Python 3.11.
                files = zip(self._paths(item), self._outputs.values(), strict=True)
                found[item] = tuple(np.memmap(path, np.float32, "r", shape=shape) for path, shape in files)
            except (OSError, ValueError):
                missing.append(item)
        return found | dict(self._encode(missing))

    def _paths(self, item: Item) -> list[Path]:
        name = self._name(item)
        return [self._folder / name[:2] / f"{name}-{output}.f32" for output in self._outputs]

    def _encode(self, items: Sequence[Item]) -> Iterator[tuple[Item, Arrays]]:
        if not items:
            return
        self._encoder = encoder = self._encoder or self._load()
        size = 1 if jax.default_backend() == "cpu" else 32  # One shape, so that no result depends on its batch.
        batches = [items[start : start + size] for start in range(0, len(items), size)]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            upcoming = pool.map(self._pixels_if_readable, batches[0])
            for batch, following in zip(batches, [*batches[1:], []], strict=True):
                decoded = {item: pixels for item, pixels in zip(batch, upcoming, strict=True) if pixels is not None}
                upcoming = pool.map(self._pixels_if_readable, following)
                if decoded:
                    stacked = np.stack(list(decoded.values()))
                    outputs = jax.device_get(encoder(np.resize(stacked, (size, *stacked.shape[1:]))))
                    yield from zip(decoded, zip(*outputs, strict=True), strict=False)

    def _pixels_if_readable(self, item: Item) -> np.ndarray | None:
        try:
            return self._pixels(item)
        except UnreadableImageError:
            return None


def _limit() -> int:
    given = os.environ.get(LIMIT_VARIABLE, DEFAULT_LIMIT_GB)
    try:
        return max(int(float(given) * 1e9), 0)
    except (ValueError, OverflowError) as error:
        raise UserError(f'{LIMIT_VARIABLE}: cannot be "{given}". Give a number of gigabytes.') from error


def _touch(path: Path) -> bool:
    """Marks a file as just used, and says whether it exists."""
    try:
        os.utime(path)
    except FileNotFoundError:
        return False
    return True


def _evict(room: int, keep: Collection[Path]) -> None:
    """Deletes the least recently used files until those outside `keep` fit in `room` bytes."""
    others = []
    for path in cache_dir("features").glob("*/*/[!.]*.f32"):
        if path not in keep:
            with contextlib.suppress(FileNotFoundError):  # Another run may be evicting too.
                others.append((path.stat(), path))
    for stat, path in sorted(others, key=lambda pair: -pair[0].st_mtime):
        room -= stat.st_size
        if room < 0:
            path.unlink(missing_ok=True)
