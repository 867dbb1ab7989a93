"""The data sets that a sweep's --data names."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxaffect.data.records import is_records
from jaxaffect.data.sources import SHEETS, Data, named_splits
from jaxaffect.errors import UserError
from jaxaffect.sweeps.method import Method


def name_data_sets(method: Method, data: Any) -> dict[str, Data]:
    """From DATA, NAME=DATA or a folder of well-known data sets; a list of those; or a dict from names to data."""
    if type(data) is dict:  # A Hugging Face `DatasetDict` is a dict too, of splits.
        return data
    named: dict[str, Data] = {}
    for given in data if isinstance(data, list | tuple) else [data]:
        for name, found in _named(method, given).items():
            if name in named:
                raise UserError(f'{given}: another data set is called "{name}" too. Name each, as in --data NAME=DATA.')
            named[name] = found
    return named


def _named(method: Method, given: Data) -> Mapping[str, Data]:
    if not isinstance(given, str | os.PathLike):
        return {"data": given}
    path = Path(given).expanduser()
    if not path.exists() and (pair := re.fullmatch(r"([^=/]+)=(.+)", os.fspath(given))):
        return {pair[1]: pair[2]}
    name = _name(path.resolve())
    if path.is_dir() and not (method.benchmark_named(name) or is_records(path) or named_splits(path)):
        sheets = [suffix for kind in SHEETS for suffix in kind]
        inside = [child for child in sorted(path.iterdir()) if child.is_dir() or child.suffix.lower() in sheets]
        known = {_name(c): c for c in inside if method.benchmark_named(_name(c)) and not c.name.endswith("images")}
        return known or {name: given}
    return {name: given}


def _name(path: Path) -> str:
    return path.stem if path.is_file() else path.name
