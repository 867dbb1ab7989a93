"""Every key that a CausVSR config can set. The defaults are the paper's values, or those of its authors' code."""

import dataclasses
from typing import Annotated, Literal

from jaxaffect.errors import UserError
from jaxaffect.ranges import COUNT, NOT_NEGATIVE, POSITIVE, SHARE, UP_TO_ONE, Range
from jaxaffect.training.settings import TrainerSettings

ARCHITECTURE = (  # The keys that shape the network.
    *("backbone", "pretrained", "freeze_backbone", "variant"),
    *("neck_width", "atoms", "dictionary_update", "detectors", "fusion", "fusion_stage"),
)


@dataclasses.dataclass(frozen=True)
class Settings(TrainerSettings):
    backbone: str = "timm/res2net101d.in1k"
    pretrained: bool = True
    freeze_backbone: bool = False
    image_size: Annotated[int, Range("from 32 to 2048", lambda pixels: 32 <= pixels <= 2048)] = 448
    min_crop_area: Annotated[float, UP_TO_ONE] = 0.08
    views: Annotated[int, COUNT] = 2  # How many fixed views of each image a frozen backbone sees.
    scatter_colours: bool = False  # Where overall colour goes with the class, gives each view another image's.
    planted_tint: Annotated[float, SHARE] = 0.0  # The strength of the shortcut that `sweep shortcut` plants.

    variant: Literal["causvsr", "without_cep", "wscnet", "cam"] = "causvsr"
    neck_width: Annotated[int, COUNT] = 512
    atoms: Annotated[int, COUNT] = 10  # N, for each class.
    dictionary_update: Literal["gradient", "em"] = "gradient"
    detectors: Annotated[int, COUNT] = 4  # j, for each class.
    fusion: Literal["product", "printed"] = "product"
    fusion_stage: Annotated[int, Range("from 1 to 4", lambda stage: 1 <= stage <= 4)] = 4

    perception_weight: Annotated[float, NOT_NEGATIVE] = 1.0  # λ1 in eq. 10.
    normal_weight: Annotated[float, NOT_NEGATIVE] = 0.5  # λ2.
    classification_weight: Annotated[float, NOT_NEGATIVE] = 1.0  # λ3.
    region_maps: bool = True  # Whether eq. 9 compares with the data's region maps, where it has them.

    optimizer: Literal["sgd", "adamw"] = "sgd"  # SGD's rate drops tenfold at intervals; AdamW's rises, then falls.
    epochs_per_drop: Annotated[int, COUNT] = 7
    batch_size: Annotated[int, COUNT] = 16
    epochs: Annotated[int, COUNT] = 30
    learning_rate: Annotated[float, POSITIVE] = 1e-4
    head_rate_multiplier: Annotated[float, POSITIVE] = 10.0
    weight_decay: Annotated[float, NOT_NEGATIVE] = 5e-4
    dropout: Annotated[float, SHARE] = 0.0
    select_on: Literal["accuracy", "balanced_accuracy", "macro_f1", "last"] = "accuracy"

    fold: Annotated[int, COUNT] = 1  # The partition to test on, where the data has them.
    test_share: Annotated[float, SHARE] = 0.0  # Held out to test on, where the data is one split with no partitions.

    def __post_init__(self) -> None:
        if not self.classification_weight and (self.variant == "cam" or not self.perception_weight):
            raise UserError("config: no loss in use looks at the labels. Give classification_weight a value above 0.")
