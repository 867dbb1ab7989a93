"""A post's words and marks, each with its place. Raw and pre-tokenised tweets split alike."""

import re
from typing import NamedTuple

Span = tuple[int, int]

_TOKEN = re.compile(
    r"""
      https?\ ?:\ ?/\ ?/\ ?(?:t\ \.\ co\ /\ )?\S+  # A link.
    | [@\#]\ ?\w+                                  # A handle or a hashtag.
    | (?<!\S)[:;=]-?[()DP](?!\w)                   # A face.
    | \w+(?:['\N{RIGHT SINGLE QUOTATION MARK}]\w+|\ '\ (?:t|s|m|d|re|ve|ll)\b)*
    | \S
    """,
    re.VERBOSE,
)


class Token(NamedTuple):
    text: str
    start: int
    end: int

    @property
    def key(self) -> str:
        """The spelling under which it is counted and looked up."""
        return self.text.casefold().replace(" ", "").replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")

    @property
    def is_word(self) -> bool:
        return self.text[-1].isalnum() and "/" not in self.text and self.text[0] not in ":;="

    def touches(self, span: Span | None) -> bool:
        return span is not None and self.start < span[1] and self.end > span[0]


def tokens(text: str) -> list[Token]:
    return [Token(match[0], *match.span()) for match in _TOKEN.finditer(text)]
