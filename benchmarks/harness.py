"""Runs contenders in turn, each in a fresh process, and sets their speeds and memory side by side."""

import argparse
import json
import os
import platform
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

Command = Sequence[object]


def options(description: str, data_help: str, steps: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, help=data_help)
    parser.add_argument("--precision", choices=["float32", "bfloat16"], default="float32")
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--compile", action="store_true", help="also time PyTorch with torch.compile")
    parser.add_argument("--also", help="another Python script, with arguments, that prints examples_per_second as JSON")
    return parser


def train_command(package: str, data: Path, scratch: Path, settings: Mapping[str, object]) -> Command:
    """A whole `train` of the `paper` config, in a new work directory."""
    overrides = [f"--config.{key}={value}" for key, value in settings.items()]
    places = ["--data", data, "--workdir", tempfile.mkdtemp(dir=scratch)]
    return ["-m", package, "train", "--config", "paper", "--json", *places, *overrides]


def rivals(baseline: Command, args: argparse.Namespace) -> dict[str, Callable[[], Command]]:
    contenders: dict[str, Callable[[], Command]] = {"PyTorch": lambda: [*baseline, "eager"]}
    if args.compile:
        contenders["PyTorch, compiled"] = lambda: [*baseline, "compile"]
    if args.also:
        contenders[Path(shlex.split(args.also)[0]).name] = lambda: shlex.split(args.also)
    return contenders


def run_python(arguments: Command) -> dict[str, Any]:
    """The JSON object that the process prints last, with the process's peak resident memory."""
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, stderr=errors)
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            raise SystemExit(f"{' '.join(map(str, arguments))} failed:\n{errors.read()[-3000:]}")
    return {"host_bytes": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)} | json.loads(
        output.splitlines()[-1]
    )


def compare(contenders: Mapping[str, Callable[[], Command]], repeats: int) -> None:
    """Prints a Markdown table. The first contender is the one that the others are compared with."""
    runs: dict[str, list[dict[str, Any]]] = {name: [] for name in contenders}
    for _ in range(repeats):
        for name, command in contenders.items():
            runs[name].append(run_python(command()))
            print(f"{name}: {runs[name][-1]['examples_per_second']:.2f} examples/s", file=sys.stderr)
    rates = {library: run_python(["-m", "benchmarks.matmul", library]) for library in ("jax", "torch")}
    print(f"{_processor()}, {os.cpu_count()} cores; device: {rates['jax']['device']}")
    print("float32 matrix product:", ", ".join(f"{r['library']} {r['gflops']:.0f} GFLOP/s" for r in rates.values()))
    print("\n| Contender | Examples/s, median (range) | Peak memory, GB | jaxaffect is |\n| --- | --- | --- | --- |")
    speeds = {name: [run["examples_per_second"] for run in results] for name, results in runs.items()}
    ours = statistics.median(next(iter(speeds.values())))
    for name, results in runs.items():
        median, peak = statistics.median(speeds[name]), max(r.get("peak_bytes") or r["host_bytes"] for r in results)
        spread = f"{min(speeds[name]):.2f} to {max(speeds[name]):.2f}"
        print(f"| {name} | {median:.2f} ({spread}) | {peak / 1e9:.2f} | {ours / median:.2f}x |")


def _processor() -> str:
    path = Path("/proc/cpuinfo")
    info = path.read_text() if path.exists() else ""
    name = re.search(r"model name\s*: (.*)", info)
    vectors = "AVX-512" if "avx512f" in info else "AVX2" if "avx2" in info else platform.machine()
    return f"{name[1] if name else platform.processor()} ({vectors})"
