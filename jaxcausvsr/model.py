"""CausVSR (section 3): features, the causal sentiment map that perception draws from them, and the emotion."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from jaxaffect.encoders.conv_norm import ConvNorm
from jaxaffect.encoders.convolution import Maps
from jaxaffect.encoders.dropout import NO_DROPOUT, Dropout
from jaxaffect.encoders.preprocessing import Colours
from jaxcausvsr.gcem import Gcem
from jaxcausvsr.settings import Settings


class Perceived(NamedTuple):
    scores: Float[Array, "batch classes"]  # The initial classification A.
    sentiment_map: Float[Array, "batch h w"]  # S.
    features: Maps  # I, as GCEM saw it.


class Outputs(NamedTuple):
    logits: Float[Array, "batch classes"]
    activations: Float[Array, "batch h w classes"]  # The final classifier's class activation maps.
    perceived: Perceived | None  # None in plain CAM.


def pool_detectors(maps: Float[Array, "batch h w classes detectors"]) -> Float[Array, "batch classes"]:
    """Cross-spatial pooling: one score for each emotion, whatever the image size (eq. 7)."""
    return maps.mean(axis=(1, 2, 4))


def sentiment_map(
    maps: Float[Array, "batch h w classes detectors"], scores: Float[Array, "batch classes"]
) -> Float[Array, "batch h w"]:
    """S: the sum of the class maps, each weighted by its score (eq. 7)."""
    return jnp.einsum("bhwm,bm->bhw", maps.mean(axis=-1), scores)


class Perception(nnx.Module):
    """Causality-based emotional perception, CEP (section 3.2). It attaches to any feature maps.

    The paper's baselines are this with parts left out: `without_cep` has no GCEM, and `wscnet` no neck either.
    """

    def __init__(self, channels: int, classes: int, settings: Settings, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.classes = classes
        width = channels if settings.variant == "wscnet" else settings.neck_width
        em, causal = settings.dictionary_update == "em", settings.variant == "causvsr"
        self.neck = None if settings.variant == "wscnet" else ConvNorm(channels, width, 3, 1, dtype, rngs)
        self.gcem = Gcem(width, classes, settings.atoms, em, rngs) if causal else None
        self.detectors = nnx.Linear(width + classes * causal, classes * settings.detectors, rngs=rngs)  # g

    def __call__(self, last_stage: Maps) -> Perceived:
        features = (jax.nn.relu(self.neck(last_stage)) if self.neck else last_stage).astype(jnp.float32)
        adjusted = jnp.concatenate([features, self.gcem(features)], axis=-1) if self.gcem else features
        maps = self.detectors(adjusted).reshape(*features.shape[:-1], self.classes, -1)  # eq. 6
        scores = pool_detectors(maps)
        return Perceived(scores, sentiment_map(maps, scores), features)


class CausVsr(nnx.Module):
    """With no `encoder`, the backbone is frozen, and the inputs are its cached stages instead of pixels."""

    def __init__(
        self,
        encoder: Any,
        widths: Sequence[int],
        colours: Colours,
        classes: int,
        settings: Settings,
        dtype: DTypeLike,
    ) -> None:
        rngs, fused = nnx.Rngs(settings.seed), widths[settings.fusion_stage - 1]
        self.encoder, self.colours = encoder, colours
        self.stage, self.printed = settings.fusion_stage, settings.fusion == "printed"
        self.trains_classifier = settings.classification_weight > 0
        self.perception = None if settings.variant == "cam" else Perception(widths[-1], classes, settings, dtype, rngs)
        joined = fused + (0 if self.perception is None else 1 if self.printed else fused)
        self.classifier = nnx.Linear(joined, classes, kernel_init=nnx.initializers.normal(0.01), rngs=rngs)

    def __call__(self, inputs: Any, dropout: Dropout = NO_DROPOUT) -> Outputs:
        if self.encoder:
            stages = self.encoder.stages(self.colours.normalise(inputs), dropout)
            inputs = stages[self.stage - 1], stages[-1]
        perceived = self.perception(dropout(inputs[-1])) if self.perception else None
        joined = dropout(inputs[0]).astype(jnp.float32)
        if perceived:
            s = resize(perceived.sentiment_map, joined.shape[1:3])[..., None]
            joined = jnp.concatenate([s if self.printed else s * joined, joined], axis=-1)
        # Eq. 8. The classifier is linear, so it may come before the pooling, where it gives the activation maps too.
        activations = self.classifier(joined)
        return Outputs(activations.mean(axis=(1, 2)), activations, perceived)


def resize(maps: Float[Array, "batch h w"], size: Sequence[int]) -> Float[Array, "batch new_h new_w"]:
    return jax.image.resize(maps, (len(maps), *size), "linear")


def of_class(activations: Float[Array, "batch h w classes"], classes: Array) -> Float[Array, "batch h w"]:
    return jnp.take_along_axis(activations, classes[:, None, None, None], axis=-1)[..., 0]
