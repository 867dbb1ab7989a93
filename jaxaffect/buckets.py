"""gs:// paths, through etils. All work happens on local copies, which are downloaded and uploaded here."""

import contextlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxaffect.errors import UserError
from jaxaffect.storage import atomic, cache_dir, fingerprint

# A bucket cannot rename a folder. This file, written last, lists the files of the latest complete upload.
LISTING = ".uploaded.json"


def in_bucket(path: Any) -> bool:
    return str(path).startswith("gs://")


def local(path: Any) -> Any:
    """A copy in the cache of a file or folder in a bucket, made again when that changes. Anything else as it is."""
    if not in_bucket(path):
        return path
    with reaching(path) as remote:
        if not remote.exists():
            raise UserError(f"{path}: no such file or folder. Check the path.")
        root, names = (remote, _listed(remote)) if remote.is_dir() else (remote.parent, [remote.name])
        stats = [(root / name).stat() for name in names]
        copy = cache_dir("buckets") / fingerprint([str(remote), names, [(s.length, s.mtime) for s in stats]])
        if not copy.exists():
            with atomic(copy) as scratch:
                _download(root, names, scratch / remote.name if root is remote else scratch)
        return copy / remote.name


@contextlib.contextmanager
def written(path: Any) -> Iterator[Path]:
    """Where to write a file or a new folder that is meant for `path`."""
    if not in_bucket(path):
        yield Path(path).expanduser()
        return
    with reaching(path) as remote:
        if remote.is_dir() and _listed(remote):
            raise UserError(f"{path}: already holds something. Choose another folder, or delete this one.")
    with scratch_folder() as folder:
        yield (place := folder / remote.name)
        if place.is_dir():
            Mirror(path, place).upload()
        else:
            with reaching(path):
                _copy(place, remote)


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """In the cache, since the system's temporary folder is often too small for a model."""
    (parent := cache_dir("scratch")).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        yield Path(folder)


class Mirror:
    """A local folder that stands for one in a bucket."""

    def __init__(self, path: Any, folder: Path) -> None:
        self._path, self._folder = path, folder
        self._uploaded: dict[str, tuple[int, int]] = {}

    def download(self) -> None:
        with reaching(self._path) as remote:
            _download(remote, _listed(remote) if remote.exists() else [], self._folder)
        self._uploaded = self._files()

    def upload(self) -> None:
        """Sends what has changed, and deletes only files that it had sent or downloaded."""
        files = self._files()
        with reaching(self._path) as remote:
            if not self._uploaded:
                (remote / LISTING).write_text("[]")
            for name, _ in files.items() - self._uploaded.items():
                _copy(self._folder / name, remote / name)
            (remote / LISTING).write_text(json.dumps(sorted(files)))
            for name in self._uploaded.keys() - files.keys():
                (remote / name).unlink(missing_ok=True)
        self._uploaded = files

    def _files(self) -> dict[str, tuple[int, int]]:
        stats = {path: path.stat() for path in self._folder.rglob("[!.]*") if path.is_file()}
        return {path.relative_to(self._folder).as_posix(): (s.st_size, s.st_mtime_ns) for path, s in stats.items()}


@contextlib.contextmanager
def reaching(path: Any) -> Iterator[Any]:
    from etils import epath

    try:
        yield epath.Path(path)
    except UserError:
        raise
    except Exception as error:  # The storage and authentication libraries' errors share no base.
        cause = str(error).partition("\n")[0][:200] or type(error).__name__
        raise UserError(f"{path}: the transfer has failed ({cause}). Check the path, credentials and disk.") from error


def _listed(remote: Any) -> list[str]:
    if (remote / LISTING).exists():
        return json.loads((remote / LISTING).read_text())
    return sorted(_walk(remote, ""))


def _walk(folder: Any, prefix: str) -> Iterator[str]:
    for path in folder.iterdir():
        if path != folder and not path.name.startswith("."):  # A folder made in the console lists itself.
            yield from _walk(path, f"{prefix}{path.name}/") if path.is_dir() else [prefix + path.name]


def _download(remote: Any, names: list[str], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        if not (target := (folder / name).resolve()).is_relative_to(folder.resolve()):
            raise UserError(f'{remote}: the name "{name}" points outside the folder. Remove it.')
        target.parent.mkdir(parents=True, exist_ok=True)
        _copy(remote / name, target)


def _copy(source: Any, target: Any) -> None:
    with source.open("rb") as reader, target.open("wb") as writer:
        shutil.copyfileobj(reader, writer, 2**24)
