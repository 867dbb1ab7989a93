"""Messages and progress bars. Both go to stderr, which leaves stdout to results."""

import sys
from typing import Any

from tqdm import tqdm


def say(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


class Bar(tqdm):
    """A bar that appears once the work has taken a second, and is redrawn seldom in a log file."""

    def __init__(self, *args: Any, **options: Any) -> None:
        interval = 0.2 if sys.stderr.isatty() else 30
        super().__init__(*args, **options | {"delay": 1, "mininterval": interval, "maxinterval": 60})

    def refresh(self, *args: Any, **options: Any) -> None:
        if self.disable or self.format_dict["elapsed"] >= self.delay:  # Otherwise a new description would show it.
            super().refresh(*args, **options)


def progress(description: str, total: int, unit: str, **options: Any) -> Bar:
    return Bar(desc=description, total=total, unit=unit, **options)
