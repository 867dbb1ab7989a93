"""Words as shortcuts: planting one, to see whether a model takes it, and scattering those that the data has."""

import dataclasses
import random
from collections.abc import Sequence

from jaxaffect.data.examples import Example
from jaxaffect.data.planting import follows_label
from jaxaffect.language.biased_words import BiasedWord, find_biased_words, is_context, target_spans
from jaxaffect.language.words import tokens
from jaxaffect.messages import say
from jaxced.probes import replace_words

MIN_ODDS_RATIO = 3


def with_planted_word(examples: Sequence[Example], word: str, label: str, *, moved: bool = False) -> list[Example]:
    """The word ends 90% of the posts with this label or, once `moved`, of the others. Counterfactuals inherit it."""
    marked = {e.id for e in examples if e.kind == "original" and (e.label == label) != moved and follows_label(e.id)}
    return [dataclasses.replace(e, text=f"{e.text} {word}") if e.original_id in marked else e for e in examples]


def with_scattered_words(examples: Sequence[Example], seed: int) -> list[Example]:
    """An intervention, do(word): each strongly biased word leaves its posts, for as many others at random places.

    It stays as common as it was, and no longer says anything about the label.
    """
    originals = [example for example in examples if example.kind == "original"]
    posts = len({example.text for example in originals})
    rates = {biased.word: biased.posts / posts for biased in find_biased_words(originals) if _is_strong(biased)}
    say(f"Biased words to scatter: {', '.join(rates) or 'none'}.")
    spans = target_spans(examples)

    def scatter(example: Example) -> Example:
        draw, targets = random.Random(f"{seed} {example.text}"), spans.get(example.text, ())
        context = [token for token in tokens(example.text) if is_context(token, targets)]
        changes = {token: "" for token in context if token.key in rates}
        places = [token for token in context if token not in changes]
        for word, rate in rates.items():
            if places and draw.random() < rate:
                token = draw.choice(places)
                changes[token] = f"{changes.get(token, token.text)} {word}"
        changed = replace_words(example, changes)
        return changed if changed.text.strip() else example

    return [scatter(example) for example in examples] if rates else list(examples)


def _is_strong(biased: BiasedWord) -> bool:
    """Whether it surely goes with the label, and multiplies its odds severalfold."""
    share, usual = biased.share, biased.usual_share
    return biased.is_certain and share * (1 - usual) >= MIN_ODDS_RATIO * usual * (1 - share)
