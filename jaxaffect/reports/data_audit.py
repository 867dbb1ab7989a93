"""What an audit says of any data set: its label balance, its duplicates, and leaks between its splits."""

import itertools
import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from jaxaffect.data.copies import look_alikes
from jaxaffect.data.examples import Dataset, Example
from jaxaffect.data.splits import SPLITS, letters
from jaxaffect.reports.pages import Beside, Block, Card, Cell, Figure, Folded, Row, Section, Table, percent

SHOWN = 6
Key = Callable[[Example], Hashable]  # None where the example has nothing to compare.


class Findings(NamedTuple):
    """One part of an audit, as figures and as blocks of its page."""

    facts: dict[str, Any]
    blocks: list[Block]

    def __or__(self, other: "Findings") -> "Findings":
        return Findings(self.facts | other.facts, self.blocks + other.blocks)


def model_names(models: Any) -> list[str]:
    """From None, one path or several."""
    given = [] if models is None else [models] if isinstance(models, str | os.PathLike) else models
    return list(dict.fromkeys(str(path) for path in given))


def audit_data(dataset: Dataset) -> Findings:
    looks = look_alikes(e.image for split in dataset.splits.values() for e in split if e.image)
    keys: dict[str, Key] = {"text": lambda e: letters(e.text) or None, "image": lambda e: e.image and looks[e.image]}
    order = sorted(dataset.splits, key=lambda name: (*SPLITS, name).index(name))
    splits = {name: dataset.splits[name] for name in order}
    return _balance(dataset) | _duplicates(splits, keys) | _leaks(splits, keys)


def class_header(classes: Sequence[str]) -> list[Cell]:
    """Each class beside its colour in a stacked bar."""
    return [Cell(name, shares=[float(other == name) for other in classes]) for name in classes]


def _balance(dataset: Dataset) -> Findings:
    rows: list[Row] = []
    for name, split in dataset.splits.items():
        parts = {name: split}
        if len(originals := [example for example in split if example.kind == "original"]) < len(split):
            parts = {f"{name}, originals": originals, f"{name}, with counterfactuals": split}
        for title, part in parts.items():
            counts = [sum(example.label == label for example in part) for label in dataset.classes]
            shares = [count / max(len(part), 1) for count in counts]
            cells = [f"{count} ({percent(share, 0)}%)" for count, share in zip(counts, shares, strict=True)]
            rows.append([title, Cell(str(len(part)), shares=shares), *cells, str(sum(not e.image for e in part))])
    table = Table("", ["Split", "Examples", *class_header(dataset.classes), "Without an image"], rows)
    return Findings(dataset.summary(), [Section("Label balance", [table])])


def _duplicates(splits: Mapping[str, Sequence[Example]], keys: Mapping[str, Key]) -> Findings:
    facts, shown = {}, []
    for name, split in splits.items():
        groups = defaultdict(list)
        for example in (example for example in split if example.kind == "original"):
            place = example.span and (letters(example.text[: example.span[0]]), letters(example.target))
            groups[place, *(key(example) for key in keys.values())].append(example)
        repeated = [group for key, group in groups.items() if len(group) > 1 and set(key) != {None}]
        conflicting = [group for group in repeated if len({example.label for example in group}) > 1]
        facts[name] = {"repeats": sum(len(group) - 1 for group in repeated), "conflicting": len(conflicting)}
        if some := (conflicting + [group for group in repeated[:SHOWN] if group not in conflicting])[:SHOWN]:
            shown.append(Folded(f"Some in {name}", [Beside([_card(e) for e in group[:3]]) for group in some]))
    rows = [[name, *map(str, counts.values())] for name, counts in facts.items()]
    table = Table("", ["Split", "Repeats of an earlier example", "Groups whose labels conflict"], rows)
    note = "Texts are compared without case and spaces. Images count as the same if their thumbnails are."
    return Findings({"duplicates": facts}, [Section("Duplicates", [note, table, *shown])])


def _leaks(splits: Mapping[str, Sequence[Example]], keys: Mapping[str, Key]) -> Findings:
    leaks, shown = [], []
    for (earlier, later), (part, key) in itertools.product(itertools.combinations(splits, 2), keys.items()):
        seen = {key(example): example for example in reversed(splits[earlier]) if key(example) is not None}
        if pairs := [(seen[key(example)], example) for example in splits[later] if key(example) in seen]:
            leaks.append({"split": later, "same": part, "as_in": earlier, "examples": len(pairs)})
            cards = [Beside([_card(first, earlier), _card(second, later)]) for first, second in pairs[:SHOWN]]
            shown.append(Folded(f"{part.capitalize()}s in both {earlier} and {later}", cards))
    table = Table("", ["Split", "Has the same", "As", "In examples"], [list(map(str, leak.values())) for leak in leaks])
    blocks = [table, *shown] if leaks else ["No text or image is in two splits."]
    return Findings({"leaks": leaks}, [Section("Leaks between splits", blocks)])


def _card(example: Example, split: str = "") -> Card:
    picture = [Figure.of(example.image.decode(at_least=224))] if example.image else []
    title = ", ".join(filter(None, [split, example.image_name or example.id, example.target, example.label]))
    return Card(title, [example.text, *picture])
