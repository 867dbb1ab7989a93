"""How well heat maps find the regions that a data set marks."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from jaxaffect.data.pictures import Picture
from jaxaffect.reports.heat_maps import HeatMap

SIDE = 224  # Both maps are compared at this size.


def region_scores(pairs: Sequence[tuple[HeatMap, Picture]]) -> dict[str, float]:
    """Means over the images. A region is where its map reaches half of its own maximum.

    `pointing` is how often the heat map's peak lies in the true region, and `chance` how often a random point does.
    """
    scores = [_score(heat, region) for heat, region in pairs]
    return {"examples": len(scores)} | {name: float(np.mean([s[name] for s in scores])) for name in scores[0]}


def _score(heat: HeatMap, region: Picture) -> dict[str, float]:
    predicted, truth = _resized(heat), _resized(np.asarray(region.decode().convert("L")))
    truth = truth / max(truth.max(), 1)
    found, true = predicted >= 0.5, truth >= 0.5
    both = (found & true).sum()
    return {
        "pointing": true[predicted == predicted.max()].mean(),  # A flat map points everywhere, and so scores chance.
        "chance": true.mean(),
        "precision": both / max(found.sum(), 1),
        "recall": both / max(true.sum(), 1),
        "f1": 2 * both / max(found.sum() + true.sum(), 1),
        "mean_absolute_error": np.abs(predicted - truth).mean(),
    }


def _resized(grey: np.ndarray) -> np.ndarray:
    return np.asarray(Image.fromarray(grey.astype(np.float32)).resize((SIDE, SIDE), Image.Resampling.BILINEAR))
