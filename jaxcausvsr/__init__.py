"""CausVSR: the emotion of an image, and the region that evokes it.

import jaxcausvsr

jaxcausvsr.train("quick", "photos/", "runs/first")
jaxcausvsr.load("runs/first").predict("beach.jpg")
"""

from typing import TYPE_CHECKING

from jaxaffect.public import on_first_use

if TYPE_CHECKING:
    from jaxcausvsr.auditing import audit
    from jaxcausvsr.classifier import load
    from jaxcausvsr.demonstration import demo
    from jaxcausvsr.exporting import export
    from jaxcausvsr.inference import evaluate, predict
    from jaxcausvsr.preparation import prepare
    from jaxcausvsr.sweeping import sweep
    from jaxcausvsr.training import train

__all__ = ["audit", "demo", "evaluate", "export", "load", "predict", "prepare", "sweep", "train"]

__getattr__ = on_first_use(__name__)
