"""Messages and progress bars. Both go to stderr, which leaves stdout to results."""

import sys
from typing import Any

from tqdm import tqdm


def say(message: str) -> None:
    if sys.stderr.isatty():
        tqdm.write(message, file=sys.stderr)
    else:  # In a log file, clearing and redrawing the bars would only add noise.
        print(message, file=sys.stderr)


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
    return Bar(desc=description, total=total, unit=unit, **options)
