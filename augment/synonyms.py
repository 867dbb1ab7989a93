"""Synonyms from WordNet, which NLTK downloads once."""

import functools
import io
import socket
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from jaxaffect.errors import UserError
from jaxaffect.language.lexicon import is_negation, valence
from jaxaffect.messages import say
from jaxaffect.storage import cache_dir

Synonyms = Callable[[str, str], Sequence[str]]  # Of a word with a part of speech.
# Only uninflected content words. To WordNet, "as" is arsenic, and "opens" has the synonym "open up".
_PARTS = {"NN": "n", "VB": "v", "JJ": "a", "RB": "r"}


def open_synonyms(choice: str) -> Synonyms | None:
    if choice == "none":
        return None
    if wordnet := _find() or _download():
        return functools.cache(functools.partial(_synonyms, wordnet))
    problem = "WordNet could not be downloaded"
    way_out = "Set NLTK_DATA to a folder that holds corpora/wordnet"
    if choice == "wordnet":
        raise UserError(f"{problem}. {way_out}, or use --synonyms none.")
    say(f"{problem}, so variants only swap and delete words. {way_out} to replace and insert them too.")
    return None


def _synonyms(wordnet: Any, word: str, tag: str) -> list[str]:
    """Single words of the commonest sense that add no sentiment."""
    senses = wordnet.synsets(word, _PARTS[tag]) if tag in _PARTS else []
    names = senses[0].lemma_names() if senses else []
    plain = (name for name in names if name.isalpha() and name.islower() and name != word)
    return [name for name in plain if not valence(name) and not is_negation(name)] if word in names else []


def _find() -> Any:
    import nltk
    from nltk.corpus.reader import WordNetCorpusReader

    class English(WordNetCorpusReader):
        def map_wn(self, version: str = "wordnet") -> None:
            """NLTK would spend seconds here on a table that only other languages need."""

    if (ours := str(cache_dir("downloads") / "nltk")) not in nltk.data.path:
        nltk.data.path.append(ours)
    for name in ("corpora/wordnet/", "corpora/wordnet.zip/wordnet/"):
        try:
            with warnings.catch_warnings(action="ignore"):
                return English(nltk.data.find(name), None)
        except LookupError:
            continue
    return None


def _download() -> Any:
    import nltk

    usual = socket.getdefaulttimeout()
    socket.setdefaulttimeout(10)  # NLTK has no timeout of its own.
    try:
        nltk.download("wordnet", str(cache_dir("downloads") / "nltk"), quiet=True, print_error_to=io.StringIO())
    finally:
        socket.setdefaulttimeout(usual)
    return _find()
