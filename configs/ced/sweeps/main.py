"""CED beside its text alone, its image alone, and plain BERT (the paper's Table I).

    jaxced sweep main --config paper --data twitter2015=RECORDS --workdir runs/paper

Plain BERT is the config's text encoder, on the tweet and the target. The paper's image-only row is ResNet-Target.
"""

from collections.abc import Iterator

from jaxaffect.sweeps import Variant

PLAIN = {"kinds": "original", "contrast_weight": 0}
PAIR = {"model": "jaxced.pair_model:PairModel", "target": "paired", "image_encoder": "none"}


def get_sweep() -> Iterator[Variant]:
    yield Variant("CED", {}, {"Twitter-2015": (80.84, 76.53), "Twitter-2017": (75.54, 74.26)})
    yield Variant("Text only", {"image_encoder": "none"})
    yield Variant(
        "Image only", PLAIN | {"text_encoder": "none"}, {"Twitter-2015": (59.49, 47.79), "Twitter-2017": (57.86, 53.98)}
    )
    yield Variant("Plain BERT", PLAIN | PAIR, {"Twitter-2015": (74.15, 68.86), "Twitter-2017": (68.15, 65.23)})
