"""Settings of the whole process that make JAX faster."""

import ctypes
import functools
import importlib.util
import os
import platform
import time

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


class _HeapSizes(ctypes.Structure):  # glibc's mallinfo2.
    _fields_ = (("whole", ctypes.c_size_t), ("others", ctypes.c_size_t * 8), ("free_top", ctypes.c_size_t))


class Heap:
    """Keeps a run from holding a step's working memory twice. Make it once the weights are in place.

    When that block is freed, it should rejoin the free top of the heap. A small allocation just past it, even in the
    few bytes that aligning it spared, would fence it in, and the next step would take a second block.
    """

    def __init__(self) -> None:
        self._sizes = getattr(ctypes.CDLL(None), "mallinfo2", None) if _tunes_malloc() else None  # glibc 2.33 or later.
        self._below_top, self._next_look = 0, 0.0
        if self._sizes:
            self._sizes.restype = _HeapSizes
            _leave_gap()

    def tidy(self) -> None:
        """Call it before each step. If the top has moved, so will the block, and its old pages are given back."""
        if self._sizes and time.monotonic() > self._next_look:
            sizes, before = self._sizes(), self._below_top
            self._below_top = sizes.whole - sizes.free_top
            if abs(self._below_top - before) > _GAP // 4:
                ctypes.CDLL(None).malloc_trim(ctypes.c_size_t(0))
            self._next_look = time.monotonic() + 0.5  # A look takes milliseconds, and quicker steps have small blocks.


@functools.cache
def _leave_gap() -> None:
    """Small allocations go to this untouched gap, and not to the top."""
    libc, size = ctypes.CDLL(None), ctypes.c_size_t(_GAP)
    libc.malloc.restype = ctypes.c_void_p
    gap, fence = (ctypes.c_void_p(libc.malloc(size)) for _ in range(2))
    libc.realloc(fence, ctypes.c_size_t(1))
    libc.free(gap)


def _tunes_malloc() -> bool:
    plugins = any(map(importlib.util.find_spec, ("jax_plugins", "libtpu")))
    accelerator = plugins and jax.config.values["jax_platforms"] != "cpu"
    return not accelerator and platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ
