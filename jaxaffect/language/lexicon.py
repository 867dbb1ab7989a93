"""What VADER's lexicon (Hutto and Gilbert, 2014), which was rated for social media, says of a word."""

import functools

from vaderSentiment import vaderSentiment as vader

NEGATIONS = frozenset({*vader.NEGATE, "no", "nobody"})
INTENSIFIERS = frozenset(word for word, boost in vader.BOOSTER_DICT.items() if boost > 0)
_MISSING = {"rip": -2.0, "condolences": -2.0, "victory": 2.5}  # Common in tweets, and not in VADER. Model-rated.


@functools.cache
def _analyser() -> vader.SentimentIntensityAnalyzer:
    analyser = vader.SentimentIntensityAnalyzer()
    analyser.lexicon |= _MISSING
    return analyser


def valence(word: str) -> float:
    """From -4 to 4, and 0 for a word without sentiment. A hashtag has its word's, and an emoji that of its name."""
    name = _analyser().emojis.get(word, word.removeprefix("#"))
    return max((_analyser().lexicon.get(part, 0.0) for part in name.split()), key=abs, default=0.0)


def is_negation(word: str) -> bool:
    return word in NEGATIONS or word.endswith("n't")
