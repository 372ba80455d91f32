"""Loops compiled by Numba, for work on a single text, where NumPy's cost for each call would outweigh the work.

A kernel is compiled when its module is first imported, so that no request waits for it, and is then kept on disk.
Kernels do not check bounds. They keep the interpreter's lock, since they end sooner than it could be won back.
"""

from collections.abc import Callable
from pickle import UnpicklingError
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import DTypeLike

Kernel = TypeVar("Kernel", bound=Callable[..., Any])
INTEGER, FLOAT = numba.int64, numba.float64


def array(dtype: DTypeLike, dimensions: int = 1, *, written: bool = False) -> Any:
    """The type of a kernel's argument. The array must be contiguous."""
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C", readonly=not written)


def compiled(*arguments: Any) -> Callable[[Kernel], Kernel]:
    """Numba's cache notices changes only in a kernel's own file, so a kernel must import nothing that may change."""

    def compile(function: Kernel) -> Kernel:
        try:
            return cast(Kernel, numba.njit(arguments, cache=True)(function))
        except (RuntimeError, OSError, EOFError, UnpicklingError):  # The cache cannot be written, or is damaged.
            return cast(Kernel, numba.njit(arguments)(function))

    return compile
