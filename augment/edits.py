"""Changes to a text that keep track of where its target is."""

import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from jaxaffect.data.examples import Example
from jaxaffect.language.words import Span, Token


class Edit(NamedTuple):
    """Puts `text` in the place of these characters, none of which is the target's."""

    start: int
    end: int
    text: str


def replacing(token: Token, word: str) -> Edit:
    """The word takes the token's capitals, and stays a hashtag if that was one."""
    old = token.text.lstrip("# ")
    word = word.upper() if old.isupper() and len(old) > 1 else word.capitalize() if old[:1].isupper() else word
    return Edit(token.end - len(old), token.end, word)


def deleting(token: Token) -> Edit:
    return Edit(token.start, token.end, "")


def apply(example: Example, edits: Iterable[Edit]) -> tuple[str, Span | None]:
    text, (first, last) = example.text, example.span or (0, 0)
    for start, end, new in sorted(set(edits), reverse=True):
        if not new:  # A deleted word takes one of the spaces beside it along.
            if text[end : end + 1] == " " and (start == 0 or text[start - 1] == " "):
                end += 1
            elif end == len(text) or not text[end].isalnum():
                start -= text[:start].endswith(" ")
        text, shift = text[:start] + new + text[end:], len(new) - (end - start)
        if end <= first:
            first, last = first + shift, last + shift
    return text, example.span and (first, last)


def mentions(text: str, target: str) -> list[Span]:
    """Where the target stands, as whole words if it ever does."""
    whole = re.finditer(rf"(?<!\w){re.escape(target)}(?!\w)", text)
    return [match.span() for match in whole] or [match.span() for match in re.finditer(re.escape(target), text)]


def find_target(original: Example, text: str) -> Span | None:
    """The mention in a rewritten text whose surroundings are most like the target's in the original."""
    if not original.span:
        return None
    before, after = original.text[: original.span[0]][::-1], original.text[original.span[1] :]

    def likeness(span: Span) -> int:
        sides = ([before, text[: span[0]][::-1]], [after, text[span[1] :]])
        return sum(len(os.path.commonprefix(side)) for side in sides)  # noqa: RUF071

    def joined(text: str, span: Span) -> bool:
        return text[: span[0]][-1:].isalnum() or text[span[1] :][:1].isalnum()

    if joined(original.text, original.span):  # The target was part of a word, so it may be again.
        found = [match.span() for match in re.finditer(re.escape(original.target), text)]
    else:
        found = [span for span in mentions(text, original.target) if not joined(text, span)]
    return max(found, key=likeness, default=None)
