"""CED without each of its parts (the paper's Table III).

    jaxced sweep ablations --config paper --data twitter2015=RECORDS --workdir runs/paper

The paper's "w/o Adapt-contra" may mean no contrastive loss or no adaptive weight, so both stand beside its figure.
"""

from collections.abc import Iterator

from jaxaffect.sweeps import Variant


def get_sweep() -> Iterator[Variant]:
    for name, changes, on_2015, on_2017 in (
        ("CED", {}, (80.84, 76.53), (75.54, 74.26)),
        ("w/o Senti-rev", {"kinds": "original,invariant"}, (79.33, 75.42), (74.49, 73.26)),
        ("w/o Senti-inv", {"kinds": "original,reversed"}, (79.93, 76.02), (74.88, 73.74)),
        ("w/o Counter-fact", {"kinds": "original"}, (79.13, 75.05), (74.32, 72.79)),
        ("w/o Adapt-contra (λ = 0)", {"contrast_weight": 0}, (79.61, 75.36), (74.11, 72.87)),
        ("w/o Adapt-contra (w = 1)", {"adaptive": False}, (79.61, 75.36), (74.11, 72.87)),
    ):
        yield Variant(name, changes, {"Twitter-2015": on_2015, "Twitter-2017": on_2017})
