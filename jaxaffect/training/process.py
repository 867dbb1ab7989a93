"""Settings of the whole process that make JAX faster."""

import ctypes
import importlib.util
import os
import platform

import jax

from jaxaffect.storage import cache_dir

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # From glibc's malloc.h.


def keep_compiled_programs() -> None:
    """Turns on JAX's compilation cache, unless the user has already chosen a folder for it."""
    if not jax.config.values["jax_compilation_cache_dir"]:
        jax.config.update("jax_compilation_cache_dir", str(cache_dir("compiled")))


def keep_freed_memory() -> None:
    """Where there is no accelerator, has glibc keep freed memory for the next step. Call it before JAX starts.

    XLA allocates a step's working memory anew each time. By default glibc hands so large a block back to the kernel,
    and faulting it in again takes a tenth of the step. Only glibc's first arena can keep it, hence the limit of one.
    """
    plugins = any(map(importlib.util.find_spec, ("jax_plugins", "libtpu")))
    accelerator = plugins and jax.config.values["jax_platforms"] != "cpu"
    if accelerator or platform.libc_ver()[0] != "glibc" or "MALLOC_ARENA_MAX" in os.environ:
        return
    for option, value in ((_M_ARENA_MAX, 1), (_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, -1)):
        ctypes.CDLL(None).mallopt(option, value)
