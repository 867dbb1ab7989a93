"""The names of splits, choosing one, cutting one from train, and finding what leaks between them."""

import itertools
import random
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence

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


def letters(text: str) -> str:
    """What two texts must share to be the same."""
    return "".join(text.casefold().split())


def describe_leaks(splits: Mapping[str, Sequence[Example]]) -> list[str]:
    """A sentence for each two splits that share posts, or images where there is no text."""
    keys = {name: [letters(e.text) or e.image for e in splits[name]] for name in SPLITS if name in splits}
    found = []
    for earlier, later in itertools.combinations(keys, 2):
        seen = set(keys[earlier]) - {None}
        if leaked := [example for example, key in zip(splits[later], keys[later], strict=True) if key in seen]:
            if seen == set(keys[later]) - {None}:
                found.append(f"The {later} split is the same as {earlier}, so its scores will be too high.")
            else:
                first = leaked[0].image_name or leaked[0].id
                count = f"{len(leaked)} of {len(splits[later])} {later} examples, such as {first},"
                found.append(f"{count} are also in {earlier}. That flatters scores; `audit` shows them.")
    return found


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
