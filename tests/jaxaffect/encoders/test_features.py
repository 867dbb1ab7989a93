import os
import shutil

import numpy as np
import pytest
from PIL import Image

from jaxaffect.data.pictures import Picture
from jaxaffect.encoders.features import FrozenImageEncoder
from jaxaffect.encoders.untrained import write_tiny_vit

RED, BLUE = (Picture.from_pil(Image.new("RGB", (50, 30), colour)) for colour in ("red", "blue"))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("JAXAFFECT_CACHE", str(tmp_path / "cache"))
    return write_tiny_vit(tmp_path / "vit")


def test_each_distinct_image_is_read_once(folder):
    reads = []
    counted = Picture(RED.key, lambda: reads.append(1) or RED.read())
    FrozenImageEncoder(folder).store([counted, BLUE, counted])
    later = FrozenImageEncoder(folder)
    later.store([counted])
    features = later.features([counted, BLUE])
    assert len(reads) == 1
    assert isinstance(features[RED], np.memmap) and features[RED].shape == later.shape
    assert not np.allclose(features[RED], features[BLUE])


def test_the_cache_can_be_deleted_at_any_time(folder, tmp_path):
    encoder = FrozenImageEncoder(folder)
    encoder.store([RED])
    stored = np.array(encoder.features([RED])[RED])
    shutil.rmtree(tmp_path / "cache")
    features = encoder.features([RED, Picture.from_bytes(b"broken")])
    assert list(features) == [RED]
    np.testing.assert_array_equal(features[RED], stored)


def test_the_key_follows_weights_and_preprocessing_but_not_the_path(folder, tmp_path):
    key, moved = FrozenImageEncoder(folder).key, shutil.copytree(folder, tmp_path / "moved")
    assert FrozenImageEncoder(moved).key == key
    (moved / "preprocessor_config.json").write_text('{"size": 32, "image_mean": [0, 0, 0]}')
    (folder / "model.safetensors").write_bytes((folder / "model.safetensors").read_bytes()[:-1] + b"\x01")
    assert len({key, FrozenImageEncoder(moved).key, FrozenImageEncoder(folder).key}) == 3


def test_the_cache_keeps_to_its_limit_by_dropping_the_least_recently_used(folder, tmp_path, monkeypatch, capsys):
    encoder, green = FrozenImageEncoder(folder), Picture.from_pil(Image.new("RGB", (9, 9), "green"))
    monkeypatch.setenv("JAXAFFECT_FEATURE_CACHE_GB", str(2.5 * 4 * np.prod(encoder.shape) / 1e9))

    def stored():
        return [p for p, features in encoder.features([RED, BLUE, green]).items() if isinstance(features, np.memmap)]

    encoder.store([RED, BLUE])
    for path in (tmp_path / "cache").rglob("*.f32"):
        os.utime(path, (1, 1))
    encoder.store([RED])
    encoder.store([green])
    assert stored() == [RED, green]
    encoder.store([RED, BLUE, green])
    assert stored() == [RED, BLUE] and "computed anew" in capsys.readouterr().err
