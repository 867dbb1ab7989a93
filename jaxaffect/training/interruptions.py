"""What can end a run early, and what the user is then told."""

import contextlib
import signal
import sys
import threading
from collections.abc import Iterator
from typing import Any, NoReturn, Self

import jax

from jaxaffect.errors import UserError
from jaxaffect.messages import say
from jaxaffect.training import hosts


class StopRequest:
    """Notes SIGTERM and Ctrl-C, so that the loop can save first. A second Ctrl-C does not wait."""

    def __init__(self) -> None:
        self._received: int | None = None
        self._usual: dict[int, Any] = {}
        # Asking other processes waits for the device, which costs nothing only where the device is the CPU.
        self._always_ask = jax.process_count() == 1 or jax.default_backend() == "cpu"

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            self._usual = {number: signal.signal(number, self._note) for number in (signal.SIGTERM, signal.SIGINT)}
        return self

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._usual.items():
            signal.signal(number, handler or signal.SIG_DFL)

    def is_made(self, waiting_anyway: bool) -> bool:
        """The same in every process, so that all stop after one step."""
        return (self._always_ask or waiting_anyway) and hosts.anywhere(self._received is not None)

    def obey(self, step: int) -> NoReturn:
        """Ends as the signal would have: with status 130 or 143."""
        if self._received == signal.SIGINT:
            say(f"Saved step {step}.")
            raise KeyboardInterrupt
        say(f"Stopped, and saved step {step}. The same command goes on from there.")
        sys.exit(128 + signal.SIGTERM)

    def _note(self, number: int, frame: object) -> None:
        if number == self._received == signal.SIGINT:
            raise KeyboardInterrupt
        self._received = number


@contextlib.contextmanager
def explained_failures() -> Iterator[None]:
    """Turns the runtime's errors that a user can act on into messages."""
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError, MemoryError) as error:
        if isinstance(error, UserError):
            raise
        cause = str(error).lower()
        if isinstance(error, MemoryError) or "resource_exhausted" in cause or "out of memory" in cause:
            raise UserError(
                "The device is out of memory. Keep the batch and take it in parts with --config.accumulate=2 or more, "
                "add --config.remat=true, or lower --config.batch_size."
            ) from error
        if jax.process_count() > 1 and any(word in cause for word in ("gloo", "nccl", "connection")):
            raise UserError(
                "Another process of this run has stopped or cannot be reached. See its output, then start all of them "
                "again; they go on from the latest checkpoint."
            ) from error
        raise
