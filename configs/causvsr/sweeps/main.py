"""CausVSR beside WSCNet and CAM, on the four data sets (the paper's Tables 1 and 2).

jaxcausvsr sweep main --config paper --data FOLDER_OF_DATA_SETS --workdir runs/paper
"""

from collections.abc import Iterator

from jaxaffect.sweeps import Variant


def get_sweep() -> Iterator[Variant]:
    published = {"FI-8": [72.57], "EmotionROI": [59.82], "IAPS-Subset": [95.97], "Twitter II": [82.86]}
    yield Variant("CausVSR", {}, published)
    yield Variant("WSCNet", {"variant": "wscnet"}, {"FI-8": [70.07], "EmotionROI": [58.25], "Twitter II": [81.35]})
    yield Variant("CAM", {"variant": "cam"}, {"FI-8": [68.54], "EmotionROI": [55.72], "Twitter II": [79.13]})
