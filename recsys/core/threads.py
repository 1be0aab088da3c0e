"""Run work on every core."""

import os
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from contextvars import copy_context
from queue import Empty, SimpleQueue
from typing import Any, Self

from recsys.core.errors import Cancelled, RecsysError
from recsys.core.progress import Progress, Step, silent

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


def worthwhile(chunk_size: int, count: int) -> int:
    """A user's chunk size, unless it would make countless steps that save no memory.

    >>> worthwhile(1, 150), worthwhile(1, 50_000), worthwhile(1, 10**7), worthwhile(5000, 10**7)
    (1, 250, 1000, 5000)
    """
    return max(chunk_size, min(count // 200, 1000))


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


def attended[Result](work: Callable[[Progress], Result], step: Step, progress: Progress) -> Result:
    """Report at least ten times a second, from `step` on, however long the work's own steps are.

    If `progress` raises, the work is left to end at its next step. So it must change nothing.
    """
    if progress is silent:
        return work(silent)
    steps, is_over = SimpleQueue[Step | None](), threading.Event()

    def watch(step: Step) -> None:
        if is_over.is_set():
            raise Cancelled
        steps.put(step)

    progress(step)
    pool = ThreadPoolExecutor(1)
    future = pool.submit(copy_context().run, work, watch)
    future.add_done_callback(lambda _: steps.put(None))
    try:
        while True:
            with suppress(Empty):
                if not (later := steps.get(timeout=0.1)):
                    break
                step = later
            progress(step)
    finally:
        is_over.set()
        pool.shutdown(wait=False)
    return future.result()


class Background:
    """Long jobs on other threads. Those that are left at the end stop at their next step."""

    def __init__(self) -> None:
        self._pool, self._is_over = ThreadPoolExecutor(thread_count()), threading.Event()
        self._futures: dict[str, Future[Any]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over.set()
        self._pool.shutdown(wait=False, cancel_futures=True)

    def start(self, name: str, job: Callable[[Progress], Any]) -> None:
        self._futures[name] = self._pool.submit(job, self._watch)

    def results(self, stage: str, progress: Progress) -> dict[str, Any]:
        """Wait for every job."""
        running = set(self._futures.values())
        while running:
            progress(Step(stage, len(self._futures) - len(running), len(self._futures)))
            running = wait(running, 0.1).not_done
        return {name: future.result() for name, future in self._futures.items()}

    def _watch(self, step: Step) -> None:
        if self._is_over.is_set():
            raise Cancelled
