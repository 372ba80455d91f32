"""Keeping a long-running process's memory close to what it uses."""

import ctypes
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8  # From glibc's malloc.h.


def share_freed_memory() -> None:
    """Call before threads start.

    glibc gives each thread a heap of its own, and each heap holds on to the checkpoints that once passed through it.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_ARENA_MAX, 1)
        mallopt(_MMAP_THRESHOLD, 4 << 20)  # Weights go straight back to the system; the encoder's tensors are smaller.
        mallopt(_TRIM_THRESHOLD, 32 << 20)
