"""Run work on every core."""

import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from typing import Any

from recsys.core.errors import Cancelled, RecsysError
from recsys.core.progress import Progress, Step

MOST_STEPS = 200
"""However small a chunk size is, it makes no more steps. They would save no memory."""

_MOST_THREADS = 1024


def thread_count() -> int:
    """Every core that this process may use, unless RECSYS_THREADS says otherwise."""
    asked = os.environ.get("RECSYS_THREADS", "").strip()
    if asked.lower() in ("", "0", "auto"):
        return os.process_cpu_count() or 1
    with suppress(ValueError):
        if 1 <= int(asked) <= _MOST_THREADS:
            return int(asked)
    raise RecsysError(
        f"RECSYS_THREADS is '{asked}'. Set it to a whole number from 1 to {_MOST_THREADS}, "
        "or to auto for every core."
    )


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


def side_by_side(
    jobs: Mapping[str, Callable[[Progress], Any]], stage: str, progress: Progress
) -> dict[str, Any]:
    """Run some long jobs on every core. Each is cancelled at its next step if `progress` raises."""
    is_over = threading.Event()

    def watch(step: Step) -> None:
        if is_over.is_set():
            raise Cancelled

    with ThreadPoolExecutor(thread_count()) as pool:
        try:
            futures = {name: pool.submit(job, watch) for name, job in jobs.items()}
            running = set(futures.values())
            while running:
                progress(Step(stage, len(jobs) - len(running), len(jobs)))
                running = wait(running, 0.1).not_done
            return {name: future.result() for name, future in futures.items()}
        finally:
            is_over.set()
