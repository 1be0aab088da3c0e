"""Run work on every core."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from recsys.progress import Progress, Step


def thread_count() -> int:
    """Every core that this process may use, unless RECSYS_THREADS says otherwise."""
    return max(1, int(os.environ.get("RECSYS_THREADS") or os.process_cpu_count() or 1))


def chunks_of(count: int, most: int) -> list[slice]:
    """Consecutive slices of at most `most`. A small count is split too, so every core has work."""
    size = min(most, max(100, count // (8 * thread_count())))
    return [slice(first, min(first + size, count)) for first in range(0, count, size)]


def mapped_ahead[Task, Result](
    work: Callable[[Task], Result], tasks: Iterable[Task], threads: int | None = None
) -> Generator[Result]:
    """Yield each task's result in order, with only a few tasks under way at a time."""
    threads = threads or thread_count()
    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(work, tasks, buffersize=2 * threads)
    finally:
        pool.shutdown(cancel_futures=True)


def in_threads[Task, Result](
    work: Callable[[Task], Result], tasks: Sequence[Task], stage: str, progress: Progress
) -> Iterator[Result]:
    """`mapped_ahead`, with a step of progress for each task."""
    progress(Step(stage, 0, len(tasks)))
    with closing(mapped_ahead(work, tasks)) as results:
        for done, result in enumerate(results, 1):
            progress(Step(stage, done, len(tasks)))
            yield result
