"""The commands that every method has. Each one parses its arguments and calls the package's function of that name."""

import argparse
import importlib
import json
import logging
import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

from jaxaffect.errors import UserError
from jaxaffect.messages import is_silent, stdout_to_stderr

_OVERRIDE = "--config."
COLUMNS_HELP = "columns that have no usual name, as in text=Body,label=Mood"


def column_names(text: str) -> dict[str, str]:
    pairs = [pair.partition("=") for pair in re.split(r",(?=\s*\w+\s*=)", text)]  # A name may hold a comma.
    if not all(name.strip() for _, _, name in pairs):
        raise argparse.ArgumentTypeError(f'cannot be "{text}". Write it as in text=Body,label=Mood')
    return {role.strip(): name for role, _, name in pairs}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}. See `{self.prog} --help`.\n")


class CommandLine:
    """A method adds its own options to the parsers in `commands`, and then calls `run`."""

    def __init__(self, package: str, description: str, data_help: str, sweeps: str) -> None:
        self._package = package
        self._parser = Parser(prog=package, description=description)
        self._subparsers = self._parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
        self.commands: dict[str, argparse.ArgumentParser] = {}

        prepare = self._add("prepare", "Check a data set and write it as TFDS records.")
        prepare.add_argument("data", metavar="DATA", help=data_help)
        prepare.add_argument("--out", required=True, metavar="RECORDS", help="a new or empty folder")
        prepare.add_argument("--beam", metavar="FLAGS", help="write with Apache Beam, as in --beam='--runner=NAME'")

        train = self._add("train", "Train a model, or resume the run in the work directory.")
        train.add_argument("--profile", action="store_true", help="record a profiler trace of five steps")
        sweep = self._add("sweep", "Train a config's variants over seeds and folds, and report them on one page.")
        sweep.add_argument("sweep", metavar="SWEEP", help=f"{sweeps}, or a Python file with get_sweep()")
        several = "; or NAME=DATA, or a folder of well-known data sets; may be repeated"
        sweep.add_argument("--data", required=True, action="append", help=data_help + several)
        sweep.add_argument("--seeds", type=int, default=3, metavar="N", help="default: 3")
        sweep.add_argument("--tune", action="store_true", help="score on validation data, to choose settings")
        sweep.add_argument("--shard", metavar="I/N", help="make only this part of the runs")
        for command in (train, sweep):
            command.epilog = f"Any key of the config can be set with {_OVERRIDE}KEY=VALUE, as in {_OVERRIDE}epochs=3."
            command.add_argument("--config", required=True, help="paper, quick, best, or a file with get_config()")
            command.add_argument("--workdir", required=True, metavar="DIR", help="where checkpoints and reports go")

        audit = self._add("audit", "Look for shortcuts in a data set, and in models.")
        audit.add_argument("data", metavar="DATA", help=data_help)
        audit.add_argument("--out", required=True, metavar="FILE", help="ends in .html")
        audit.add_argument("--model", action="append", help="a work directory or an export; repeat it to compare")

        evaluate = self._add("evaluate", "Score a model on a labelled split.")
        predict = self._add("predict", "Write a prediction for each row.")
        predict.add_argument("--out", required=True, metavar="FILE", help="a .csv, .tsv, .xlsx, .jsonl or .parquet")
        export = self._add("export", "Write a model as one folder that loads anywhere, offline.")
        export.add_argument("--out", required=True, metavar="EXPORT", help="a new or empty folder")
        export.add_argument("--data", help="also score the model on this data, for its card")
        export.add_argument("--safetensors", action="store_true", help="add the weights for transformers or timm")
        export.add_argument("--serving", action="store_true", help="add a program that runs with JAX alone")
        for command in (evaluate, predict, export):
            command.add_argument("model", metavar="MODEL", help="a work directory or an export")
        for command in (evaluate, predict, export, audit):
            command.add_argument("--split", metavar="NAME", help="default: test, else validation, else the only one")
        for command in (train, evaluate, predict):
            command.add_argument("--data", required=True, help=data_help)
        for command in (prepare, train, sweep, audit, evaluate, predict, export):
            command.add_argument("--images", metavar="DIR", help="where the images are, if not beside the data")
            command.add_argument("--columns", metavar="ROLE=NAME,...", type=column_names, help=COLUMNS_HELP)
        for command in (prepare, train, sweep, audit, evaluate, export):
            help_text = "the classes in order, joined by commas; the labels 0, 1, ... stand for them"
            command.add_argument("--classes", metavar="NAMES", type=lambda names: names.split(","), help=help_text)

        demo = self._add("demo", "Train, predict and audit on a built-in sample.")
        demo.add_argument("--workdir", default=argparse.SUPPRESS, metavar="DIR", help="default: under runs/")
        demo.add_argument("--tiny", action="store_true", help="use tiny untrained encoders, and download nothing")

    def _add(self, name: str, description: str) -> argparse.ArgumentParser:
        command = self._subparsers.add_parser(name, help=description, description=description, allow_abbrev=False)
        command.add_argument("--json", action="store_true", help="print the result as one JSON object")
        self.commands[name] = command
        return command

    def run(self, argv: Sequence[str] | None = None) -> int:
        """Returns the exit status."""
        words, overrides = _split_overrides(sys.argv[1:] if argv is None else argv)
        arguments = vars(self._parser.parse_args(words))
        command, as_json = arguments.pop("command"), arguments.pop("json")
        if "config" in arguments:
            arguments["overrides"] = overrides
        elif overrides:
            self.commands[command].error(f"{_OVERRIDE}KEY does not apply to this command")
        return report(lambda: getattr(importlib.import_module(self._package), command)(**arguments), command, as_json)


