"""The `jaxcausvsr` command."""

from collections.abc import Sequence

from jaxaffect.cli import CommandLine


def main(argv: Sequence[str] | None = None) -> int:
    line = CommandLine(
        "jaxcausvsr",
        description="CausVSR: the emotion of an image, and the region that evokes it.",
        data_help="a folder of images, a table of image and label, records, or hf://datasets/OWNER/NAME",
        sweeps="main, ablations, stages, shortcut, recipe",
    )
    line.commands["audit"].add_argument(
        "--erased", type=int, default=48, metavar="N", help="images for the deletion and insertion curves (default: 48)"
    )
    line.commands["predict"].add_argument("--maps", metavar="DIR", help="also write each image under its heat map")
    return line.run(argv)
