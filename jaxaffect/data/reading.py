"""What reading any kind of data set has in common: splits, labels, and the way through records."""

import dataclasses
import functools
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Self

from jaxaffect import buckets
from jaxaffect.data import records
from jaxaffect.data.examples import Dataset, Example
from jaxaffect.data.labels import SENTIMENTS, name_labels, spell
from jaxaffect.data.sources import Data
from jaxaffect.data.splits import choose_split
from jaxaffect.data.tables import Readers, Table, as_text, plain_name
from jaxaffect.data.tfds_files import beam_runner
from jaxaffect.errors import UserError, suggest
from jaxaffect.storage import PathLike

Classes = Sequence[str] | None
Columns = Mapping[str, str] | None  # The user's own name for the column of a role, as in {"text": "Body"}.


@dataclasses.dataclass(frozen=True)
class Reader:
    """Reads one kind of data set. `images` is the folder of image files, and `classes` their names in order."""

    columns: Mapping[str, Collection[str]]  # The usual names of the column for each role. All need the first.
    # From the data, the names that tell a header, a lone table's split, and whether labels count.
    find: Callable[[Data, Collection[str], str | None, bool], Readers]
    to_examples: Callable[[Table, str, PathLike | None], list[Example]]
    shown: Callable[[Example], dict[str, Any]]  # The columns that stand for an example of prepared records.
    named: Mapping[str, str] = dataclasses.field(default_factory=dict)

    def naming(self, columns: Columns) -> Self:
        """A reader that takes these columns instead of the usual ones."""
        for role in (columns or {}).keys() - self.columns.keys():
            raise UserError(f'--columns: there is no role "{role}". {suggest(role, self.columns)}')
        return dataclasses.replace(self, named=columns or {})

    def tables(self, data: Data, lone_split: str | None, labelled: bool) -> Readers:
        role, usual = next(iter(self.columns.items()))
        found = self.find(data, [plain_name(self.named[role])] if role in self.named else usual, lone_split, labelled)
        return {split: functools.partial(self._named_table, read) for split, read in found.items()}

    def open(
        self, data: Data, images: PathLike | None = None, classes: Classes = None, lone_split: str | None = None
    ) -> Dataset:
        """The data set by way of records: the user's own, or ones prepared here and cached by content."""
        dataset = self.read(data := buckets.local(data), images, classes, lone_split)
        return dataset if records.is_records(data) else records.cached(dataset)

    def prepare(
        self,
        data: Data,
        out: PathLike,
        *,
        images: PathLike | None = None,
        classes: Classes = None,
        columns: Columns = None,
        beam: Any = None,
    ) -> Any:
        """Checks every row, writes TFDS records to the folder `out`, and returns what they hold.

        `beam` is the flags of an Apache Beam pipeline, as one string, whose workers then write the files.
        """
        runner = beam_runner(beam) if beam is not None else {}
        with buckets.written(out) as folder:
            records.write_records(self.naming(columns).read(data, images, classes), folder, runner)
            return records.read_records(folder).summary()

    def read(
        self, data: Data, images: PathLike | None = None, classes: Classes = None, lone_split: str | None = None
    ) -> Dataset:
        """Reads and checks every row of every split."""
        data, images = buckets.local(data), buckets.local(images)
        if records.is_records(data):
            return records.read_records(data)
        tables = {split: read() for split, read in self.tables(data, lone_split, True).items()}
        unlabelled = {split: self.to_examples(table, split, images) for split, table in tables.items()}
        ordered, labels = self._labels(tables, classes)
        splits = {
            split: [dataclasses.replace(e, label=label) for e, label in zip(examples, labels[split], strict=True)]
            for split, examples in unlabelled.items()
        }
        return Dataset(ordered, splits)

    def read_unlabelled(
        self, data: Data, split: str | None = None, images: PathLike | None = None
    ) -> tuple[list[dict[str, Any]], list[Example]]:
        """One split's rows as they were given, and an example for each. Labels are not looked at."""
        data, images = buckets.local(data), buckets.local(images)
        if records.is_records(data):
            splits = records.read_records(data).splits
            examples = splits[choose_split(splits, split)]
            return [self.shown(example) for example in examples], examples
        readers = self.tables(data, None, False)
        split = choose_split(readers, split)
        table = readers[split]()
        return [row.cells for row in table.rows], self.to_examples(table, split, images)

    def _named_table(self, read: Callable[[], Table]) -> Table:
        return dataclasses.replace(read(), named=self.named)

    def _labels(self, tables: Mapping[str, Table], classes: Classes) -> tuple[tuple[str, ...], dict[str, list[str]]]:
        spelled: dict[str, list[str]] = {split: [] for split in tables}
        places: dict[str, str] = {}
        for split, table in tables.items():
            column = table.find_columns(self.columns, needed="label")["label"]
            for place, cells in table.rows:
                if not (label := spell(as_text(cells.get(column), place))):
                    raise UserError(f"{place}: the label is empty. Fill it in, or remove the row.")
                spelled[split].append(label)
                places.setdefault(label, place)
        first = next(iter(tables.values()))
        ordered, names = name_labels(places, classes or first.classes, first.labels_are_names)
        if "train" in spelled and not classes:
            trained = sorted({names[label] for label in spelled["train"]})
            for label, place in places.items():
                if names[label] not in trained and (first.labels_are_names or names[label] not in SENTIMENTS):
                    raise UserError(f'{place}: unknown label "{label}", which train lacks. {suggest(label, trained)}')
        return ordered, {split: [names[label] for label in labels] for split, labels in spelled.items()}
