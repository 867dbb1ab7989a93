"""What the planted-shortcut tests of both methods have in common."""

import random

STRENGTH = 0.9


def follows_label(name: str) -> bool:
    """Whether the example of this name is among the 90% that a planted shortcut holds for. No seed changes that."""
    return random.Random(f"planted {name}").random() < STRENGTH
