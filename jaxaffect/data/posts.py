"""Tables of posts (text, target, image and label) as examples."""

from typing import Any

from jaxaffect.data.examples import Example
from jaxaffect.data.image_cells import ImageCells, file_name
from jaxaffect.data.reading import Reader
from jaxaffect.data.sources import find_tables
from jaxaffect.data.table_files import read_document
from jaxaffect.data.tables import Table, as_text
from jaxaffect.data.targets import locate_target
from jaxaffect.errors import UserError
from jaxaffect.storage import PathLike

COLUMNS = {
    "text": ("text", "tweet", "sentence", "post", "tweet_text", "full_text"),
    "target": ("target", "aspect", "entity", "aspect_term"),
    "image": ("image", "image_path", "image_id", "img", "photo", "picture", "image_file", "image_name"),
    "label": ("label", "sentiment", "polarity"),
    "caption": ("caption",),
}


def to_examples(table: Table, split: str, images: PathLike | None = None) -> list[Example]:
    """An example for each row, without its label."""
    columns = table.find_columns(COLUMNS, needed="text")
    pictures = ImageCells(table, columns["image"], images) if "image" in columns else None
    captions = _captions(table)
    examples = []
    for index, (place, cells) in enumerate(table.rows):
        if columns["text"] not in cells:
            raise UserError(f'{place}: the row has no "{columns["text"]}". Add it, or remove the row.')
        given = {role: cells.get(column) for role, column in columns.items()}
        text, span = locate_target(as_text(given["text"], place), as_text(given.get("target"), place), place)
        caption = as_text(given.get("caption") or captions.get(file_name(given.get("image"))), place)
        image = pictures[index] if pictures else None
        name = f"{split}-{index + 1}"
        examples.append(Example(name, name, text=text, span=span, image=image, caption=caption))
    return examples


def _captions(table: Table) -> dict[str, Any]:
    path = table.folder / "captions.json"
    captions = read_document(path) if path.is_file() else {}
    if not isinstance(captions, dict):
        raise UserError(f'{path}: is not a JSON object. Write it as {{"image name": "caption", ...}}.')
    return captions


POSTS = Reader(
    COLUMNS,
    find=lambda data, header_names, lone_split, labelled: find_tables(data, header_names, lone_split),
    to_examples=to_examples,
    shown=lambda e: {"id": e.id, "text": e.text, "target": e.target, "label": e.label},
)
