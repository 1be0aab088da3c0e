"""Compile kernels."""

from collections.abc import Callable
from typing import Any, cast

import numba


def kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile a serial function that releases the GIL.

    numba's own `parallel=True` can abort the process when two threads call it. Its cache misses
    edits to a callee in another file: run `make clean` after one.
    """
    options = {"nogil": True, "error_model": "numpy", **options}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return cast(Function, numba.njit(**options)(function))


def lean_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that makes no arrays, and so can skip the counting of references to them."""
    return kernel(function, _nrt=False)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a helper into the kernels that call it."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))
