"""Processes on this machine."""

import signal
import socket
import subprocess
import time
from collections.abc import Sequence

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


def run(commands: Sequence[Sequence[str]]) -> int:
    """Passes SIGTERM and Ctrl-C on, and returns the status of the first process to fail."""
    # In groups of their own, the processes get Ctrl-C once, from here, and not from the terminal too.
    processes = [subprocess.Popen(command, process_group=0, stdin=subprocess.DEVNULL) for command in commands]

    def forward(number: int, frame: object) -> None:
        for process in processes:
            process.send_signal(signal.SIGTERM if number == signal.SIGHUP else number)

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, forward)
    status, deadline = 0, float("inf")
    while True:
        codes = [process.poll() for process in processes]
        if not status and (failed := next(filter(None, codes), 0)):
            status, deadline = failed if failed > 0 else 128 - failed, time.monotonic() + GRACE
        if None not in codes:
            return status
        if time.monotonic() > deadline:
            forward(signal.SIGKILL, None)
        time.sleep(0.1)
