"""Deletion and insertion, on a model whose prediction rests on one known corner."""

from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from jaxaffect.data.examples import Example
from jaxaffect.data.pictures import Picture
from jaxcausvsr.erasure import erasure_curves


class Corner:
    settings = SimpleNamespace(image_size=40)

    def outputs(self, examples):
        white = np.array([np.mean(np.asarray(example.image.decode())[:10, :10] == 255) for example in examples])
        return SimpleNamespace(probabilities=np.stack([white, 1 - white], axis=1))


def test_the_true_region_beats_a_random_one():
    examples = [Example("", "", image=Picture.from_pil(Image.new("RGB", (40, 40), "white")))] * 9
    maps = np.zeros((9, 4, 4), np.float32)
    maps[:, 0, 0] = 1
    curves = erasure_curves(Corner(), examples, Corner().outputs(examples).probabilities, maps)
    assert (curves["deletion"], curves["insertion"]) == (pytest.approx([1, 0, 0, 0, 0]), pytest.approx([0, 1, 1, 1, 1]))
    assert curves["deletion_at_random"][1] > 0.7 and curves["insertion_at_random"][1] < 0.3
