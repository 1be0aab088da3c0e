"""Compile kernels, and run them on every core."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba

from recsys.progress import Progress, Step

Function = TypeVar("Function", bound=Callable[..., Any])
Task = TypeVar("Task")
Result = TypeVar("Result")


def kernel(function: Function, **options: Any) -> Function:
    """Compile a serial function that releases the GIL.

    numba's own `parallel=True` can abort the process when two threads call it. Its cache misses
    edits to a callee in another file: run `make clean` after one.
    """
    options = {"nogil": True, "error_model": "numpy", **options}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # No folder is writable, so each process compiles for itself.
        return cast(Function, numba.njit(**options)(function))


def inline(function: Function) -> Function:
    """Compile a helper into the kernels that call it."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def thread_count() -> int:
    """Every core that this process may use, unless RECSYS_THREADS says otherwise."""
    return max(1, int(os.environ.get("RECSYS_THREADS") or numba.config.NUMBA_DEFAULT_NUM_THREADS))


def in_threads(
    work: Callable[[Task], Result], tasks: Sequence[Task], stage: str, progress: Progress
) -> Iterator[Result]:
    """Yield each task's result in order, with only a few tasks under way at a time."""
    progress(Step(stage, 0, len(tasks)))
    threads = thread_count()
    pool = ThreadPoolExecutor(threads)
    waiting: deque[Future[Result]] = deque()
    try:
        for done in range(len(tasks)):
            ahead = tasks[done + len(waiting) : done + 2 * threads]
            waiting.extend(pool.submit(work, task) for task in ahead)
            result = waiting.popleft().result()
            progress(Step(stage, done + 1, len(tasks)))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)
