"""Rewrites without a language model: the sentiment words in the target's clause are swapped, removed or added.

A post is skipped unless those words plainly account for its label. Negation, mixed feelings and irony are beyond rules.
"""

import random
import re
from collections.abc import Iterator, Sequence

from augment.drafts import Counterfactual, Draft, usual_edit
from augment.edits import Edit, apply, deleting, replacing
from augment.rule_words import BY_PART_OF_SPEECH, COUNTERPARTS, FACES, REMARKS
from jaxaffect.data.examples import Example
from jaxaffect.language.grammar import parts_of_speech
from jaxaffect.language.lexicon import INTENSIFIERS, is_negation, valence
from jaxaffect.language.words import tokens

STRONG = 1.6  # The least valence at which a word decides a label. "like" has 1.5, and is mostly a preposition.
_BREAKS = {".", "!", "?", ";", "but", "while", "whereas", "although", "though"}
_BEFORE_NAME = {"IN", "TO", "DT", "CC", "PRP$", ":", ",", "."}


def rewrite_by_rules(seed: int, wanted: Sequence[Counterfactual]) -> Iterator[Draft | None]:
    for counterfactual in wanted:
        original, label = counterfactual.original, counterfactual.label
        edits = _Post(original).edits(label, counterfactual.random(seed))
        yield Draft(*apply(original, edits), usual_edit(label)) if edits else None


def _sentiment(word: str) -> str:
    positive = COUNTERPARTS[word]["positive"] == word if word in COUNTERPARTS else valence(word) > 0
    return "positive" if positive else "negative"


class _Post:
    def __init__(self, example: Example) -> None:
        self._example, self._tokens = example, tokens(example.text)
        self._tags = parts_of_speech(self._tokens)
        self._target = [n for n, token in enumerate(self._tokens) if token.touches(example.span)]
        self._clause = self._find_clause()
        self._cues = [n for n in self._clause if self._is_cue(n)]

    def edits(self, label: str, draw: random.Random) -> list[Edit] | None:
        if any(is_negation(self._tokens[n].key) for n in self._clause):
            return None
        if self._example.label == "neutral":
            return None if self._cues else self._add_opinion(label, draw)
        if {_sentiment(self._tokens[n].key) for n in self._cues} != {self._example.label}:
            return None
        changes = [self._change(n, label, draw) for n in self._cues]
        return [edit for change in changes for edit in change] if all(changes) else None

    def _find_clause(self) -> list[int]:
        """The tokens around the target, up to where another statement starts. With no target, the whole post."""
        if not self._target:
            return list(range(len(self._tokens)))
        breaks = [n for n in range(len(self._tokens)) if self._is_break(n)]
        first = max((n + 1 for n in breaks if n < self._target[0]), default=0)
        end = min((n for n in breaks if n > self._target[-1]), default=len(self._tokens))
        return [n for n in range(first, end) if n not in self._target]

    def _is_break(self, n: int) -> bool:
        word, following = self._tokens[n].key, self._tokens[n + 1 : n + 2]
        return word in _BREAKS or (word == "and" and any(token.text[0].isupper() for token in following))

    def _is_cue(self, n: int) -> bool:
        """A capital inside a sentence marks a name, as in "Great Britain", unless the post is shouting."""
        token = self._tokens[n]
        opens = n == 0 or not self._tokens[n - 1].is_word or self._tokens[n - 1].text[0] == "@"
        name = token.text.istitle() and not opens
        return (abs(valence(token.key)) >= STRONG or token.key in COUNTERPARTS) and not name

    def _change(self, n: int, label: str, draw: random.Random) -> list[Edit]:
        token, tag = self._tokens[n], self._tags[n]
        word, is_face = token.key.removeprefix("#"), not token.is_word
        if label == "neutral":
            if is_face or token.key[0] == "#":
                return [deleting(token)]
            intensifiers = [m for m in (n - 1,) if m in self._clause and self._tokens[m].key in INTENSIFIERS]
            first, removed = min([n, *intensifiers]), [deleting(self._tokens[m]) for m in intensifiers]
            if tag == "JJ" and any(following.startswith("NN") for following in self._tags[n + 1 : n + 2]):
                return [*removed, deleting(token), *self._article(first, self._tokens[n + 1].key)]
        else:
            first, removed = n, []
        choices = BY_PART_OF_SPEECH.get(tag, {}).get(label) or ([FACES[label]] if is_face else [])
        new = COUNTERPARTS[word].get(label) if word in COUNTERPARTS else draw.choice(choices or [""])
        return [*removed, replacing(token, new), *self._article(first, new)] if new else []

    def _add_opinion(self, label: str, draw: random.Random) -> list[Edit] | None:
        adjective, text = draw.choice(BY_PART_OF_SPEECH["JJ"][label]), self._example.text
        if not self._target:
            return [Edit(len(text), len(text), f" - {draw.choice(REMARKS).format(adjective)}")]
        n = self._target[0]
        start = self._tokens[n].start
        # An adjective cannot go inside a longer name, or before the handle that a retweet opens with.
        if n and (self._tokens[n - 1].key == "rt" or self._tags[n - 1] not in _BEFORE_NAME):
            return None
        return [Edit(start, start, f"{adjective} "), *self._article(n, adjective)]

    def _article(self, n: int, word: str) -> list[Edit]:
        """Makes an "a" or "an" before token n agree with the word that will follow it."""
        if n - 1 not in self._clause or self._tokens[n - 1].key not in ("a", "an"):
            return []
        return [replacing(self._tokens[n - 1], "an" if re.match(r"(?!us)[aeiou]", word) else "a")]
