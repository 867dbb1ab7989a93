"""Messages and progress bars. Both go to stderr, which leaves stdout to results."""

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import Any

from tqdm import tqdm

_silent = False


def silence() -> None:
    """For all but one process of a run, which would each print the same."""
    global _silent
    _silent = True


def is_silent() -> bool:
    return _silent


def say(message: str) -> None:
    if _silent:
        return
    if sys.stderr.isatty():
        tqdm.write(message, file=sys.stderr)
    else:  # In a log file, clearing and redrawing the bars would only add noise.
        print(message, file=sys.stderr)


@contextlib.contextmanager
def stdout_to_stderr() -> Iterator[None]:
    """For libraries that print to stdout, even from C++, as Gloo does."""
    sys.stdout.flush()
    original = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(original, 1)
        os.close(original)


class Bar(tqdm):
    """A bar that appears once the work has taken a second, or a line every 30 seconds in a log file."""

    def __init__(self, *args: Any, **options: Any) -> None:
        in_log = {
            "delay": 30,
            "mininterval": 30,
            "maxinterval": 60,
            "bar_format": "{desc}: {n}/{total} [{elapsed}<{remaining}, {rate_fmt}{postfix}]\n",
        }
        super().__init__(*args, **options | ({"delay": 1} if sys.stderr.isatty() else in_log))

    def refresh(self, *args: Any, **options: Any) -> None:
        if self.disable or self.format_dict["elapsed"] >= self.delay:  # Otherwise a new description would show it.
            super().refresh(*args, **options)


def progress(description: str, total: int, unit: str, **options: Any) -> Bar:
    return Bar(desc=description, total=total, unit=unit, disable=_silent, **options)
