"""A package's public functions, imported on first use.

`--help` then does not wait for JAX, and a model imports on a host that lacks the data libraries.
"""

import importlib
from collections.abc import Callable
from typing import Any

_MODULES = {
    "audit": "auditing",
    "demo": "demonstration",
    "evaluate": "inference",
    "export": "exporting",
    "load": "classifier",
    "predict": "inference",
    "prepare": "preparation",
    "sweep": "sweeping",
    "train": "training",
}


def on_first_use(package: str) -> Callable[[str], Any]:
    """The `__getattr__` of a method's package."""

    def find(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{package}.{_MODULES[name]}"), name)

    return find
