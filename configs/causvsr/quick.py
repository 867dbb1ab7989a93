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
    config.weight_decay = 0.05
    config.dropout = 0.2
    config.epochs = 8
    config.select_on = "macro_f1"  # On a small, lopsided validation split, accuracy favours the larger class.
    return config
