"""The `jaxced` command."""

from collections.abc import Sequence

from jaxaffect.cli import CommandLine


def main(argv: Sequence[str] | None = None) -> int:
    line = CommandLine(
        "jaxced",
        description="CED: the sentiment towards a target in a post and its image.",
        data_help="a folder of splits, one file, records, hf://datasets/OWNER/NAME, twitter2015 or twitter2017",
        sweeps="main, models, ablations, lambda, shortcut, recipe",
    )
    line.commands["audit"].add_argument(
        "--pairs", metavar="DATA", help='held-out counterfactuals: a table with an "original" column, or records'
    )
    line.commands["evaluate"].add_argument(
        "--shuffle-images", action="store_true", help="give each post another's image, to see what the images add"
    )
    return line.run(argv)
