"""The output folder: records, their gallery, the rewrites as a file, and a report."""

import json
import shutil
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from augment.drafts import Counterfactual
from augment.gallery import Family, write_gallery
from augment.options import Options
from jaxaffect.data.examples import Dataset, content_key
from jaxaffect.data.records import write_records
from jaxaffect.data.targets import MARK
from jaxaffect.errors import UserError
from jaxaffect.language.biased_words import BiasedWord
from jaxaffect.language.words import Span
from jaxaffect.storage import PathLike, atomic, fingerprint, read_versioned, write_json

FORMAT_VERSION = 1
REPORT, REWRITES, GALLERY = "augment.json", "rewrites.jsonl", "gallery"


class Output:
    """An earlier run's folder is replaced only if it was a trial, or if it had the same data and settings."""

    def __init__(self, path: PathLike, source: Dataset, options: Options) -> None:
        self._path = Path(path).expanduser().resolve()
        data = fingerprint({name: content_key(split) for name, split in source.splits.items()})
        self._settings = {"data": data, **options.shaping()}

    def check(self) -> None:
        """Call it before anything is paid for."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        if not self._path.exists() or (self._path.is_dir() and not any(self._path.iterdir())):
            return
        way_out = "Choose another --out, or delete this one."
        if not (self._path / REPORT).is_file():
            raise UserError(f"{self._path}: already holds something else. {way_out}")
        earlier = read_versioned(self._path / REPORT, FORMAT_VERSION)
        if foreign := sorted({path.name for path in self._path.glob("[!.]*")} - {REPORT, *earlier["files"]}):
            raise UserError(f"{self._path}: holds {foreign[0]}, which new records would replace. Move it elsewhere.")
        changed = [name for name, value in self._settings.items() if earlier["settings"].get(name, value) != value]
        if changed and not earlier["trial"]:
            raise UserError(f"{self._path}: holds records that were made with another {changed[0]}. {way_out}")

    def write(
        self,
        dataset: Dataset,
        families: Sequence[Family],
        biased_words: Sequence[BiasedWord],
        report: dict[str, Any],
        trial: bool,
    ) -> dict[str, Any]:
        result, earlier = dataset.summary() | report, self._path.with_name(f".replaced-{uuid.uuid4().hex}")
        with atomic(self._path) as scratch:
            write_records(dataset, scratch)
            write_gallery(scratch / GALLERY, families, biased_words, report)
            with (scratch / REWRITES).open("w", encoding="utf-8") as file:
                rewrites = (c for _, made in families for c in made if c.kind == "reversed")
                file.writelines(_line(counterfactual) for counterfactual in rewrites)
            files = sorted(path.name for path in scratch.iterdir())
            about = {"format_version": FORMAT_VERSION, "settings": self._settings, "trial": trial, "files": files}
            write_json(scratch / REPORT, about | result | {"biased_words": [word._asdict() for word in biased_words]})
            self.check()
            if self._path.exists():
                self._path.rename(earlier)
        shutil.rmtree(earlier, ignore_errors=True)
        return result | {"out": str(self._path), "gallery": str(self._path / GALLERY / "index.html")}


def _line(counterfactual: Counterfactual) -> str:
    """As --rewrites reads it."""
    if not (draft := counterfactual.draft):
        return ""
    original = counterfactual.original
    row = {"original": _marked(original.text, original.span), "target": original.target}
    row |= {"text": _marked(draft.text, draft.span), "label": counterfactual.label, "edit": draft.edit}
    return json.dumps(row, ensure_ascii=False) + "\n"


def _marked(text: str, span: Span | None) -> str:
    return text[: span[0]] + MARK + text[span[1] :] if span else text
