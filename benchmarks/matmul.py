"""One library's rate for a large matrix product in true float32: `python -m benchmarks.matmul jax|torch`."""

import json
import sys
import timeit
from collections.abc import Callable


def _jax() -> tuple[str, str, int, Callable[[], object]]:
    import jax

    size = 2048 if jax.default_backend() == "cpu" else 8192
    x, product = jax.random.normal(jax.random.key(0), (size, size)), jax.jit(lambda x: x.dot(x, precision="highest"))
    return f"jax {jax.__version__}", jax.devices()[0].device_kind, size, lambda: product(x).block_until_ready()


def _torch() -> tuple[str, str, int, Callable[[], object]]:
    import torch

    device, size = ("cuda", 8192) if torch.cuda.is_available() else ("cpu", 2048)
    x = torch.randn(size, size, device=device)
    return f"torch {torch.__version__}", device, size, lambda: (x @ x)[0, 0].item()


if __name__ == "__main__":
    library, device, size, multiply = {"jax": _jax, "torch": _torch}[sys.argv[1]]()
    seconds = min(timeit.repeat(multiply, number=3, repeat=6)) / 3
    print(json.dumps({"library": library, "device": device, "gflops": 2 * size**3 / seconds / 1e9}))
