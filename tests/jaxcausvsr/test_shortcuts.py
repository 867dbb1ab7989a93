import numpy as np
import pytest
from PIL import Image
from scipy import stats

import jaxcausvsr
from jaxaffect.data.examples import Example
from jaxaffect.data.pictures import Picture
from jaxaffect.encoders.untrained import write_tiny_vit
from jaxcausvsr.shortcuts import ColourScatter, explained_by_class, with_planted_tint
from tests.commands import read_csv

CLASSES = ("across", "down")


def stripes(number):
    rng = np.random.default_rng(number)
    pixels = rng.normal(90, 5, (32, 32, 3)) + rng.normal(0, 12, 3) + 70 * (np.arange(32) // 2 % 2)[:, None, None]
    return Image.fromarray((pixels.swapaxes(0, 1) if number % 2 else pixels).astype(np.uint8))


@pytest.fixture(scope="module")
def photos():
    return [Example(str(n), str(n), CLASSES[n % 2], image=Picture.from_pil(stripes(n))) for n in range(300)]


def pixels(example):
    return np.asarray(example.image.decode(), float)


def share_in_own_tint(examples):
    return np.mean([(pixels(e)[..., 0].mean() > pixels(e)[..., 1].mean()) == (e.label == "across") for e in examples])


def test_the_tint_follows_the_class_and_then_nothing(photos):
    planted, moved = (with_planted_tint(photos, 0.5, CLASSES, moved=moved) for moved in (False, True))
    assert [share_in_own_tint(planted), share_in_own_tint(moved)] == pytest.approx([0.9, 0.5], abs=0.06)
    blends = [Image.blend(stripes(0), Image.new("RGB", (32, 32), hue), 0.5) for hue in ("red", "cyan")]
    assert min(np.abs(pixels(planted[0]) - blend).max() for blend in blends) <= 1


def test_scattering_breaks_that_link_and_keeps_what_is_shown(photos):
    scatter = ColourScatter(planted := with_planted_tint(photos, 0.5, CLASSES))
    scattered = [scatter(example, 0) for example in planted]
    assert share_in_own_tint(scattered) == pytest.approx(0.5, abs=0.08)
    assert np.corrcoef(pixels(scattered[0])[..., 0].ravel(), pixels(photos[0])[..., 0].ravel())[0, 1] > 0.99
    assert scatter(planted[0], 0) == scattered[0] != scatter(planted[0], 1)
    assert ColourScatter(photos)(photos[0], 0) == photos[0]


def test_the_explained_share_is_that_of_an_analysis_of_variance():
    labels, palettes = ["a", "b", "c"] * 10, np.zeros((30, 2, 3))
    palettes[:, 0] = (np.random.default_rng(0).normal(size=30) + np.arange(30) % 3)[:, None]
    f = stats.f_oneway(*palettes[:, 0, 0].reshape(10, 3).T).statistic
    assert explained_by_class(palettes, labels) == pytest.approx(1 - 29 / (2 * f + 27))


@pytest.mark.slow
def test_the_shipped_sweep_wins_back_what_the_tint_costs(tmp_path):
    for number in range(300):
        (folder := tmp_path / "photos" / CLASSES[number % 2]).mkdir(parents=True, exist_ok=True)
        stripes(number).save(folder / f"{number}.png")
    overrides = {"backbone": write_tiny_vit(tmp_path / "vit"), "image_size": 32, "test_share": 0.3, "dropout": 0}
    jaxcausvsr.sweep(
        "shortcut",
        "quick",
        tmp_path / "photos",
        tmp_path,
        overrides | {"learning_rate": 0.01, "weight_decay": 1},
        seeds=1,
    )
    won = {row["variant"]: row["won_back"] for row in read_csv(tmp_path / "shortcut.csv") if row["won_back"]}
    assert float(won["CausVSR with scattered colours"]) > 0.8
