"""Runs contenders in turn, each in a fresh process, and sets their speeds and memory side by side."""

import json
import os
import platform
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

Command = Sequence[object]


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
