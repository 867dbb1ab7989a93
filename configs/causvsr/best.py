"""CausVSR's head on a frozen SigLIP."""

from jaxaffect.configs.causvsr import quick
from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = quick.get_config()
    config.backbone = "google/siglip-base-patch16-224"
    config.scatter_colours = True
    config.select_on = "last"
    config.validation_share = 0.05
    config.learning_rate = 5e-4
    config.weight_decay = 15.0
    config.epochs = 6
    return config
