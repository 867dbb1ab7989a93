"""CED's counterfactuals and loss on another model: the caption model, EF-CapTrBERT (the paper's Table II).

    jaxced sweep models --config paper --data twitter2015=RECORDS --workdir runs/paper

The paper's figures are those of EF-CapTrBERT-DE, which is built on BERTweet.
"""

from collections.abc import Iterator

from jaxaffect.configs.ced.sweeps.main import PAIR, PLAIN

from jaxaffect.sweeps import Variant

CAPTIONS = PAIR | {"captions": True}


def get_sweep() -> Iterator[Variant]:
    yield Variant("Caption model", CAPTIONS | PLAIN, {"Twitter-2015": (77.92, 73.90), "Twitter-2017": (72.30, 70.20)})
    yield Variant("Caption model with CED", CAPTIONS, {"Twitter-2015": (79.43, 74.63), "Twitter-2017": (74.08, 71.85)})
