"""A run's work directory: what the run is, whether it has finished, and where its files lie."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from jaxaffect.errors import UserError
from jaxaffect.storage import PathLike, read_json, read_versioned, write_json

FORMAT_VERSION = 1


class Workdir:
    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser().absolute()
        self.latest = self.path / "checkpoints" / "latest"
        self.best = self.path / "checkpoints" / "best"
        self.assets = self.path / "assets"  # What the model needs beside its weights, such as a tokenizer.
        self.metrics = self.path / "metrics.jsonl"
        self.tensorboard = self.path / "tensorboard"
        self._run = self.path / "run.json"
        self._result = self.path / "result.json"

    @contextlib.contextmanager
    def claim(self, run: dict[str, Any]) -> Iterator[None]:
        """Holds the directory for the run that `run` describes: a new one, or the same that it already holds."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout as error:
            raise UserError(
                f"{self.path}: another run is using it. Wait for it, or choose another --workdir."
            ) from error
        try:
            if self.has_checkpoint() and self._run.exists():
                self._check_same(run)
            else:
                self._start(run)
            yield
        finally:
            lock.release()

    def has_checkpoint(self) -> bool:
        return any(step.name.isdecimal() for step in self.path.glob("checkpoints/*/*"))

    def read_run(self, method: str) -> dict[str, Any]:
        """The description of a run that has a model to load."""
        if not self._run.is_file():
            raise UserError(f"{self.path}: holds no run. Give the folder that was the --workdir of `train`.")
        run = read_versioned(self._run, FORMAT_VERSION)
        if run["method"] != method:
            raise UserError(f"{self.path}: holds a {run['method']} model. Use the {run['method']} command.")
        if not any(step.name.isdecimal() for step in self.best.glob("*")):
            raise UserError(f"{self.path}: the run has not reached a validation yet. Run `train` again to go on.")
        return run

    def read_result(self) -> dict[str, Any] | None:
        return read_json(self._result) if self._result.exists() else None

    def write_result(self, result: dict[str, Any]) -> None:
        write_json(self._result, result)

    def _start(self, run: dict[str, Any]) -> None:
        ours = [self.latest.parent, self.assets, self.tensorboard, self.metrics, self._result]
        if self._run.exists():  # It stopped before its first checkpoint, so there is nothing to lose.
            read_versioned(self._run, FORMAT_VERSION)
            for path in ours:
                shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        elif taken := [path.name for path in ours if path.exists()]:
            raise UserError(f"{self.path}: holds {taken[0]}, which `train` would overwrite. Choose another --workdir.")
        write_json(self._run, {"format_version": FORMAT_VERSION, **run})

    def _check_same(self, run: dict[str, Any]) -> None:
        stored = read_versioned(self._run, FORMAT_VERSION)
        before, now = stored["settings"], run["settings"]
        differences = [
            f"{key} was {before[key]} and is {now[key]}" for key in now if before.get(key, now[key]) != now[key]
        ]
        if stored["method"] != run["method"]:
            differences = [f"it is a {stored['method']} run"]
        differences = differences or [
            f"the {name} has changed" for name, key in run["inputs"].items() if stored["inputs"].get(name) != key
        ]
        if differences:
            raise UserError(
                f"{self.path}: holds another run: {'; '.join(differences)}. "
                "Repeat that run's command to resume it, or choose another --workdir."
            )
