"""The other layouts in which Twitter-2015 and -2017 are passed around, as rows with the usual columns."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from jaxaffect.data.labels import SIGNED
from jaxaffect.data.tables import Row, Table
from jaxaffect.data.targets import MARK
from jaxaffect.errors import UserError

_IMAGE_LINE = "IMGID:"
Lines = Sequence[tuple[int, str]]


def read_lines(path: Path, text: str) -> Table | None:
    """CoNLL, or four lines a record. None if the text starts as neither does."""
    lines = [(number, line.strip()) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if lines and lines[0][1].startswith(_IMAGE_LINE):
        return Table(str(path), path.parent, list(_conll(path, lines)))
    if len(lines) > 2 and MARK in lines[0][1]:
        return Table(str(path), path.parent, list(_four_lines(path, lines)))
    return None


def by_aspect(rows: Sequence[Row]) -> list[Row]:
    """A JSON record with `words` and `aspects` becomes a row for each aspect. Other records stay as they are."""
    return [found for row in rows for found in (_aspects(row) if {"words", "aspects"} <= row.cells.keys() else [row])]


def _four_lines(path: Path, lines: Lines) -> Iterator[Row]:
    for start in range(0, len(lines), 4):
        numbers, cells = zip(*lines[start : start + 4], strict=True)
        place = f"{path}, line {numbers[0]}"
        if len(cells) < 4 or MARK not in cells[0] or cells[2] not in SIGNED:
            raise UserError(
                f"{place}: the record is broken. Give four lines: the text with {MARK}, the target, "
                "the label as -1, 0 or 1, and the image."
            )
        yield Row(place, {"text": cells[0], "target": cells[1], "label": SIGNED[cells[2]], "image": cells[3]})


def _conll(path: Path, lines: Lines) -> Iterator[Row]:
    starts = [index for index, (_, line) in enumerate(lines) if line.startswith(_IMAGE_LINE) and "\t" not in line]
    for start, end in itertools.pairwise([*starts, len(lines)]):
        image, words = lines[start][1].removeprefix(_IMAGE_LINE).strip(), []
        aspects: list[dict[str, Any]] = []
        for index, (number, line) in enumerate(lines[start + 1 : end]):
            word, tag, *_ = *line.split("\t" if "\t" in line else None), ""
            words.append(word)
            if re.fullmatch(r"B-(NEG|NEU|POS)", tag):
                aspects.append({"from": index, "to": index + 1, "polarity": tag[2:]})
            elif aspects and aspects[-1]["to"] == index and tag == f"I-{aspects[-1]['polarity']}":
                aspects[-1]["to"] += 1
            elif tag != "O":
                raise UserError(
                    f'{path}, line {number}: the tag cannot be "{tag}". '
                    "After each word, write O, B-NEG, B-NEU or B-POS, or I- and the same class within a target."
                )
        record = {"words": words, "aspects": aspects, "image_id": image if "." in image else f"{image}.jpg"}
        yield from _aspects(Row(f"{path}, line {lines[start][0]}", record))


def _aspects(row: Row) -> Iterator[Row]:
    words, aspects = row.cells["words"], row.cells["aspects"]
    if not (isinstance(words, list) and all(isinstance(word, str) for word in words) and isinstance(aspects, list)):
        raise UserError(f'{row.place}: "words" and "aspects" must be lists, the first of texts. Correct the record.')
    for aspect in aspects:
        match aspect:
            case {"from": int(start), "to": int(end)} if 0 <= start < end <= len(words):
                text, target = " ".join([*words[:start], MARK, *words[end:]]), " ".join(words[start:end])
                cells = {"text": text, "target": target, "label": aspect.get("polarity")}
                yield Row(row.place, cells | {"image": row.cells.get("image_id")})
            case _:
                raise UserError(f'{row.place}: an aspect lies outside the words. Correct its "from" and "to".')
