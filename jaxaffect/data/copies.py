"""Images that look the same, though they were resized or saved again."""

import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from PIL import Image
from scipy import sparse, spatial

from jaxaffect.data.pictures import Picture

SIDE, TOLERANCE = 16, 6  # Thumbnails of this many pixels a side, in which no value differs by more than this of 255.


def look_alikes(pictures: Iterable[Picture]) -> dict[Picture, int]:
    """A number for each picture, which those that look the same share."""
    if not (distinct := list(dict.fromkeys(pictures))):
        return {}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        thumbnails, owners = np.unique(list(pool.map(_thumbnail, distinct)), axis=0, return_inverse=True)
    pairs = spatial.KDTree(thumbnails).query_pairs(TOLERANCE, p=np.inf, output_type="ndarray")
    links = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(thumbnails),) * 2)
    _, groups = sparse.csgraph.connected_components(links, directed=False)
    return dict(zip(distinct, groups[owners.ravel()].tolist(), strict=True))


def _thumbnail(picture: Picture) -> np.ndarray:
    return np.asarray(picture.decode(at_least=8 * SIDE).resize((SIDE, SIDE), Image.Resampling.BILINEAR)).ravel()
