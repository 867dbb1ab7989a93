"""The settings that every method has."""

import dataclasses
from typing import Annotated, Literal

from jaxaffect.ranges import COUNT, NOT_NEGATIVE, POSITIVE, SEED, SHARE, UP_TO_ONE


@dataclasses.dataclass(frozen=True)
class TrainerSettings:
    seed: Annotated[int, SEED] = 0
    batch_size: Annotated[int, COUNT] = 32  # Over all devices.
    epochs: Annotated[int, COUNT] = 8
    steps: Annotated[int, NOT_NEGATIVE] = 0  # Overrides `epochs` unless it is 0.
    learning_rate: Annotated[float, POSITIVE] = 2e-5
    head_rate_multiplier: Annotated[float, POSITIVE] = 1.0  # How much faster than the encoder the new layers learn.
    layer_decay: Annotated[float, UP_TO_ONE] = 1.0  # A Transformer layer's rate, as a share of the next one's.
    averaging: Annotated[float, SHARE] = 0.0  # The model is a moving average that looks back this share of the run.
    weight_decay: Annotated[float, NOT_NEGATIVE] = 0.01
    dropout: Annotated[float, SHARE] = 0.1
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    parallel: Literal["jit", "pmap"] = "jit"
    accumulate: Annotated[int, COUNT] = 1  # The parts in which a step takes its batch.
    remat: bool = False  # Computes each encoder layer again for its gradient, instead of keeping its activations.
    attention: Literal["auto", "plain", "fused"] = "auto"  # "fused" gives up dropout on the attention weights.
    init_from: str = ""  # A trained model to start from.
    checkpoint_every: Annotated[int, COUNT] = 1000  # Steps. Each validation saves too.
    select_on: Literal["accuracy", "balanced_accuracy", "macro_f1", "last"] = "macro_f1"
    validation: Literal["given", "cut"] = "given"  # "cut" leaves the data's own validation split unseen.
    validation_share: Annotated[float, SHARE] = 0.1  # What is cut from train, also where the data has no such split.
