"""Any image encoder as a backbone: four stages of feature maps, at any image size."""

import dataclasses
from pathlib import Path
from typing import Any, Self

import numpy as np
from flax import nnx
from jax.typing import DTypeLike

from jaxaffect.encoders import hub
from jaxaffect.encoders.dropout import NO_DROPOUT
from jaxaffect.encoders.own import find_class, names_class
from jaxaffect.encoders.preprocessing import IMAGENET, Colours, Preprocessing
from jaxaffect.encoders.pretrained import build_vit, vit_config, vit_names, vit_shape
from jaxaffect.encoders.resnet import ResNet, ResNetShape
from jaxaffect.encoders.siglip import SiglipShape
from jaxaffect.encoders.timm_names import ARCHITECTURES, resnet_names
from jaxaffect.encoders.vit import VitShape
from jaxaffect.encoders.weights import Names, load_weights, save_weights
from jaxaffect.errors import UserError, suggest
from jaxaffect.storage import read_json, write_json

_HEAD_ARGUMENTS = {"global_pool", "num_classes", "drop_rate", "drop_path_rate"}  # None changes the stages.


@dataclasses.dataclass(frozen=True)
class OwnShape:
    """A user's own module, which is built as `CLASS(dtype=..., rngs=...)` and brings its own weights."""

    name: str
    widths: tuple[int, ...]

    @classmethod
    def of(cls, name: str) -> Self:
        own, pixels = find_class("backbone", name), np.zeros((1, 64, 64, 3), np.float32)
        module = own(dtype=np.float32, rngs=nnx.Rngs(0))
        module.eval()
        stages = nnx.eval_shape(lambda module: module.stages(pixels, NO_DROPOUT), module)
        if [stage.ndim for stage in stages] != [4] * 4:
            raise UserError(f"{name}: stages() must give four maps of shape [batch, h, w, channels]. They may repeat.")
        return cls(name, tuple(stage.shape[-1] for stage in stages))


@dataclasses.dataclass(frozen=True)
class Backbone:
    """Everything about a backbone but its weights. A trained model stores it, and so needs no hub to load."""

    shape: Any  # A ResNetShape, a VitShape or an OwnShape.
    colours: Colours

    @classmethod
    def find(cls, name: str, pretrained: bool) -> tuple[Self, Path | None]:
        """The backbone, and the folder of its weights if they are wanted. timm's names describe an untrained one."""
        if names_class(name):
            return cls(OwnShape.of(name), IMAGENET), None
        architecture = name.removeprefix("timm/").partition(".")[0]
        if not pretrained and architecture in ARCHITECTURES and not Path(name).is_dir():
            return cls(ARCHITECTURES[architecture], IMAGENET), None
        folder = hub.locate(name)
        return cls._read(folder), folder if pretrained else None

    @classmethod
    def _read(cls, folder: Path) -> Self:
        config = read_json(path := folder / "config.json")
        if "architecture" not in config:
            return cls(vit_shape(folder), Preprocessing.load(folder).colours)
        if (architecture := config["architecture"]) not in ARCHITECTURES:
            raise UserError(
                f'{path}: timm\'s "{architecture}" is not supported. {suggest(architecture, ARCHITECTURES)}'
            )
        if changed := sorted(config.get("model_args", {}).keys() - _HEAD_ARGUMENTS):
            raise UserError(f"{path}: model_args sets {changed[0]}, which is not supported. Use the standard model.")
        given = config.get("pretrained_cfg", config)
        colours = Colours(tuple(given.get("mean", IMAGENET.mean)), tuple(given.get("std", IMAGENET.deviation)))
        return cls(ARCHITECTURES[architecture], colours)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """The reverse of `dataclasses.asdict`."""
        telling = {"block": ResNetShape, "name": OwnShape, "has_summary": SiglipShape}
        shape: Any = next((kind for field, kind in telling.items() if field in stored["shape"]), VitShape)
        fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in stored["shape"].items()}
        return cls(shape(**fields), Colours(*map(tuple, stored["colours"])))

    @property
    def widths(self) -> tuple[int, ...]:
        return self.shape.widths

    @property
    def is_own(self) -> bool:
        return isinstance(self.shape, OwnShape)

    def stage_shape(self, stage: int, image_size: int) -> tuple[int, int, int]:
        side = (
            image_size // self.shape.patch if isinstance(self.shape, VitShape) else -(-image_size // 2 ** (stage + 1))
        )
        return side, side, self.widths[stage - 1]

    @property
    def names(self) -> Names:
        return resnet_names(self.shape) if isinstance(self.shape, ResNetShape) else vit_names(self.shape)

    def build(self, weights: Path | None, dtype: DTypeLike, seed: int = 0) -> nnx.Module:
        """With the weights in a folder, or with random ones for None."""
        if self.is_own:
            return find_class("backbone", self.shape.name)(dtype=dtype, rngs=nnx.Rngs(seed))

        def untrained() -> nnx.Module:
            shape, rngs = self.shape, nnx.Rngs(seed)
            return ResNet(shape, dtype, rngs) if isinstance(shape, ResNetShape) else build_vit(shape, dtype, rngs)

        return load_weights(untrained, weights, self.names) if weights else untrained()

    def save(self, module: nnx.Module, folder: Path, image_size: int) -> None:
        """As a folder that timm or `transformers` loads, and `find` too."""
        mean, deviation = self.colours
        if isinstance(self.shape, ResNetShape):
            name = next(name for name, shape in ARCHITECTURES.items() if shape == self.shape)
            inputs = {"input_size": (3, image_size, image_size), "mean": mean, "std": deviation, "crop_pct": 1.0}
            pretrained = inputs | {"crop_mode": "squash", "interpolation": "bilinear", "num_classes": 0}
            write_json(folder / "config.json", {"architecture": name, "num_classes": 0, "pretrained_cfg": pretrained})
        else:
            inputs = {"size": {"height": image_size, "width": image_size}, "image_mean": mean, "image_std": deviation}
            write_json(folder / "preprocessor_config.json", inputs | {"image_processor_type": "ViTImageProcessor"})
            write_json(folder / "config.json", vit_config(self.shape))
        save_weights(module, folder, self.names)
