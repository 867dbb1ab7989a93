"""CausVSR's training speed beside tuned PyTorch: Res2Net-101 at 448 px, with random weights.

jaxaffect takes the whole `paper` step, and PyTorch only the backbone's, under a linear head. With --data, jaxaffect's
figure is that of a whole `jaxcausvsr train` command on those images, through records, decoding and Grain. Without it,
jaxaffect takes bare steps on random pixels, which needs no download and no data library.
"""

import tempfile
from pathlib import Path

from benchmarks.harness import Command, compare, options, rivals, train_command


def main() -> None:
    parser = options(__doc__, "a data set of images, such as folders by class", steps=4)
    parser.add_argument("--batch", type=int, default=4)
    args = parser.parse_args()
    shared = [args.batch, args.steps, args.precision]
    with tempfile.TemporaryDirectory() as scratch:

        def ours() -> Command:
            if not args.data:
                return ["-m", "benchmarks.causvsr_jax", *shared]
            settings = {"pretrained": False, "batch_size": args.batch, "steps": args.steps + 1}
            # Validation is not timed, so it is kept to one image of each class.
            settings |= {"precision": args.precision, "validation": "cut", "validation_share": 0}
            return train_command("jaxcausvsr", args.data, Path(scratch), settings)

        compare({"jaxaffect": ours} | rivals(["-m", "benchmarks.causvsr_torch", *shared], args), args.repeats)


if __name__ == "__main__":
    main()
