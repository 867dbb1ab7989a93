"""The contrastive loss's weight λ, from 0 to 1.2 (the paper's Figure 3).

jaxced sweep lambda --config paper --data twitter2015=RECORDS --workdir runs/paper
"""

from collections.abc import Iterator

from jaxaffect.sweeps import Variant


def get_sweep() -> Iterator[Variant]:
    for tenths in range(13):
        published = {"Twitter-2015": (80.84, 76.53)} if tenths == 8 else {}  # The paper only plots the others.
        yield Variant(f"λ = {tenths / 10}", {"contrast_weight": tenths / 10}, published)
