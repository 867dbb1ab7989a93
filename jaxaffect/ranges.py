"""The ranges that a numeric setting can be annotated with."""

from collections.abc import Callable
from typing import NamedTuple


class Range(NamedTuple):
    description: str
    holds: Callable[[float], bool]


COUNT = Range("of 1 or more", lambda value: value >= 1)
POSITIVE = Range("above 0", lambda value: value > 0)
NOT_NEGATIVE = Range("of 0 or more", lambda value: value >= 0)
SHARE = Range("from 0 up to, but not including, 1", lambda value: 0 <= value < 1)
UP_TO_ONE = Range("above 0, up to 1", lambda value: 0 < value <= 1)
SEED = Range("from 0 to 4294967295", lambda value: 0 <= value < 2**32)
