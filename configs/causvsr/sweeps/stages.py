"""The map S fused with each of the backbone's stages, B1 to B4 (the paper's Table 4).

jaxcausvsr sweep stages --config paper --data FOLDER_OF_DATA_SETS --workdir runs/paper
"""

from collections.abc import Iterator

from jaxaffect.sweeps import Variant


def get_sweep() -> Iterator[Variant]:
    for stage, on_fi, on_emotion_roi in ((4, 72.57, 59.82), (3, 69.75, 32.91), (2, 67.62, 36.05), (1, 65.96, 35.71)):
        yield Variant(f"B{stage}", {"fusion_stage": stage}, {"FI-8": [on_fi], "EmotionROI": [on_emotion_roi]})
