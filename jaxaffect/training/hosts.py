"""The processes of one run. The first alone uses the work directory, and tells the others what they need."""

import json
import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import filelock
import jax
import numpy as np
from jax.experimental import multihost_utils

from jaxaffect.errors import UserError
from jaxaffect.messages import silence
from jaxaffect.storage import cache_dir

T = TypeVar("T")
TIMEOUT = 30  # Seconds without a sign of life from another process, after which this one exits.


def join() -> None:
    """Joins the other processes if the environment says that there are some, as the launchers make it."""
    given = {"num_processes": "JAX_NUM_PROCESSES", "process_id": "JAX_PROCESS_ID"}
    place: dict[str, Any] = {key: int(os.environ[name]) for key, name in given.items() if name in os.environ}
    if os.environ.get("JAXAFFECT_DISTRIBUTED") == "1" and not jax.distributed.is_initialized():
        jax.config.update("jax_enable_preemption_service", False)  # It would take SIGTERM from the training loop.
        try:
            jax.distributed.initialize(
                coordinator_bind_address=os.environ.get("JAX_COORDINATOR_BIND_ADDRESS"),
                heartbeat_timeout_seconds=TIMEOUT,
                shutdown_timeout_seconds=TIMEOUT,
                **place,
            )
        except (ValueError, RuntimeError) as error:
            raise UserError(
                f"JAXAFFECT_DISTRIBUTED: the other processes cannot be joined ({error}). Use jaxaffect-launch, or set "
                "JAX_COORDINATOR_ADDRESS, JAX_NUM_PROCESSES and JAX_PROCESS_ID."
            ) from error
        anywhere(False)  # The first collective must connect within seconds, so it comes before any slow work.
    if not is_first():
        silence()


def is_first() -> bool:
    return jax.process_index() == 0


def anywhere(flag: bool) -> bool:
    """Whether it holds in any process. Here and below, all processes must make the call."""
    return bool(multihost_utils.process_allgather(np.int32(flag)).any()) if jax.process_count() > 1 else flag


def from_first(tree: T) -> T:
    """The first process's NumPy arrays, bit for bit. The others pass arrays of the same shapes."""
    if jax.process_count() == 1:
        return tree
    bits = jax.tree.map(lambda leaf: np.asarray(leaf).view(f"u{leaf.dtype.itemsize}"), tree)
    sent = multihost_utils.broadcast_one_to_all(bits)  # As a sum with zeros, which may widen the type.
    return jax.tree.map(lambda new, old, leaf: np.asarray(new, old.dtype).view(leaf.dtype), sent, bits, tree)


def ask_first(question: Callable[[], Any]) -> Any:
    """Calls it in the first process alone. All get its answer, which JSON must hold, or raise its `UserError`."""
    if jax.process_count() == 1:
        return question()
    try:
        outcome = {"answer": question() if is_first() else None}
    except UserError as error:
        outcome = {"error": str(error)}
    message = np.frombuffer(json.dumps(outcome).encode(), np.uint8)
    outcome = json.loads(from_first(np.resize(message, int(from_first(np.int32(len(message)))))).tobytes())
    if "error" in outcome:
        raise UserError(outcome["error"])
    return outcome["answer"]


def fill_cache(store: Callable[[Sequence[T]], None], items: Sequence[T]) -> None:
    """Each process stores its part. Where they share no cache folder, one of each host then stores the rest."""
    if jax.process_count() > 1:
        store(items[jax.process_index() :: jax.process_count()])
        anywhere(False)
    cache_dir("features").mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(cache_dir("features") / ".lock"):
        store(items)
