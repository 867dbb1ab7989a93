"""The `jaxaffect-launch` command."""

import argparse
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence

from jaxaffect.cli import Parser
from jaxaffect.errors import UserError

from . import local, slurm, tpu

METHODS = ("jaxced", "jaxcausvsr")


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    end = words.index("--") if "--" in words else len(words)
    parser, command = _parser(), words[end + 1 :]
    options = vars(parser.parse_args(words[:end]))
    place, only_print = options.pop("place"), options.pop("print")
    if not command:
        parser.error("there is no command. End with one, as in: -- jaxced train --config quick ...")
    is_sweep = command[0] in METHODS and command[1:2] == ["sweep"] and place != "tpu"
    if command[0] in METHODS and command[1:2] != ["train"] and not is_sweep:
        parser.error("only `train`, and `sweep` but not on TPUs, run on several processes. Run this command directly")
    if options.get("array") and (not is_sweep or options["nodes"] > 1 or (options["cpu_tasks"] or 1) > 1):
        parser.error("--array is for `sweep`, with one process on one node in each job")
    if is_sweep and place == "slurm" and not options["array"]:
        parser.error("a sweep runs as a job array. Give its size, as in --array 8")
    if command[0] in METHODS and place != "tpu":  # This environment's, even if it is not activated.
        command = [sys.executable, "-m", *command]

    if place == "local":
        try:
            calls = (local.shards if is_sweep else local.calls)(command, **options)
        except UserError as error:
            parser.error(str(error))
    else:
        calls = [_BUILDERS[place](command, **options)]
    if only_print:
        print(" &\n".join(map(shlex.join, calls)))
        return 0
    if not shutil.which(calls[0][0]):
        parser.exit(2, f"{calls[0][0]}: is not on the PATH. Run this where it is installed, or add --print.\n")
    if place == "local" and is_sweep:
        return local.run_shards(calls, command)
    return local.run(calls) if place == "local" else subprocess.run(calls[0], check=False).returncode


_BUILDERS: dict = {"slurm": slurm.call, "tpu": tpu.call}


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"cannot be {text}. Give a whole number of 1 or more")
    return int(text)


def _parser() -> Parser:
    parser = Parser(prog="jaxaffect-launch", description="Start a training run or a sweep on several processes.")
    places = parser.add_subparsers(dest="place", required=True, metavar="PLACE")

    def add(name: str, description: str) -> argparse.ArgumentParser:
        epilog = "The command comes last, after two dashes: -- jaxced train --config ..."
        place = places.add_parser(name, help=description, description=description, epilog=epilog)
        place.add_argument("--print", action="store_true", help="print what would run, and run nothing")
        return place

    here = add("local", "On this machine. One process already uses all its devices.")
    here.add_argument("--processes", type=_count, default=1, metavar="N")
    here.add_argument("--devices", type=_count, metavar="N", help="for each process (default: 1 if there are several)")

    cluster = add("slurm", "As a Slurm job with one task for each GPU, which is requeued when it is stopped.")
    cluster.add_argument("--nodes", type=_count, default=1, metavar="N")
    size = cluster.add_mutually_exclusive_group()
    size.add_argument("--gpus", type=_count, default=1, metavar="N", help="on each node (default: 1)")
    size.add_argument("--cpu-tasks", type=_count, metavar="N", help="on each node, with no GPUs")
    cluster.add_argument("--cpus", type=_count, default=8, metavar="N", help="for each task (default: 8)")
    cluster.add_argument("--array", type=_count, metavar="N", help="for `sweep`: the jobs that share its runs")
    cluster.add_argument("--sbatch", action="append", default=[], metavar="FLAG", help="as in --sbatch=--time=4:00:00")

    slice_ = add("tpu", "On every worker of a TPU VM, through gcloud.")
    slice_.add_argument("name")
    slice_.add_argument("--zone", required=True)
    slice_.add_argument("--project")
    slice_.add_argument("--venv", metavar="DIR", help="the workers' virtual environment, from their home folder")
    return parser
