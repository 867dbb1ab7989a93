import io

import numpy as np
from PIL import Image

from jaxaffect.data.examples import Dataset, Example
from jaxaffect.data.pictures import Picture
from jaxaffect.reports.data_audit import audit_data


def photo(seed, size=400, kind="PNG"):
    blobs, encoded = np.random.default_rng(seed).integers(256, size=(6, 6, 3), dtype=np.uint8), io.BytesIO()
    Image.fromarray(blobs).resize((size, size), Image.Resampling.BICUBIC).save(encoded, kind)
    return Picture.from_bytes(encoded.getvalue())


def facts(**splits):
    examples = {name: [Example(f"{n}", f"{n}", *row) for n, row in enumerate(rows)] for name, rows in splits.items()}
    return audit_data(Dataset(("bad", "good"), examples)).facts


def test_a_resized_jpeg_of_a_training_image_is_a_leak():
    train = [("good", "", None, photo(seed)) for seed in range(20)]
    found = facts(test=[("good", "", None, photo(3, 250, "JPEG")), ("bad", "", None, photo(99))], train=train)
    assert found["leaks"] == [{"split": "test", "same": "image", "as_in": "train", "examples": 1}]
    assert found["duplicates"]["train"] == {"repeats": 0, "conflicting": 0}


def test_another_target_in_the_same_post_is_no_duplicate():
    train = [("good", "Ann met Bo", (0, 3)), ("bad", "Ann met Bo", (8, 10)), ("bad", "ann  met Bo", (0, 3))]
    found = facts(train=train, validation=[("good", "ANN MET BO", (8, 10)), ("good", "Bo left", (0, 2))])
    assert found["duplicates"]["train"] == {"repeats": 1, "conflicting": 1}
    assert found["leaks"] == [{"split": "validation", "same": "text", "as_in": "train", "examples": 1}]
