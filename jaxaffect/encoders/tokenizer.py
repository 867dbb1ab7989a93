"""Text to token ids, with the place of a span of characters among them."""

import abc
import itertools
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tokenizers

from jaxaffect.encoders.hub import TEXT_FILES
from jaxaffect.errors import UserError

Span = tuple[int, int]
Encoded = tuple[tuple[int, ...], Span | None]


class Tokenizer(abc.ABC):
    """Text that spells a special token, such as "[SEP]", stays text."""

    @abc.abstractmethod
    def encode(self, texts: Sequence[str], spans: Sequence[Span | None]) -> list[Encoded]:
        """Each text's ids between its two special tokens, and the tokens that its span of characters touches."""


class OffsetTokenizer(Tokenizer):
    """BERT's and RoBERTa's, which know the characters behind each token."""

    def __init__(self, backend: tokenizers.Tokenizer) -> None:
        self._backend = backend
        backend.no_padding()
        backend.no_truncation()
        backend.encode_special_tokens = True

    def encode(self, texts: Sequence[str], spans: Sequence[Span | None]) -> list[Encoded]:
        encodings = self._backend.encode_batch(list(texts))
        return [(tuple(e.ids), span and self._find(e.offsets, span)) for e, span in zip(encodings, spans, strict=True)]

    @staticmethod
    def _find(offsets: list[Span], span: Span) -> Span | None:
        touched = [index for index, (start, end) in enumerate(offsets) if start < span[1] and end > span[0]]
        return (touched[0], touched[-1] + 1) if touched else None


class TweetTokenizer(Tokenizer):
    """BERTweet's, with the normalisation that it was trained with: @USER, HTTPURL and the names of emoji."""

    def __init__(self, folder: Path) -> None:
        from transformers import BertweetTokenizer

        vocabulary, merges = str(folder / "vocab.txt"), str(folder / "bpe.codes")
        self._backend = BertweetTokenizer(vocabulary, merges, normalization=True, split_special_tokens=True)

    def encode(self, texts: Sequence[str], spans: Sequence[Span | None]) -> list[Encoded]:
        return [self._encode(text, span) for text, span in zip(texts, spans, strict=True)]

    def _encode(self, text: str, span: Span | None) -> Encoded:
        whole = self._ids(text)
        if span:
            # It has no offsets. The target is what the whole text does not share with the text before it and after it.
            before = _shared(whole, self._ids(text[: span[0]]))
            after = _shared(whole[::-1], self._ids(text[span[1] :])[::-1])
            end = max(len(whole) - after, 1)
            span = (1 + min(before, end - 1), 1 + end)  # At least one token, even where "@" alone reads as @USER.
        return (self._backend.cls_token_id, *whole, self._backend.sep_token_id), span

    def _ids(self, text: str) -> list[int]:
        return self._backend.encode(text, add_special_tokens=False, verbose=False)


def _shared(a: list[int], b: list[int]) -> int:
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], zip(a, b, strict=False)))


def load_tokenizer(folder: Path) -> Tokenizer:
    if (folder / "bpe.codes").is_file():
        return TweetTokenizer(folder)
    if (folder / "tokenizer.json").is_file():  # Read directly, because importing transformers takes seconds.
        return OffsetTokenizer(tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json")))
    if not any((folder / name).is_file() for name in ("vocab.txt", "vocab.json")):
        raise UserError(f"{folder}: has no tokenizer. Call the tokenizer's save_pretrained on this folder.")
    from transformers import AutoTokenizer

    converted: Any = AutoTokenizer.from_pretrained(folder)
    return OffsetTokenizer(converted.backend_tokenizer)


def copy_tokenizer(folder: Path, destination: Path) -> None:
    """Copies the tokenizer and config.json, which is all that a model with its own weights needs."""
    destination.mkdir()
    for name in TEXT_FILES:
        if (folder / name).is_file():
            shutil.copyfile(folder / name, destination / name)


def cut_around(encoded: Encoded, max_tokens: int) -> Encoded:
    """Keeps the special tokens and a window centred on the span, or the start if there is none. The span must fit."""
    ids, span = encoded
    if len(ids) <= max_tokens:
        return encoded
    room = max_tokens - 2
    first = min(max(1, (sum(span) - room) // 2), len(ids) - 1 - room) if span else 1
    return (ids[0], *ids[first : first + room], ids[-1]), span and (span[0] - first + 1, span[1] - first + 1)
