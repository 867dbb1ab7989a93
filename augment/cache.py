"""Paid and slow results, kept by their content and settings.

Each is a file of its own that appears whole, so runs on many machines can share the folder without locks.
"""

import json
from pathlib import Path
from typing import Any

from jaxaffect.storage import PathLike, atomic, cache_dir, read_versioned, write_json

FORMAT_VERSION = 1


class Cache:
    def __init__(self, folder: PathLike | None = None) -> None:
        self.folder = Path(folder).expanduser() if folder else cache_dir("augment")
        self._manifest = self.folder / "augment-cache.json"
        if self._manifest.exists():
            read_versioned(self._manifest, FORMAT_VERSION)

    def create(self) -> None:
        """Finds out that the folder cannot be written before anything is paid for."""
        write_json(self._manifest, {"format_version": FORMAT_VERSION})

    def path(self, stage: str, key: str, suffix: str = ".json") -> Path:
        return self.folder / stage / key[:2] / f"{key}{suffix}"

    def get(self, stage: str, key: str) -> Any:
        """None if there is no such result, or if a power cut has left only part of it."""
        try:
            return json.loads(self.path(stage, key).read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def put(self, stage: str, key: str, value: Any) -> None:
        with atomic(self.path(stage, key)) as scratch:
            scratch.write_text(json.dumps(value), encoding="utf-8")

    def keys(self, stage: str) -> list[str]:
        return sorted(path.stem for path in self.folder.glob(f"{stage}/*/[!.]*.json"))

    def remove(self, stage: str, key: str) -> None:
        self.path(stage, key).unlink(missing_ok=True)
