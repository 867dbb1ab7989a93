"""Processes on this machine."""

import math
import os
import signal
import socket
import subprocess
import time
from collections.abc import Sequence

from jaxaffect.errors import UserError

GRACE = 45  # Seconds that the others get to end by themselves, once one process has failed.


def calls(command: Sequence[str], processes: int, devices: int | None) -> list[list[str]]:
    """A command line for each process. Where there is no accelerator, `devices` is a number of CPU devices."""
    if processes == 1 and not devices:
        return [list(command)]
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    count = devices or 1
    shared = [
        "JAXAFFECT_DISTRIBUTED=1",
        f"JAX_COORDINATOR_ADDRESS={address}",
        f"JAX_COORDINATOR_BIND_ADDRESS={address}",  # JAX would otherwise listen on every interface.
        f"JAX_NUM_PROCESSES={processes}",
        f"JAX_NUM_CPU_DEVICES={count}",
    ]
    own_devices = (",".join(map(str, range(n * count, (n + 1) * count))) for n in range(processes))
    return [
        ["env", *shared, f"JAX_PROCESS_ID={n}", f"JAX_LOCAL_DEVICE_IDS={ids}", *command]
        for n, ids in enumerate(own_devices)
    ]


def shards(command: Sequence[str], processes: int, devices: int | None) -> list[list[str]]:
    """A command line for each part of a sweep, which sees only its own GPUs."""
    count, visible = devices or 1, os.environ.get("CUDA_VISIBLE_DEVICES")
    gpus = visible.split(",") if visible else [str(number) for number in range(processes * count)]
    if len(gpus) < processes * count:
        raise UserError(f"CUDA_VISIBLE_DEVICES: names {len(gpus)} GPUs, not {processes * count}. Lower --processes")
    own_devices = (",".join(gpus[n * count : (n + 1) * count]) for n in range(processes))
    return [
        ["env", f"CUDA_VISIBLE_DEVICES={ids}", f"JAX_NUM_CPU_DEVICES={count}", *command, f"--shard={n}/{processes}"]
        for n, ids in enumerate(own_devices)
    ]


def run_shards(commands: Sequence[Sequence[str]], whole: Sequence[str]) -> int:
    """No part depends on another. The whole sweep then tries any failed run again, and prints the one result."""
    status = run(commands, grace=math.inf, stdout=subprocess.DEVNULL)
    return status if status > 1 else run([whole])


def run(commands: Sequence[Sequence[str]], grace: float = GRACE, stdout: int | None = None) -> int:
    """Passes SIGTERM and Ctrl-C on, and returns the status of the first process to fail."""
    # In groups of their own, the processes get Ctrl-C once, from here, and not from the terminal too.
    processes = [subprocess.Popen(c, process_group=0, stdin=subprocess.DEVNULL, stdout=stdout) for c in commands]

    def forward(number: int, frame: object) -> None:
        for process in processes:
            process.send_signal(signal.SIGTERM if number == signal.SIGHUP else number)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, forward)
    status, deadline = 0, math.inf
    while True:
        codes = [process.poll() for process in processes]
        if not status and (failed := next(filter(None, codes), 0)):
            status, deadline = _status(failed), time.monotonic() + grace
        if None not in codes:
            return status if status > 1 else max(map(_status, codes))
        if time.monotonic() > deadline:
            forward(signal.SIGKILL, None)
        time.sleep(0.1)


def _status(code: int | None) -> int:
    """As a shell gives it, also for a process that a signal ended."""
    return 128 - code if code and code < 0 else code or 0
