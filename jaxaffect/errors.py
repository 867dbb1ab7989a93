"""The error for mistakes that a user can put right."""

import difflib
from collections.abc import Iterable


class UserError(ValueError):
    """Its message names the place, the cause and the way out. Commands print it and exit with status 2."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, or else all of them."""
    known = list(known)
    nearest = difflib.get_close_matches(name, known, n=1)
    return f'Did you mean "{nearest[0]}"?' if nearest else f"Choose from: {', '.join(known)}."
