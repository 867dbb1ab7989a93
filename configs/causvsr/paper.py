"""CausVSR as published: Res2Net-101 at 448 px, with the schedule of its authors' code.

    jaxcausvsr train --config paper --data FI --workdir runs/fi                           # The paper: 0.726
    jaxcausvsr train --config paper --data EmotionROI --workdir runs/roi                  # 0.598
    jaxcausvsr train --config paper --data TwitterII --workdir runs/t1 --config.fold=1    # 0.829 over folds 1 to 5
    jaxcausvsr train --config paper --data iaps.csv --workdir runs/iaps                   # 0.960

FI and IAPS come as one split, and are cut 80/5/15. This config has not been run with Res2Net's real weights.
"""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.backbone = "timm/res2net101d.in1k"
    config.image_size = 448

    config.perception_weight = 1.0
    config.normal_weight = 0.5
    config.classification_weight = 1.0

    config.optimizer = "sgd"
    config.batch_size = 16
    config.learning_rate = 1e-4
    config.head_rate_multiplier = 10.0
    config.weight_decay = 5e-4
    config.epochs = 30
    config.epochs_per_drop = 7

    config.test_share = 0.15
    config.validation_share = 5 / 85  # Of what the test split leaves.
    return config
