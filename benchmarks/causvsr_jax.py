"""CausVSR's bare step in JAX. `benchmarks.causvsr` runs it."""

import sys

import numpy as np

from benchmarks.timing import time_jax
from jaxaffect.encoders.backbones import Backbone
from jaxaffect.training.devices import compute_dtype
from jaxaffect.training.optimizers import sgd
from jaxaffect.training.process import keep_compiled_programs, keep_freed_memory
from jaxcausvsr.inputs import REGION_SIZE, Batch
from jaxcausvsr.model import CausVsr
from jaxcausvsr.objective import objective, scalars_at
from jaxcausvsr.settings import Settings

CLASSES = 8


def main(batch_size: str, steps: str, precision: str) -> None:
    keep_freed_memory()
    keep_compiled_programs()
    settings, dtype, slots, rng = Settings(), compute_dtype(precision), (1, int(batch_size)), np.random.default_rng(0)
    backbone, _ = Backbone.find(settings.backbone, pretrained=False)
    batch = Batch(
        inputs=rng.integers(256, size=(*slots, settings.image_size, settings.image_size, 3), dtype=np.uint8),
        readable=np.ones(slots, bool),
        regions=np.zeros((*slots, REGION_SIZE, REGION_SIZE), np.uint8),
        has_region=np.zeros(slots, bool),
        labels=rng.integers(CLASSES, size=slots, dtype=np.int32),
    )
    model = CausVsr(backbone.build(None, dtype), backbone.widths, backbone.colours, CLASSES, settings, dtype)
    time_jax(model, objective, sgd, scalars_at(settings, 100, 100, 0), lambda step: batch, int(steps))


if __name__ == "__main__":
    main(*sys.argv[1:])
