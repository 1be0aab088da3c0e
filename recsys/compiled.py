"""Compile kernels, and run them on every core."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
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


def lean_kernel(function: Function) -> Function:
    """A kernel that makes no arrays, and so can skip the counting of references to them."""
    return kernel(function, _nrt=False)


def inline(function: Function) -> Function:
    """Compile a helper into the kernels that call it."""
    return cast(Function, numba.njit(inline="always", error_model="numpy")(function))


def thread_count() -> int:
    """Every core that this process may use, unless RECSYS_THREADS says otherwise."""
    return max(1, int(os.environ.get("RECSYS_THREADS") or numba.config.NUMBA_DEFAULT_NUM_THREADS))


def mapped_ahead(
    work: Callable[[Task], Result], tasks: Iterable[Task]
) -> Generator[Result, None, None]:
    """Yield each task's result in order, with only a few tasks under way at a time."""
    threads = thread_count()
    pool = ThreadPoolExecutor(threads)
    waiting: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            waiting.append(pool.submit(work, task))
            if len(waiting) == 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def in_threads(
    work: Callable[[Task], Result], tasks: Sequence[Task], stage: str, progress: Progress
) -> Iterator[Result]:
    """`mapped_ahead`, with a step of progress for each task."""
    progress(Step(stage, 0, len(tasks)))
    with closing(mapped_ahead(work, tasks)) as results:
        for done, result in enumerate(results, 1):
            progress(Step(stage, done, len(tasks)))
            yield result
