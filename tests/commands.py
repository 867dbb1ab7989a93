"""Runs either method's command."""

import csv
import json
import os
import subprocess
import sys
import time


def call(main, words, capsys):
    """The exit status, the JSON on stdout, and stderr."""
    capsys.readouterr()
    status = main([*map(str, words), "--json"])
    out, err = capsys.readouterr()
    return status, json.loads(out) if status == 0 else None, err


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def without(package, *modules):
    """A command line that runs the package's command, and fails if that imports one of these modules."""
    program = f"""
import sys
from {package}.cli import main
try:
    sys.exit(main())
finally:
    assert not sys.modules.keys() & {modules}"""
    return [sys.executable, "-c", program]


def run_offline(package, folder):
    """With no hub: the demo's refusal, and then its result with --tiny."""
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(folder / "hub"), "JAX_NUM_CPU_DEVICES": "1"}
    command, options = [*without(package, "torch", "tensorflow"), "demo", "--json"], {"env": offline, "cwd": folder}
    refused = subprocess.run(command, capture_output=True, text=True, **options)
    return refused, json.loads(subprocess.check_output([*command, "--tiny"], **options))


def wait_for(condition, process):
    """Until the condition holds, which it must do before the process ends."""
    deadline = time.monotonic() + 300
    while not condition():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.005)
