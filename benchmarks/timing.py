"""Times training steps inside a contender's process. Each library is imported only by the function for it."""

import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

WARM_UP = 3


def time_jax(model: Any, loss: Any, optimizer: Any, scalars: Any, batch: Callable[[int], Any], steps: int) -> None:
    """The trainer's own step, on one device, fed by a thread that stays one batch ahead."""
    import jax

    from jaxaffect.axis import AXIS
    from jaxaffect.training.parallel import compile_step, initial_state, shard, step_arguments
    from jaxaffect.training.process import Heap
    from jaxaffect.training.step import Step, split

    mesh = jax.sharding.Mesh(jax.devices()[:1], (AXIS,))
    graph, weights = split(model)
    state, train = initial_state(weights, optimizer(scalars), mesh), compile_step(Step(graph, loss, optimizer), mesh)
    heap = Heap()

    def run(numbers: range) -> float:
        nonlocal state
        start, counts = time.perf_counter(), []
        with ThreadPoolExecutor(1) as pool:
            upcoming = pool.submit(lambda: shard(batch(numbers[0]), mesh))
            for number in numbers:
                ready, upcoming = upcoming.result(), pool.submit(lambda n: shard(batch(n), mesh), number + 1)
                heap.tidy()
                state, metrics = train(state, ready, *step_arguments(0, number, scalars))
                counts.append(metrics["examples"])
        return float(sum(jax.device_get(counts))) / (time.perf_counter() - start)

    run(range(WARM_UP))
    speed = run(range(WARM_UP, WARM_UP + steps))
    peak = (jax.devices()[0].memory_stats() or {}).get("peak_bytes_in_use")
    print(json.dumps({"examples_per_second": speed, "peak_bytes": peak}))


def time_torch(step: Callable[[int], Any], batch_size: int, steps: int) -> None:
    """`step` takes the step's number and returns its loss."""
    import torch

    def run(numbers: range) -> float:
        start = time.perf_counter()
        [step(number) for number in numbers][-1].item()
        return batch_size * len(numbers) / (time.perf_counter() - start)

    run(range(WARM_UP))
    speed = run(range(WARM_UP, WARM_UP + steps))
    peak = torch.cuda.max_memory_allocated() if torch.cuda.is_available() else None
    print(json.dumps({"examples_per_second": speed, "peak_bytes": peak}))
