"""The cache's place, content keys, and writes that happen wholly or not at all."""

import contextlib
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import platformdirs

from jaxaffect.errors import UserError

PathLike = str | os.PathLike[str]


def cache_dir(name: str) -> Path:
    """One part of the cache. Everything in it can be made again."""
    root = os.environ.get("JAXAFFECT_CACHE") or platformdirs.user_cache_dir("jaxaffect")
    return Path(root).expanduser().absolute() / name


def fingerprint(value: Any) -> str:
    """A short key for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


@contextlib.contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yields a scratch path for a file or folder, which takes the name `path` only if the block succeeds."""
    if "gs:" in path.parts:
        raise UserError("This output cannot go to a gs:// path. Write it to a local folder, and copy that.")
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        scratch.unlink(missing_ok=True)


def write_json(path: Path, value: Any) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(value, indent=2) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UserError(f"{path}: cannot be read as JSON ({error}). Restore or correct the file.") from error


def read_versioned(path: Path, supported: int, needed: Iterable[str] = ()) -> dict[str, Any]:
    """Reads a JSON file that this package wrote, and refuses one from a later release."""
    stored = read_json(path)
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if not isinstance(version, int):
        raise UserError(f"{path}: has no format version, so jaxaffect did not write it. Check the path.")
    if version > supported:
        raise UserError(f"{path}: has format {version}, and this release reads up to {supported}. Upgrade jaxaffect.")
    if missing := [key for key in needed if key not in stored]:
        raise UserError(f'{path}: is damaged, and has no "{missing[0]}". Restore it from a copy.')
    return stored
