"""`quick` with a larger text encoder, at the usual rate for one.

    jaxced train --config best --data DATA --workdir runs/best

It has been neither tuned nor scored.
"""

from jaxaffect.configs.ced import quick
from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = quick.get_config()
    config.text_encoder = "FacebookAI/roberta-base"
    config.learning_rate = 2e-5
    config.head_rate_multiplier = 5.0
    config.epochs = 5
    return config