def report(work: Callable[[], Mapping[str, Any]], command: str, as_json: bool) -> int:
    """Prints the work's result, or one message for a mistake, and returns the exit status."""
    _hide_echoes()
    try:
        with stdout_to_stderr():
            result = work()
    except UserError as error:
        print(error, file=sys.stderr)
        return 2
    except OSError as error:
        if error.strerror is None:
            raise
        place = error.filename or command
        print(f"{place}: {error.strerror}. Check the path, its permissions and the free space.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Interrupted. The same command goes on from what was saved.", file=sys.stderr)
        return 130
    if not is_silent():
        try:
            print(json.dumps(result) if as_json else _as_text(result), flush=True)
        except BrokenPipeError:  # As under `| head`. Python would flush once more as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 1 if result.get("failed") else 0


def _hide_echoes() -> None:
    """When a checkpoint cannot be read or written, Orbax's threads and tasks each log the error that is raised too."""
    import absl.logging

    for logger in (absl.logging.get_absl_logger(), logging.getLogger("asyncio")):
        logger.disabled = True
    usual = sys.unraisablehook
    sys.unraisablehook = lambda event: None if "Event loop is closed" in str(event.exc_value) else usual(event)


def _split_overrides(argv: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    rest, overrides, words = [], {}, iter(argv)
    for word in words:
        if word.startswith(_OVERRIDE):
            key, equals, value = word.removeprefix(_OVERRIDE).partition("=")
            overrides[key] = value if equals else next(words, "")
        else:
            rest.append(word)
    return rest, overrides


def _as_text(result: Mapping[str, Any], indent: str = "") -> str:
    lines = []
    for key, value in result.items():
        if isinstance(value, Mapping) and value:
            lines.append(f"{indent}{key}:\n{_as_text(value, indent + '  ')}")
        elif isinstance(value, list) and value and isinstance(value[0], Mapping):
            lines.append(f"{indent}{key}:")
            lines += [f"{indent}  {', '.join(_as_text(item).splitlines())}" for item in value]
        else:
            lines.append(f"{indent}{key}: {round(value, 4) if isinstance(value, float) else value}")
    return "\n".join(lines)
