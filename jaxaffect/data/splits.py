"""The names of splits, choosing one, and cutting one from train."""

import random
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence

from jaxaffect.data.examples import Example
from jaxaffect.errors import UserError

SPLITS = ("train", "validation", "test")
_OTHER_NAMES = {"training": "train", "dev": "validation", "val": "validation", "valid": "validation", "testing": "test"}


def split_name(name: str) -> str:
    return _OTHER_NAMES.get(name.casefold(), name.casefold())


def choose_split(available: Collection[str], wanted: str | None) -> str:
    """The split that was asked for. By default test, else validation, else the only one."""
    if wanted is None:
        return next((name for name in reversed(SPLITS) if name in available), next(iter(available)))
    if split_name(wanted) not in available:
        raise UserError(f'The data has no split "{wanted}". Choose from: {", ".join(available)}.')
    return split_name(wanted)


def hold_out(
    examples: Sequence[Example], share: float, same: Callable[[Example], Hashable]
) -> tuple[list[Example], list[Example]]:
    """Holds out about `share` of each class's originals, the same ones whatever the run's seed.

    Originals that are the `same` stay on one side. Counterfactuals of held-out originals are dropped from both.
    """
    groups = defaultdict(list)
    for example in examples:
        if example.kind == "original":
            groups[same(example)].append(example)
    by_class = defaultdict(list)
    for group in groups.values():
        by_class[group[0].label].append(group)
    held: set[str] = set()
    for candidates in by_class.values():
        count = min(max(1, round(share * len(candidates))), len(candidates) - 1)
        held.update(example.id for group in random.Random(0).sample(candidates, count) for example in group)
    if not held:
        raise UserError("The data is too small to hold a split out from it. Add examples, or give it that split.")
    return [e for e in examples if e.original_id not in held], [e for e in examples if e.id in held]
