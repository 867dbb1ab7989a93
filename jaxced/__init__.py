"""CED: the sentiment towards a target in a post and its image, with counterfactual-enhanced debiasing.

import jaxced

jaxced.train("quick", "posts/", "runs/first")
jaxced.load("runs/first").predict("Loved the new Harbour Cafe", target="Harbour Cafe", image="cafe.jpg")
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxced.classifier import load
    from jaxced.demonstration import demo
    from jaxced.inference import evaluate, predict
    from jaxced.preparation import prepare
    from jaxced.training import train

__all__ = ["demo", "evaluate", "load", "predict", "prepare", "train"]

# Imported on first use, so that `--help` does not wait for JAX and the model imports without the data libraries.
_MODULES = {
    "demo": "demonstration",
    "evaluate": "inference",
    "load": "classifier",
    "predict": "inference",
    "prepare": "preparation",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'jaxced' has no attribute {name!r}")
    return getattr(importlib.import_module(f"jaxced.{_MODULES[name]}"), name)
