"""The rules, the variants and the checks, text by text."""

from collections import Counter

import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st

from augment import rule_words, synonyms
from augment.drafts import Counterfactual, Draft
from augment.edits import find_target
from augment.rules import rewrite_by_rules
from augment.selection import reversals, variants
from augment.validation import Validator, reject_repeats
from augment.variation import Variation
from jaxaffect.data.examples import Example
from jaxaffect.data.labels import SENTIMENTS
from jaxaffect.data.targets import locate_target
from jaxaffect.errors import UserError
from jaxaffect.language.lexicon import valence


def example(text, label, target="Nova Air", name="train-1"):
    return Example(name, name, label, *locate_target(text, target, name))


@pytest.mark.parametrize(
    ("text", "label", "new_label", "expected"),
    [
        ("I love Nova Air", "positive", "negative", "I hate Nova Air"),
        ("Loved Nova Air :)", "positive", "negative", "Hated Nova Air :("),
        ("Nova Air is the WORST", "negative", "positive", "Nova Air is the BEST"),
        ("A really terrible evening with Nova Air", "negative", "neutral", "An evening with Nova Air"),
        ("Fern Air was good but Nova Air was bad", "negative", "positive", "Fern Air was good but Nova Air was good"),
        ("Nova Air wins in Great Yarmouth", "positive", "negative", "Nova Air loses in Great Yarmouth"),
        ("Nova Air is not good", "negative", "positive", None),
        ("Nova Air isn ' t bad", "negative", "positive", None),
        ("Nova Air has good seats and bad food", "negative", "positive", None),
        ("Nova Air took nine hours", "negative", "positive", None),
    ],
)
def test_rules(text, label, new_label, expected):
    (draft,) = rewrite_by_rules(0, [Counterfactual("id", example(text, label), new_label)])
    assert (draft and draft.text) == expected


def test_the_rules_write_words_of_the_sentiment_that_they_mean():
    for words in rule_words.BY_PART_OF_SPEECH.values():
        assert all(valence(word) > 0 for word in words["positive"])
        assert all(valence(word) < 0 for word in words["negative"])
        assert not any(map(valence, words["neutral"]))
    drafts = rewrite_by_rules(0, reversals([example("Off to Nova Air", "neutral")], SENTIMENTS))
    assert [valence(draft.text.split()[2]) > 0 for draft in drafts] == [False, True]


def planted():
    """The words "downtown" and "shop" are in positive posts only."""
    texts = {"positive": "Great downtown shop by Nova Air , not far", "negative": "Awful by Nova Air , not far"}
    return [example(f"{text} {n}", label, name=f"{label}-{n}") for label, text in texts.items() for n in range(40)]


def test_variants_use_all_four_operations_on_biased_words_alone():
    examples = planted()
    wanted = variants(examples[:40], 1)
    variation = Variation(examples, lambda word, tag: ["store"] * (word == "shop"), seed=0)
    Validator(examples, 0.5, retries=2).write(wanted, variation)
    assert {c.how for c in wanted} == {"replace", "insert", "swap", "delete"}
    for c in wanted:
        old, new = Counter(c.original.text.split()), Counter(c.draft.text.split())
        assert {*(old - new), *(new - old)} <= {"downtown", "shop", "store"}
        assert c.example().target == "Nova Air"


WORDS = ["a", "good", "awful", "so", "love", "downtown", "shop", "and", ".", "#", "@", "\n", "é", ":)", "😍"]
SIDES = st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from([" ", " ", "", "  "])).map("".join), max_size=6)


@given(SIDES, st.sampled_from(["Nova Air", "good shop", "# a"]), SIDES, st.sampled_from(SENTIMENTS))
def test_no_edit_touches_the_target(before, target, after, label):
    original = example(f"{''.join(before)}$T${''.join(after)}", label, target)
    variation = Variation([*planted(), original], lambda word, tag: ["store"], seed=0)
    drafts = [*rewrite_by_rules(0, reversals([original], SENTIMENTS)), *variation(variants([original], 4))]
    assert {draft.text[slice(*draft.span)] for draft in drafts if draft} <= {target}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Nova Air beat Nova Air and was rude", None),
        ("nova air beat Nova Air  and was kind", "unchanged"),
        ("Nova Air beat Nova Air, and was kind.", "unchanged"),
        ("Nova Air beat Nova Air and was kind :(", None),
        ("Nova Airways was rude", "target_lost"),
        ("One two three four five six seven eight nine ten Nova Air", "edit_too_large"),
        ("Nova Air beat Nova Air and was LATE", "duplicate"),
    ],
)
def test_checks(text, reason):
    original = example("Nova Air beat $T$ and was kind", "positive")
    validator = Validator([original, example("Nova Air beat Nova Air and was late", "negative")], 0.5, 0)
    assert validator.fault(original, Draft(text, find_target(original, text))) == reason


def test_the_same_mention_is_found_again():
    original = example("Ham beat $T$ at home", "positive", "Ham")
    assert find_target(original, "Hamilton and Ham crushed Ham at home") == (25, 28)


def test_a_text_is_kept_once_for_each_target():
    spans = [(0, 1), (0, 1), (4, 5)]
    made = [Counterfactual("id", example("Nova Air", "neutral"), "positive", Draft("A v B", span)) for span in spans]
    reject_repeats(made)
    assert [bool(c.draft) for c in made] == [True, False, True]


def test_wordnet_gives_plain_synonyms_or_says_that_it_is_missing(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    monkeypatch.setattr(nltk, "download", lambda *arguments, **options: False)
    assert synonyms.open_synonyms("auto") is None
    assert "only swap and delete" in capsys.readouterr().err
    with pytest.raises(UserError, match="NLTK_DATA"):
        synonyms.open_synonyms("wordnet")

    (folder := tmp_path / "corpora" / "wordnet").mkdir(parents=True)
    for part in ("noun", "verb", "adj", "adv"):
        for name in (f"index.{part}", f"data.{part}", f"{part}.exc"):
            (folder / name).touch()
    (folder / "lexnames").write_text("00\tnoun.artifact\t1\n")
    (folder / "index.noun").write_text("shop n 1 0 1 0 00000000\n")
    (folder / "data.noun").write_text("00000000 00 n 04 shop 0 store 0 corner_shop 0 paradise 0 000 | sells things\n")
    lookup = synonyms.open_synonyms("wordnet")
    assert (lookup("shop", "NN"), lookup("shop", "NNP")) == (["store"], [])
