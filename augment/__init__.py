"""Counterfactual text and images for CED (section III-B of its paper), from a data set to TFDS records.

import augment

augment.augment("posts/", "records/", rewriter="openai", budget=5)
"""

from typing import Any

from augment.options import Options

__all__ = ["Options", "augment"]


def augment(data: Any, out: Any, **options: Any) -> dict[str, Any]:
    """Writes the data set, with counterfactuals of its training split, as records. See `Options`."""
    checked = Options(**options)
    from augment.pipeline import run  # Only now, so that --help and a mistaken option answer at once.

    return run(data, out, checked)
