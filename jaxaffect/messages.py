"""Messages and progress bars. Both go to stderr, which leaves stdout to results."""

import sys
from typing import Any

from tqdm import tqdm


def say(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


def progress(description: str, total: int, unit: str, **options: Any) -> tqdm:
    """A bar that appears once the work has taken a second, and is redrawn seldom in a log file."""
    interval = 0.2 if sys.stderr.isatty() else 30
    return tqdm(desc=description, total=total, unit=unit, delay=1, mininterval=interval, maxinterval=60, **options)
