"""Keeps two runs from writing to one work directory."""

import contextlib
import itertools
import threading
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from jaxaffect.buckets import reaching
from jaxaffect.errors import UserError

LOCK = ".lock"
HEARTBEAT = 5.0  # Seconds.


@contextlib.contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """The system releases the lock if the process dies."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / LOCK).acquire(blocking=False)
    except filelock.Timeout as error:
        raise _taken(folder) from error
    with held:
        yield


@contextlib.contextmanager
def lock_bucket(path: str) -> Iterator[None]:
    """A bucket has no locks, so the holder keeps rewriting a file. One that stays unchanged was left by a dead run."""
    owner, done = uuid.uuid4().hex, threading.Event()
    with reaching(path) as remote:
        lock = remote / LOCK
        if seen := _read(lock):
            time.sleep(4 * HEARTBEAT)
            if _read(lock) not in (seen, ""):
                raise _taken(path)
        lock.write_text(owner)
        time.sleep(HEARTBEAT / 2)  # Of two runs that start together, the later to write wins.
        if _read(lock) != owner:
            raise _taken(path)

    def beat() -> None:
        for count in itertools.count():
            with contextlib.suppress(UserError), reaching(path):  # The next beat tries again.
                lock.write_text(f"{owner} {count}")
            if done.wait(HEARTBEAT):
                return

    (heart := threading.Thread(target=beat, daemon=True)).start()
    try:
        yield
    finally:
        done.set()
        heart.join()
        with contextlib.suppress(UserError), reaching(path):
            lock.unlink()


def _read(lock: Any) -> str:
    return lock.read_text() if lock.exists() else ""


def _taken(path: Any) -> UserError:
    return UserError(f"{path}: another run is using it. Wait for it, or choose another --workdir.")
