"""Biased words: those that go with one label although they express no sentiment."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from jaxaffect.data.examples import Example
from jaxaffect.language.lexicon import is_negation, valence
from jaxaffect.language.words import Span, Token, tokens

LEVEL = 0.05
MIN_POSTS = 5


class BiasedWord(NamedTuple):
    word: str
    label: str
    posts: int  # That have the word.
    share: float  # Of those posts, the share with the label.
    usual_share: float  # The same among all posts.
    q_value: float  # The false discovery rate at which it is found, by Benjamini and Hochberg's method.

    @property
    def is_certain(self) -> bool:
        """Whether it still stands out once the number of tests is allowed for."""
        return self.q_value <= LEVEL


def target_spans(examples: Iterable[Example]) -> Mapping[str, Sequence[Span]]:
    """For each text, the places of all its targets."""
    spans = defaultdict(list)
    for example in examples:
        if example.span:
            spans[example.text].append(example.span)
    return spans


def is_context(token: Token, targets: Sequence[Span]) -> bool:
    """Whether it is a word that should not bear on the label: no sentiment word, negation or part of a target."""
    return token.is_word and not (valence(token.key) or is_negation(token.key) or any(map(token.touches, targets)))


def find_biased_words(examples: Sequence[Example]) -> list[BiasedWord]:
    """Strongest first, the words that pass Fisher's exact test with some label. By chance, some always do.

    A post counts once, since its targets are not independent evidence. If their labels differ, the first stands for it.
    """
    spans, posts = target_spans(examples), {example.text: example.label or "" for example in reversed(examples)}
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    in_targets: Counter[str] = Counter()
    for text, label in posts.items():
        targets, split = spans.get(text, ()), tokens(text)
        in_targets.update({token.key for token in split if any(map(token.touches, targets))})
        for word in {token.key for token in split if is_context(token, targets)}:
            counts[word][label] += 1
    words = sorted(word for word, count in counts.items() if count.total() >= max(MIN_POSTS, in_targets[word] + 1))
    if not words:
        return []
    labels, sizes = np.unique(list(posts.values()), return_counts=True)
    together = np.array([[counts[word][label] for label in labels] for word in words])
    totals = together.sum(axis=1)
    p_values = stats.hypergeom.sf(together - 1, len(posts), sizes, totals[:, None])
    adjusted = stats.false_discovery_control(p_values.clip(0, 1), axis=None).reshape(p_values.shape)
    shares, usual = (together / totals[:, None]).tolist(), (sizes / len(posts)).tolist()
    return [
        BiasedWord(words[w], str(labels[n]), int(totals[w]), shares[w][n], usual[n], float(adjusted[w, n]))
        for w, n in sorted(enumerate(p_values.argmin(axis=1)), key=p_values.__getitem__)
        if p_values[w, n] <= LEVEL
    ]
