"""Rewrites that were made elsewhere, from a table of original, target, text, label and optionally edit."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from augment.drafts import Counterfactual, Draft, plain_edit, usual_edit
from augment.edits import find_target
from jaxaffect.data.examples import Example
from jaxaffect.data.labels import spell
from jaxaffect.data.table_files import read_table
from jaxaffect.data.tables import as_text
from jaxaffect.data.targets import MARK, locate_target
from jaxaffect.errors import UserError, suggest
from jaxaffect.language.words import Span
from jaxaffect.messages import say

_COLUMNS = {name: (name,) for name in ("original", "target", "text", "label", "edit")}


class GivenRewrites:
    """A row applies to every example with its original and target.

    Further rows for the same label are its retries, and copies of one post take them in turn.
    """

    def __init__(self, path: Path, examples: Sequence[Example], classes: Sequence[str]) -> None:
        table = read_table(path, _COLUMNS["original"])
        for needed in ("original", "text", "label"):
            columns = table.find_columns(_COLUMNS, needed)
        known, unmatched = Counter[tuple[str, Span | None]](), []
        self._earlier_copies: dict[str, int] = {}
        for example in examples:
            self._earlier_copies[example.id] = known[example.text, example.span]
            known[example.text, example.span] += 1
        self._rows: dict[tuple[str, Span | None, str], list[tuple[str, str]]] = defaultdict(list)
        for place, cells in table.rows:
            original, target, text, label, edit = (as_text(cells.get(columns.get(n, n)), place) for n in _COLUMNS)
            if (label := spell(label)) not in classes:
                raise UserError(f'{place}: unknown label "{label}". {suggest(label, classes)}')
            post = locate_target(original, target, place)
            self._rows[*post, label].append((text, plain_edit(edit) if edit else usual_edit(label)))
            unmatched += [place] * (post not in known)
        if len(unmatched) == len(table.rows):
            raise UserError(f"{path}: no row's original and target are in the training split. Check the two paths.")
        if unmatched:
            say(f"{len(unmatched)} rewrites match no training example, and are unused. The first is {unmatched[0]}.")

    def __call__(self, wanted: Sequence[Counterfactual]) -> Iterator[Draft | None]:
        for counterfactual in wanted:
            original = counterfactual.original
            rows = self._rows.get((original.text, original.span, counterfactual.label), [])
            turn = self._earlier_copies[original.id] % max(len(rows), 1)
            untried = (rows[turn:] + rows[:turn])[len(counterfactual.rejections) :]
            yield _draft(original, *untried[0]) if untried else None


def _draft(original: Example, text: str, edit: str) -> Draft:
    if MARK in text and original.span:
        return Draft(*locate_target(text, original.target, original.id), edit)
    return Draft(text, find_target(original, text), edit)
