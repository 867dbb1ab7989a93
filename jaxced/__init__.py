"""CED: the sentiment towards a target in a post and its image, with counterfactual-enhanced debiasing.

import jaxced

jaxced.train("quick", "posts/", "runs/first")
jaxced.load("runs/first").predict("Loved the new Harbour Cafe", target="Harbour Cafe", image="cafe.jpg")
"""

from typing import TYPE_CHECKING

from jaxaffect.public import on_first_use

if TYPE_CHECKING:
    from jaxced.auditing import audit
    from jaxced.classifier import load
    from jaxced.demonstration import demo
    from jaxced.exporting import export
    from jaxced.inference import evaluate, predict
    from jaxced.preparation import prepare
    from jaxced.sweeping import sweep
    from jaxced.training import train

__all__ = ["audit", "demo", "evaluate", "export", "load", "predict", "prepare", "sweep", "train"]

__getattr__ = on_first_use(__name__)
