"""From a config (a shipped name, a Python file or a mapping) and overrides to a method's checked settings."""

import contextlib
import importlib.resources
import math
import os
import runpy
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from jaxaffect.errors import UserError, suggest

Settings = TypeVar("Settings")
Config = Any  # A name, a path, a ConfigDict or a plain mapping.

_TRUTHS = {"true": True, "false": False}


def load_settings(
    kind: type[Settings], method: str, config: Config, overrides: Mapping[str, Any] | None = None
) -> Settings:
    """A key that the config leaves out keeps the default that `kind`, a dataclass, gives it."""
    return kind(**read_values(kind, method, config, overrides))


def read_values(kind: type, method: str, config: Config, overrides: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The keys that are set, each checked on its own."""
    given = config
    if isinstance(config, str | os.PathLike):
        path = find_file(config, f"jaxaffect.configs.{method}", "config")
        given, _ = call_in_file(path, "get_config", "return a ConfigDict")
    if not hasattr(given, "items"):
        raise UserError(f"{config}: the config is a {type(given).__name__}. Return a ConfigDict from get_config().")
    hints = get_type_hints(kind, include_extras=True)
    values = {**dict(given.items()), **(overrides or {})}
    for key in values:
        if key not in hints:
            raise UserError(f'config: there is no key "{key}". {suggest(key, hints)}')
    return {key: _convert(key, value, hints[key]) for key, value in values.items()}


def find_file(name: str | os.PathLike[str], package: str, what: str) -> Path:
    """The user's file, or else the one of that name in the package."""
    if Path(name).is_file():
        return Path(name)
    files = (Path(str(file)) for file in importlib.resources.files(package).iterdir())
    shipped = {file.stem: file for file in files if file.match("[!_]*.py")}
    if name not in shipped:
        raise UserError(f"{name}: is neither a file nor a shipped {what}. {suggest(str(name), sorted(shipped))}")
    return shipped[str(name)]


def call_in_file(path: Path, name: str, duty: str, finish: Callable[[Any], Any] = lambda x: x) -> tuple[Any, str]:
    """What `finish` makes of the result of the file's function, and the file's docstring."""
    try:
        names = runpy.run_path(str(path))
        result = finish(names[name]()) if name in names else None
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        place = f"{path}, line {lines[-1]}" if lines else path
        raise UserError(f"{place}: {type(error).__name__}: {error}. Correct the file.") from error
    if name not in names:
        raise UserError(f"{path}: has no {name}(). Define it, and {duty}.")
    return result, names["__doc__"] or ""


def _convert(key: str, value: Any, hint: Any) -> Any:
    """Values from the command line arrive as text, so every value is read from its text."""
    text = "none" if value is None else str(value)
    if get_origin(hint) is Literal:
        if text not in get_args(hint):
            raise UserError(f'config: {key} cannot be "{text}". {suggest(text, get_args(hint))}')
        return text
    if hint is bool:
        if text.lower() not in _TRUTHS:
            raise UserError(f'config: {key} cannot be "{text}". Give true or false.')
        return _TRUTHS[text.lower()]
    if get_origin(hint) is not Annotated:
        return ",".join(value) if isinstance(value, list | tuple) else text
    kind, allowed = get_args(hint)
    with contextlib.suppress(ValueError):
        number = float(text)
        if math.isfinite(number) and kind(number) == number and allowed.holds(number):
            return kind(number)
    raise UserError(f'config: {key} cannot be "{text}". Give a {"whole " * (kind is int)}number {allowed.description}.')
