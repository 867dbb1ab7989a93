"""`quick` with more views of each image.

    jaxcausvsr train --config best --data DATA --workdir runs/best

It has been neither tuned nor scored.
"""

from jaxaffect.configs.causvsr import quick
from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = quick.get_config()
    config.views = 6
    config.epochs = 6
    return config
