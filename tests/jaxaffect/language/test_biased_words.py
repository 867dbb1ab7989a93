import random

import pytest
from scipy import stats

from jaxaffect.data.examples import Example
from jaxaffect.language.biased_words import find_biased_words
from jaxaffect.language.words import tokens


def posts(extra):
    """Random words under random labels, and what `extra` adds for each label. The first word is the target."""
    draw, examples = random.Random(0), []
    for n in range(400):
        label = draw.choice(["negative", "neutral", "positive"])
        text = " ".join([*extra(label, draw), *(f"w{draw.randrange(60)}" for _ in range(8))])
        examples.append(Example(str(n), str(n), label, text, (0, text.index(" "))))
    return examples


def test_chance_alone_finds_nothing_even_where_posts_have_many_targets():
    assert not any(word.is_certain for word in find_biased_words(posts(lambda label, draw: []) * 5))


def test_a_planted_word_is_found_and_sentiment_words_negations_and_targets_are_not():
    def extra(label, draw):
        planted = ["downtown"] * (draw.random() < (0.4 if label == "positive" else 0.05))
        return [f"Target{label}", {"negative": "never", "neutral": "", "positive": "great"}[label], *planted]

    examples = posts(extra)
    (found,) = (word for word in find_biased_words(examples) if word.is_certain)
    assert (found.word, found.label) == ("downtown", "positive")
    cells = [("downtown" in e.text, e.label == "positive") for e in examples]
    table = [[cells.count((has, positive)) for positive in (True, False)] for has in (True, False)]
    assert found.q_value == pytest.approx(61 * 3 * stats.fisher_exact(table, "greater").pvalue, abs=0)


def test_raw_and_pre_tokenised_tweets_have_the_same_words():
    raw, spaced = "RT @nova: Don't go #Fail http://t.co/x1", "RT @ nova : Don ' t go # Fail http : / / t . co / x1"
    words = [[token.key for token in tokens(text) if token.is_word] for text in (raw, spaced)]
    assert words == [["rt", "@nova", "don't", "go", "#fail"]] * 2
