"""The audit of posts, and the probes that it tries on a model."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxced
from jaxaffect.data.examples import Example
from jaxaffect.errors import UserError
from jaxaffect.language.biased_words import BiasedWord
from jaxaffect.language.words import tokens
from jaxced.probes import make_probes, read_pairs, replace_words
from jaxced.sample import PLANTED_WORD
from tests.commands import read_csv
from tests.pages import HOSTILE, Page


def test_the_planted_word_is_found_and_nothing_once_labels_are_shuffled(sample, tmp_path, write_csv):
    strongest = jaxced.audit(sample, tmp_path / "audit.html")["biased_words"][0]
    assert (strongest["word"], strongest["label"], strongest["share"]) == (PLANTED_WORD, "positive", 1)
    rows = read_csv(sample / "train.csv")
    labels = random.Random(0).sample([row["label"] for row in rows], len(rows))
    shuffled = write_csv("posts.csv", *((r["text"], r["target"], label) for r, label in zip(rows, labels, strict=True)))
    assert jaxced.audit(shuffled, tmp_path / "audit.html")["biased_words"] == []


def test_tweets_stay_text(tmp_path, write_csv):
    data = write_csv("posts.csv", *((text, "", label) for text in HOSTILE for label in ("negative", "positive")))
    page = Page(jaxced.audit(data, tmp_path / "audit.html")["report"])
    assert all(text in page.text for text in HOSTILE)


def test_probes():
    biased = [BiasedWord("over", "negative", 9, 1, 0.3, 0.001), BiasedWord("today", "positive", 9, 1, 0.3, 0.01)]
    posts = [
        ("negative", "Today Bo is over", (6, 8)),
        ("negative", "Bo today", (0, 2)),
        ("positive", "Over It", (0, 7)),
    ]
    probes = make_probes([Example("", "", *post) for post in posts], biased, [])
    assert probes.groups() == ["agrees", "conflicts", "no_biased_word"]
    assert [(e.text, e.target) for e in probes.swapped.values()] == [("over Bo is today", "Bo"), ("Bo over", "Bo")]
    assert {index: example.text for index, example in probes.added.items()} == {2: "Over It over"}


@given(st.text("ab ,#é", min_size=1), st.data())
def test_replacing_words_keeps_the_target(text, data):
    if words := tokens(text):
        target = data.draw(st.sampled_from(words))
        new = {word: data.draw(st.sampled_from(["", "xyz"])) for word in words if word != target}
        assert replace_words(Example("", "", text=text, span=target[1:]), new).target == target.text


def test_a_pair_whose_original_is_unknown(write_csv):
    header, known = ("text", "target", "label", "original"), [Example("1", "1", "neutral", "Bo left", (0, 2))]
    rows = [("$T$ won", "Bo", "positive", "$T$ left"), ("$T$ lost", "Bo", "negative", "$T$ came")]
    classes = ("negative", "neutral", "positive")
    ((original, changed),) = read_pairs(write_csv("a.csv", rows[0], header=header), known, classes)
    assert (original, changed.text, changed.label) == (known[0], "Bo won", "positive")
    with pytest.raises(UserError, match="line 3: the data has no post with this original"):
        read_pairs(write_csv("b.csv", *rows, header=header), known, classes)
