"""CausVSR's head on the cached features of a frozen SigLIP, with colours scattered where they give the class away.

    jaxcausvsr train --config best --data TwitterII --workdir runs/best --config.fold=1

Two cores encode about four views a second, and each image has two. Training then takes under a minute.
The five folds score about 0.79, and 0.75 in balanced accuracy. Its maps have not been scored against true regions.
"""

from jaxaffect.configs.causvsr import quick
from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = quick.get_config()
    config.backbone = "google/siglip-base-patch16-224"
    config.scatter_colours = True
    config.learning_rate = 5e-4
    config.weight_decay = 15.0
    config.epochs = 6
    config.select_on = "last"  # A few dozen validation images cannot tell epochs apart.
    config.validation_share = 0.05
    return config
