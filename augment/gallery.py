"""Static pages that set each original beside its counterfactuals."""

import difflib
import os
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jinja2

from augment.drafts import Counterfactual
from jaxaffect.data.examples import Example
from jaxaffect.data.pictures import Picture
from jaxaffect.language.biased_words import BiasedWord

Family = tuple[Example, Sequence[Counterfactual]]
PER_PAGE, THUMBNAIL = 250, 224


def write_gallery(
    folder: Path, families: Sequence[Family], biased_words: Sequence[BiasedWord], report: Mapping[str, Any]
) -> None:
    """Originals for which every counterfactual was skipped are left out."""
    shown = [
        (original, tried) for original, made in families if (tried := [c for c in made if c.draft or c.rejections])
    ]
    pictures = {p for original, made in shown for p in (original.image, *(c.image for c in made)) if p}
    (folder / "images").mkdir(parents=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda picture: _write_thumbnail(picture, folder), pictures))
    pages = ["index.html", *(f"page-{n + 2}.html" for n in range((len(shown) - 1) // PER_PAGE))]
    loader = jinja2.PackageLoader("augment", ".")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template = environment.get_template("gallery.html", globals={"diff": word_diff, "thumbnail": _thumbnail})
    for number, page in enumerate(pages):
        some = shown[number * PER_PAGE : (number + 1) * PER_PAGE]
        html = template.render(families=some, pages=pages, page=page, biased_words=biased_words, report=report)
        (folder / page).write_text(html, encoding="utf-8")


def word_diff(old: str, new: str) -> Iterator[tuple[str, str]]:
    """Runs of words, each with "span" if both texts have it, or else "del" or "ins"."""
    before, after = old.split(), new.split()
    for change, i, j, k, m in difflib.SequenceMatcher(None, before, after, False).get_opcodes():
        runs = [("span", after[k:m])] if change == "equal" else [("del", before[i:j]), ("ins", after[k:m])]
        yield from ((tag, " ".join(words)) for tag, words in runs if words)


def _thumbnail(picture: Picture) -> str:
    return f"images/{picture.key[:32]}.jpg"


def _write_thumbnail(picture: Picture, folder: Path) -> None:
    image = picture.decode(at_least=THUMBNAIL)
    image.thumbnail((THUMBNAIL, THUMBNAIL))
    image.save(folder / _thumbnail(picture), quality=80)
