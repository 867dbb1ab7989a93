"""Which classes a data set has, and which of them each label means."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from jaxaffect.errors import UserError, suggest

SENTIMENTS = ("negative", "neutral", "positive")
_SENTIMENT_WORDS = {spelling: name for name in SENTIMENTS for spelling in (name, name[:3])}
SIGNED = dict(zip(("-1", "0", "1"), SENTIMENTS, strict=True))
_UNSIGNED = dict(zip(("0", "1", "2"), SENTIMENTS, strict=True))


def spell(cell: Any) -> str:
    """A label as text, so that 1, 1.0 and " +1" are one label, and so are "NEG" and "Negative"."""
    text = "" if cell is None else str(cell).strip().replace("\N{MINUS SIGN}", "-")
    try:
        number = float(text)
    except ValueError:
        return _SENTIMENT_WORDS.get(text.casefold(), text)
    return str(int(number)) if number.is_integer() else text


def name_labels(
    places: Mapping[str, str], classes: Sequence[str] | None, are_names: bool = False
) -> tuple[tuple[str, ...], dict[str, str]]:
    """The classes in order, and the class of each label. `places` gives the first place of each spelled label."""
    if classes:
        ordered = tuple(spell(name) for name in classes)
        if len({name.casefold() for name in ordered}) < len(ordered) or not all(ordered):
            raise UserError(f"--classes {','.join(classes)}: a name is empty or repeated. Name each class once.")
        numbered = {} if any(map(_is_number, ordered)) else {str(i): name for i, name in enumerate(ordered)}
        meanings = numbered | {name.casefold(): name for name in ordered}
    else:
        meanings = _own_names(places) if are_names else _infer_meanings(places)
        used = {meanings.get(label.casefold()) for label in places}
        ordered = tuple(name for name in meanings.values() if name in used)
    for label, place in places.items():
        if label.casefold() not in meanings:
            raise UserError(
                f'{place}: unknown label "{label}". {suggest(label, meanings)} '
                "If it is a class of its own, list every class with --classes."
            )
    return ordered, {label: meanings[label.casefold()] for label in places}


def _infer_meanings(places: Mapping[str, str]) -> dict[str, str]:
    if places.keys() & {"negative", "positive"}:
        return {name: name for name in SENTIMENTS}
    if not any(map(_is_number, places)):
        return _own_names(places)
    if "-1" in places:
        return SIGNED
    if places.keys() >= {"0", "2"}:
        return _UNSIGNED
    raise UserError(
        f"{next(iter(places.values()))}: the labels {', '.join(sorted(places)[:10])} could mean several things. "
        "Write the classes' names instead, or name 0, 1, ... in order, as in --classes negative,positive."
    )


def _own_names(labels: Iterable[str]) -> dict[str, str]:
    return {label.casefold(): label for label in sorted(labels, key=lambda label: (label.casefold(), label))}


def _is_number(label: str) -> bool:
    return label.removeprefix("-").isdecimal()
