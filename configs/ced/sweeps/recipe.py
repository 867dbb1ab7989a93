"""The choices behind `best`, one at a time, from a plain model that has no counterfactuals and no contrastive loss.

    jaxced sweep recipe --config quick --data RECORDS --workdir runs/recipe --tune

It needs reversed examples, invariant ones and captions. Its rates and epochs suit `quick`'s small text encoder.
"""

from collections.abc import Iterator

from jaxaffect.sweeps import Variant

PLAIN = {
    **{"target": "in_place", "kinds": "original", "contrast_form": "bounded", "contrast_weight": 0},
    **{"learning_rate": 1e-4, "layer_decay": 1, "averaging": 0.25, "epochs": 4, "select_on": "last"},
    **{"restore_balance": False, "scatter_words": False},
}
REVERSED = {"kinds": "original,reversed", "epochs": 2}
BALANCED = REVERSED | {"restore_balance": True}


def get_sweep() -> Iterator[Variant]:
    for name, changes in {
        "Plain": {},
        "Target in brackets": {"target": "marked"},
        "Rate 2e-4, falling by 0.7 a layer": {"learning_rate": 2e-4, "layer_decay": 0.7},
        "Reversed examples, balance restored": BALANCED,
        "The same, at a weight of 0.25": BALANCED | {"counterfactual_weight": 0.25},
        "Reversed examples in the pair loss only": REVERSED | {"counterfactual_weight": 0, "pair_weight": 0.3},
        "A quarter of the reversed examples": BALANCED | {"counterfactual_share": 0.25, "epochs": 4},
        "Reversed examples in the first half only": BALANCED | {"counterfactuals_until": 0.5},
        "Reversed examples with soft labels": BALANCED | {"soft_labels": 0.4},
        "Reversed examples as they are": REVERSED,
        "Invariant examples": {"kinds": "original,invariant", "epochs": 2},
        "Bounded loss, λ = 0.8": {"contrast_weight": 0.8},
        "Printed loss, λ = 0.8": {"contrast_weight": 0.8, "contrast_form": "printed"},
        "Captions": {"captions": True},
        "No weight averaging": {"averaging": 0},
        "Target apart": {"target": "apart"},
        "Target as a second sentence": {"target": "paired", "model": "jaxced.pair_model:PairModel"},
    }.items():
        yield Variant(name, PLAIN | changes)
