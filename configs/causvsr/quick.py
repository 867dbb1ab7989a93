"""CausVSR's head on the cached features of a frozen DINOv2-small, regularised for a few hundred photos.

    jaxcausvsr train --config quick --data TwitterII --workdir runs/quick --config.fold=1

That takes about three minutes on two cores, and 15 seconds once the features are cached.
The five folds score about 0.80.
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.backbone = "facebook/dinov2-small"
    config.freeze_backbone = True
    config.image_size = 224
    config.views = 2
    config.neck_width = 64
    config.region_maps = False
    config.optimizer = "adamw"
    config.learning_rate = 1e-3
    config.head_rate_multiplier = 1.0
    config.weight_decay = 30.0  # Only for a frozen backbone: one that trains would forget what it knows.
    config.dropout = 0.6
    config.epochs = 4
    return config
