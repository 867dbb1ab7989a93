"""`python -m augment`."""

import dataclasses
from collections.abc import Sequence

from augment import augment
from augment.options import Options, flag
from jaxaffect.cli import Parser, report


def main(argv: Sequence[str] | None = None) -> int:
    description = "Add counterfactual text and images to a data set's training split, and write TFDS records."
    parser = Parser(prog="python -m augment", description=description, allow_abbrev=False)
    parser.add_argument("data", metavar="DATA", help="anything that `jaxced train --data` takes")
    parser.add_argument("--out", required=True, metavar="RECORDS", help="the folder for the records and their gallery")
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")
    for field in dataclasses.fields(Options):
        about = {key: field.metadata.get(key) for key in ("type", "metavar", "choices")}
        text = field.metadata["help"] + ("" if field.default in (None, False) else " (default: %(default)s)")
        how: dict = {"action": "store_true"} if field.default is False else about
        parser.add_argument(flag(field.name), default=field.default, help=text, **how)
    arguments = vars(parser.parse_args(argv))
    as_json = arguments.pop("json")
    return report(lambda: augment(**arguments), "augment", as_json)
