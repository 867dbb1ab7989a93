"""Where in a post its target stands."""

import re
import unicodedata

from jaxaffect.errors import UserError

MARK = "$T$"


def locate_target(text: str, target: str, place: str) -> tuple[str, tuple[int, int] | None]:
    """The text without its mark, and the target's characters in it. No target means the whole post.

    Where there is no mark, the first match counts: whole words before parts of words, and the same case before another.
    """
    # A tokenizer tells apart what a reader cannot: an accent that is stored on its own, or a space that does not break.
    text, target = (unicodedata.normalize("NFC", part).replace("\N{NO-BREAK SPACE}", " ") for part in (text, target))
    if MARK in text:
        if not target:
            raise UserError(f"{place}: the text has {MARK} but there is no target. Give the words that it stands for.")
        start = text.index(MARK)
        return text.replace(MARK, target), (start, start + len(target))
    if not target:
        return text, None
    words = r"\s+".join(map(re.escape, target.split()))
    for pattern in (rf"(?<!\w){words}(?!\w)", words):
        if match := re.search(pattern, text) or re.search(pattern, text, re.IGNORECASE):
            return text, match.span()
    raise UserError(f'{place}: the target "{target}" is not in the text. Mark it with {MARK} or correct its spelling.')
