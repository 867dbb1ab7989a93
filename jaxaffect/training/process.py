"""Settings of the whole process that make JAX faster."""

import ctypes
import functools
import importlib.util
import os
import platform

import jax

from jaxaffect.storage import cache_dir

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # From glibc's malloc.h.
_GAP = 512 * 2**20


def keep_compiled_programs() -> None:
    """Turns on JAX's compilation cache, unless the user has already chosen a folder for it."""
    if not jax.config.values["jax_compilation_cache_dir"]:
        jax.config.update("jax_compilation_cache_dir", str(cache_dir("compiled")))


def keep_freed_memory() -> None:
    """Where there is no accelerator, has glibc keep freed memory for the next step. Call it before JAX starts.

    XLA allocates a step's working memory anew each time. By default glibc hands so large a block back to the kernel,
    and faulting it in again takes a tenth of the step. Only glibc's first arena can keep it, hence the limit of one.
    """
    if _tunes_malloc():
        # Otherwise a step takes its memory before the step ahead of it has given its own back.
        jax.config.update("jax_cpu_enable_async_dispatch", False)
        for option, value in ((_M_ARENA_MAX, 1), (_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, -1)):
            ctypes.CDLL(None).mallopt(option, value)


@functools.cache
def leave_room_for_small_blocks() -> None:
    """Leaves an untouched gap in the heap. Call it once the weights are in place, before the first step.

    Small allocations then go there. One that landed just past a step's working memory would fence that block in, and
    once another had split it, the next step would need a second block of the same size.
    """
    if _tunes_malloc():
        libc, size = ctypes.CDLL(None), ctypes.c_size_t(_GAP)
        libc.malloc.restype = ctypes.c_void_p
        gap, fence = (ctypes.c_void_p(libc.malloc(size)) for _ in range(2))
        libc.realloc(fence, ctypes.c_size_t(1))
        libc.free(gap)


def _tunes_malloc() -> bool:
    plugins = any(map(importlib.util.find_spec, ("jax_plugins", "libtpu")))
    accelerator = plugins and jax.config.values["jax_platforms"] != "cpu"
    return not accelerator and platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ
