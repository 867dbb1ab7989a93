"""CausVSR with and without CEP (the paper's Table 3), and without each of its losses.

jaxcausvsr sweep ablations --config paper --data FOLDER_OF_DATA_SETS --workdir runs/paper
"""

from collections.abc import Iterator

from jaxaffect.sweeps import Variant


def get_sweep() -> Iterator[Variant]:
    yield Variant("CausVSR", {}, {"FI-8": [72.57], "EmotionROI": [59.82]})
    yield Variant("w/o CEP", {"variant": "without_cep"}, {"FI-8": [71.58], "EmotionROI": [59.63]})
    for loss in ("perception", "normal", "classification"):
        yield Variant(f"w/o the {loss} loss", {f"{loss}_weight": 0})
