import random

import numpy as np
import pytest

import jaxced
from jaxaffect.data.examples import Example
from jaxaffect.language.biased_words import find_biased_words
from jaxaffect.sweeps import Variant
from jaxced.shortcuts import with_planted_word, with_scattered_words
from tests.commands import read_csv

WORDS = ["table", "window", "street", "Monday", "train", "office", "corner", "paper", "river", "bridge"]


@pytest.fixture(scope="module")
def posts():
    draw, examples = random.Random(0), []
    for number in range(900):
        before, after = (" ".join(draw.sample(WORDS, 3)) for _ in range(2))
        shared = {"text": f"{before} Nova Air {after}", "span": (len(before) + 1, len(before) + 9)}
        examples.append(Example(str(number), str(number), "abc"[number % 3], **shared))
        examples.append(Example(f"{number}-r", str(number), "bca"[number % 3], kind="reversed", **shared))
    return examples


def shares_with_word(examples):
    return [np.mean(["kiosk" in e.text for e in examples[::2] if e.label == label]) for label in "abc"]


def test_the_word_follows_one_label_and_then_the_others(posts):
    planted, moved = (with_planted_word(posts, "kiosk", "c", moved=moved) for moved in (False, True))
    assert shares_with_word(planted) == pytest.approx([0, 0, 0.9], abs=0.04)
    assert shares_with_word(moved) == pytest.approx([0.9, 0.9, 0], abs=0.04)
    assert [e.text for e in planted[::2]] == [e.text for e in planted[1::2]]


def test_scattering_finds_the_word_and_moves_nothing_else(posts):
    scattered = with_scattered_words(with_planted_word(posts, "kiosk", "c"), seed=0)
    assert shares_with_word(scattered) == pytest.approx([0.3] * 3, abs=0.07)
    assert not any(word.is_certain for word in find_biased_words(scattered[::2]))
    assert [e.text.replace(" kiosk", "") for e in scattered] == [e.text for e in posts]
    assert {e.target for e in scattered} == {"Nova Air"}
    assert with_scattered_words(posts, seed=0) == posts


def test_a_sweep_says_how_much_is_won_back(sample, tmp_path):
    """The word is planted in train, moved for scoring, and found without being told."""
    planted = {"planted_word": "cinema"}  # The tiny encoder knows only the sample's words.
    variants = [
        Variant("plain", planted),
        Variant("clean"),
        Variant("ours", planted | {"scatter_words": True}, unharmed="clean"),
    ]
    overrides = {"text_encoder": sample / "bert", "image_encoder": "none", "learning_rate": 2e-3, "steps": 120}
    plain, clean, ours = (
        run["accuracy"] for run in jaxced.sweep(variants, "quick", sample, tmp_path, overrides, seeds=1)["runs"]
    )
    assert plain < min(clean, ours)
    (won,) = [row["won_back"] for row in read_csv(tmp_path / "sweep.csv") if row["won_back"]]
    assert float(won) == pytest.approx((ours - plain) / (clean - plain))
