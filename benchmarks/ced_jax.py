"""CED's bare step in JAX, with random weights. `benchmarks.ced` runs it."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from flax import nnx

from benchmarks.timing import time_jax
from jaxaffect.data.pictures import Picture
from jaxaffect.data.sampling import Shares
from jaxaffect.encoders.bert import Bert, BertShape
from jaxaffect.training.devices import compute_dtype
from jaxaffect.training.optimizers import adamw
from jaxaffect.training.process import keep_compiled_programs, keep_freed_memory
from jaxced.inputs import Batcher, TrainingBatches
from jaxced.model import Ced
from jaxced.objective import Debiased, Objective, scalars_at
from jaxced.posts import Post
from jaxced.settings import Settings

ROBERTA_BASE = BertShape(50265, 768, 12, 12, 3072, positions=514, token_types=1, epsilon=1e-5, first_position=2)
FEATURES = (197, 768)


def main(path: str, steps: str, precision: str, keep_together: str) -> None:
    keep_freed_memory()
    keep_compiled_programs()
    image, patches = Picture.from_bytes(b""), np.random.default_rng(0).standard_normal(FEATURES, np.float32)
    posts = [
        Post(tuple(post["sentence"]), tuple(post["target"]), (0, len(post["target"])), image, post["label"])
        for post in json.loads(Path(path).read_text())
    ]

    def features(pictures: Sequence[Picture]) -> dict[Picture, np.ndarray]:
        return dict.fromkeys(pictures, patches)

    settings, dtype, rngs = Settings(), compute_dtype(precision), nnx.Rngs(0)
    groups = [post.sentence for post in posts] if keep_together == "sentence" else range(len(posts))
    batches = TrainingBatches(Batcher(True, features, FEATURES), posts, groups, settings, Shares())
    model = Ced(Bert(ROBERTA_BASE, dtype, rngs), FEATURES[1], 3, heads=12, in_place=False, dtype=dtype, rngs=rngs)
    loss, scalars = Objective.of(settings), scalars_at(settings, steps=100, step=10)
    time_jax(Debiased(model, model.width, rngs), loss, adamw, scalars, batches, int(steps))


if __name__ == "__main__":
    main(*sys.argv[1:])
