"""The choices behind `best`, one at a time.

    jaxcausvsr sweep recipe --config best --data TABLE --workdir runs/recipe --seeds 1

To cross-validate, list only the training images in TABLE, with a `fold` column.
"""

from collections.abc import Iterator

from jaxaffect.sweeps import Variant

RESNET = {"backbone": "timm/resnet18.a1_in1k"}
FINE_TUNED = {"freeze_backbone": False, "learning_rate": 1e-4, "head_rate_multiplier": 10, "weight_decay": 0.05}


def get_sweep() -> Iterator[Variant]:
    for name, changes in {
        "As configured": {},
        "One atom a class": {"atoms": 1},
        "The dictionary by EM steps": {"dictionary_update": "em"},
        "No target for the map": {"normal_weight": 0},
        "No mirror images in training": {"views": 1},
        "DINOv2-small": {"backbone": "facebook/dinov2-small"},
        "ResNet-18": RESNET,
        "No mirror images, at 288 px": {"views": 1, "image_size": 288},
        "ResNet-18 at 128 px": RESNET | {"image_size": 128},
        "ResNet-18 at 128 px, fine-tuned": RESNET
        | FINE_TUNED
        | {"image_size": 128, "min_crop_area": 0.5, "dropout": 0.2},
    }.items():
        yield Variant(name, changes)
