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
