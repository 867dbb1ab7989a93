"""The posts, changed and unchanged, with which an audit asks whether a model follows causes or shortcuts."""

import dataclasses
import random
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from jaxaffect.data.examples import Example
from jaxaffect.data.posts import POSTS
from jaxaffect.data.records import is_records
from jaxaffect.data.sources import Data, describe
from jaxaffect.data.tables import as_text
from jaxaffect.data.targets import locate_target
from jaxaffect.errors import UserError
from jaxaffect.language.biased_words import BiasedWord, is_context, target_spans
from jaxaffect.language.words import Span, Token, tokens

MAX_PAIRS = 1000
AGREES, CONFLICTS, NO_WORD = "agrees", "conflicts", "no_biased_word"


class Pair(NamedTuple):
    original: Example
    changed: Example


class Probes(NamedTuple):
    examples: Sequence[Example]
    words: Sequence[BiasedWord | None]  # Each example's strongest biased word.
    swapped: Mapping[int, Example]  # By the example that each was made from.
    added: Mapping[int, Example]
    pairs: Sequence[Pair]

    def groups(self, certain: bool = True) -> list[str]:
        """By the biased words that are certain, or else by the weaker ones."""
        return [
            (AGREES if word.label == example.label else CONFLICTS) if word and word.is_certain == certain else NO_WORD
            for example, word in zip(self.examples, self.words, strict=True)
        ]


def make_probes(examples: Sequence[Example], biased: Sequence[BiasedWord], pairs: Sequence[Pair]) -> Probes:
    """A certain biased word is swapped for the strongest of another label, or for nothing if there is none.

    A post that has none gets the strongest biased word of another label than its own, at its end.
    """
    named, spans = {word.word: word for word in biased}, target_spans(examples)

    def opposed(label: str | None) -> str:
        return next((word.word for word in biased if word.is_certain and word.label != label), "")

    words, swapped, added = [], {}, {}
    for index, example in enumerate(examples):
        context = (token for token in tokens(example.text) if is_context(token, spans.get(example.text, ())))
        found = {token: named[token.key] for token in context if token.key in named}
        words.append(min(found.values(), key=biased.index, default=None))
        if swaps := {token: opposed(word.label) for token, word in found.items() if word.is_certain}:
            swapped[index] = replace_words(example, swaps)
        elif extra := opposed(example.label):
            added[index] = dataclasses.replace(example, text=f"{example.text} {extra}")
    return Probes(examples, words, swapped, added, random.Random(0).sample(pairs, min(len(pairs), MAX_PAIRS)))


def replace_words(example: Example, new: Mapping[Token, str]) -> Example:
    """None of the tokens may touch the target. One that is replaced by nothing takes a space with it."""
    text, span = example.text, example.span
    for token in sorted(new, key=lambda token: -token.start):
        start = token.start - (not new[token] and text[: token.start].endswith(" "))
        text = text[:start] + new[token] + text[token.end :]
        if span and token.end <= span[0]:
            span = _moved(span, len(new[token]) - (token.end - start))
    return dataclasses.replace(example, text=text, span=span)


def _moved(span: Span, distance: int) -> Span:
    return span[0] + distance, span[1] + distance


def pairs_among(examples: Sequence[Example]) -> list[Pair]:
    originals = {example.id: example for example in examples if example.kind == "original"}
    return [Pair(originals[e.original_id], e) for e in examples if e.kind != "original" and e.original_id in originals]


def read_pairs(data: Data, known: Sequence[Example], classes: Sequence[str]) -> list[Pair]:
    """From augment's records, or from a table whose `original` column gives the text of a `known` example."""
    name = describe(data)
    changed = next(iter(POSTS.read(data, classes=classes, lone_split="train").splits.values()))
    if is_records(data):
        if not (pairs := pairs_among(changed)):
            raise UserError(f"{name}: holds no counterfactuals. Give records that `python -m augment` wrote.")
        return pairs
    table = next(iter(POSTS.tables(data, "train", True).values()))()
    column = table.find_columns({"original": ("original",)}, needed="original")["original"]
    originals, pairs = {(example.text, example.span): example for example in reversed(known)}, []
    for (place, cells), example in zip(table.rows, changed, strict=True):
        original = originals.get(locate_target(as_text(cells.get(column), place), example.target, place))
        if original is None:
            raise UserError(f"{place}: the data has no post with this original and target. Correct or remove the row.")
        # As in augment, the old picture and its caption stay only where the label does.
        kept: dict = {"image": original.image, "caption": original.caption} if example.label == original.label else {}
        pairs.append(Pair(original, example if example.image else dataclasses.replace(example, **kept)))
    return pairs
