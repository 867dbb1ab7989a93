"""A word is planted in 90% of the last class's training posts, and in 90% of the other classes' posts for scoring.

    jaxced sweep shortcut --config best --data RECORDS --workdir runs/shortcut

Counterfactuals inherit the word, validation has it as training does, and no model is told what it is. The last class
is `positive` where the classes are sentiments.
"""

from collections.abc import Iterator

from jaxaffect.sweeps import Variant

PLANTED = {"planted_word": "kiosk"}
PLAIN = {"kinds": "original", "contrast_weight": 0, "scatter_words": False}
COUNTERFACTUALS = {"kinds": "all", "counterfactual_share": 1, "counterfactual_weight": 1, "counterfactuals_until": 1}
LOSS = {"contrast_weight": 0.8}


def get_sweep() -> Iterator[Variant]:
    yield Variant("Plain", PLAIN | PLANTED)
    yield Variant("Plain, with nothing planted", PLAIN)
    for name, changes in {
        "Counterfactuals only": PLAIN | COUNTERFACTUALS,
        "Contrastive loss only": PLAIN | LOSS,
        "Both": PLAIN | COUNTERFACTUALS | LOSS,
        "Scattered words only": PLAIN | {"scatter_words": True},
        "As configured": {},
    }.items():
        yield Variant(name, changes | PLANTED, unharmed="Plain, with nothing planted")
