"""A model's backbone, and the network and inputs that follow from it and the settings."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from jaxaffect.encoders.backbones import Backbone
from jaxaffect.encoders.features import FrozenBackbone
from jaxaffect.training.devices import compute_dtype
from jaxaffect.training.saved import SavedModel
from jaxcausvsr.inputs import Batcher
from jaxcausvsr.model import CausVsr
from jaxcausvsr.settings import Settings


@dataclasses.dataclass(frozen=True)
class Parts:
    settings: Settings
    classes: Sequence[str]
    backbone: Backbone
    assets: Path  # Where the run keeps its copy of a frozen backbone's weights.

    @classmethod
    def of(cls, saved: SavedModel) -> Self:
        run = saved.run
        return cls(Settings(**run["settings"]), run["classes"], Backbone.from_json(run["backbone"]), saved.assets)

    def network(self, weights: Path | None = None) -> CausVsr:
        """`weights` is the folder that a trainable backbone starts from."""
        settings, dtype = self.settings, compute_dtype(self.settings.precision)
        encoder = None if settings.freeze_backbone else self.backbone.build(weights, dtype, settings.seed)
        return CausVsr(encoder, self.backbone.widths, self.backbone.colours, len(self.classes), settings, dtype)

    @functools.cached_property
    def frozen(self) -> FrozenBackbone | None:
        if not self.settings.freeze_backbone:
            return None
        stages = sorted({self.settings.fusion_stage, 4})
        return FrozenBackbone(self.backbone, self.assets, self.settings.image_size, stages)

    def batcher(self) -> Batcher:
        return Batcher(self.settings.image_size, self.frozen)
