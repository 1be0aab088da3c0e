"""Background work that outlives page switches and refreshes, but not the last tab that wants it."""

import threading
import time
import traceback
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from typing import Any, Protocol

from recsys.core.errors import Cancelled, RecsysError
from recsys.core.memo import Memo
from recsys.core.memory import release_memory
from recsys.core.progress import Progress, Step

GRACE = 15.0
"""Seconds for which a job outlasts its last watcher, so that a refresh finds it."""

_MOST_IN_USE = 8  # Results that stay whatever their size, or a page might never get to its end.
_in_use: OrderedDict[Hashable, Job[Any]] = OrderedDict()
_finished = Memo()
_lock = threading.RLock()
_sweeper: threading.Thread | None = None


class Watcher(Protocol):
    @property
    def is_open(self) -> bool: ...


class Job[Result]:
    """Work on a thread of its own. `step` and `points` tell how far it has come."""

    def __init__(self, work: Callable[[Progress], Result]) -> None:
        self.step = Step("Starting")
        self.points: list[Mapping[str, float | str]] = []
        self.watchers: set[Watcher] = set()
        self.error: Exception | None = None
        self.is_abandoned = False  # Stopped because its watchers had gone.
        self._needs_watcher, self._wanted = False, time.monotonic()
        self._is_offered = False  # To the cache, which has to weigh it.
        self._value: Result
        self._cancelled, self._finished = threading.Event(), threading.Event()
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    @property
    def is_done(self) -> bool:
        return self._finished.is_set()

    @property
    def is_stopped(self) -> bool:
        return isinstance(self.error, Cancelled)

    @property
    def is_watched(self) -> bool:
        return any(watcher.is_open for watcher in list(self.watchers))

    def add_watcher(self, watcher: Watcher) -> None:
        """From here on, the job stops when it has no open watcher."""
        self.watchers.add(watcher)
        self._needs_watcher = True

    def cancel(self) -> None:
        self._cancelled.set()

    def wait(self, seconds: float | None = None) -> bool:
        """Whether the job is done, after waiting at most so long."""
        return self._finished.wait(seconds)

    def result(self) -> Result:
        """Wait for the work's value, or raise its error."""
        self.wait()
        if self.error:
            raise self.error.with_traceback(None) if self.is_stopped else self.error
        return self._value

    def _run(self, work: Callable[[Progress], Result]) -> None:
        try:
            self._value = work(self._report)
        except MemoryError:
            self.error = RecsysError(
                "This needs more memory than is free. Sample the data, or close other programs."
            )
        except Exception as error:
            traceback.clear_frames(error.__traceback__)  # They hold the work's arrays.
            self.error = error
        self._wanted = time.monotonic()
        self._finished.set()

    def _report(self, step: Step) -> None:
        if self._cancelled.is_set():
            raise Cancelled
        self.step = step
        if step.point:
            self.points.append(step.point)


def start_job[Result](key: Hashable, work: Callable[[Progress], Result]) -> Job[Result]:
    """The job of that key, started unless it is running or has finished."""
    with _lock:
        return find_job(key) or _use(key, Job(work))


def find_job(key: Hashable) -> Job[Any] | None:
    with _lock:
        cached = _finished.find(key)
        job = _in_use.get(key, cached)
        return _use(key, job) if job else None


def forget_job(key: Hashable) -> None:
    """Cancel a job if it still runs, so that the next `start_job` begins afresh."""
    forget_jobs(lambda other: other == key)


def forget_jobs(is_doomed: Callable[[Hashable], bool]) -> None:
    with _lock:
        _finished.forget(is_doomed)
        for key in [key for key in _in_use if is_doomed(key)]:
            _in_use.pop(key).cancel()


def sweep() -> None:
    """Stop the jobs that nobody waits for, and leave finished ones to the caches' budget."""
    with _lock:
        now, results = time.monotonic(), 0
        for key, job in list(reversed(_in_use.items())):
            if job.is_watched:
                job._wanted = now
            is_unwanted = now - job._wanted > GRACE
            if job.is_done:
                if not job._is_offered:
                    job._is_offered = True
                    _finished.keep(key, job)
                results += 1
                if is_unwanted or results > _MOST_IN_USE:
                    del _in_use[key]
                    job._is_offered = False
            elif is_unwanted and job._needs_watcher:
                job.is_abandoned = True
                job.cancel()


def _use(key: Hashable, job: Job[Any]) -> Job[Any]:
    global _sweeper
    _in_use[key], job._wanted = job, time.monotonic()
    _in_use.move_to_end(key)
    if not _sweeper or not _sweeper.is_alive():
        _sweeper = threading.Thread(target=_keep_sweeping, daemon=True)
        _sweeper.start()
    return job


def _keep_sweeping() -> None:
    """Once the jobs have come to rest, their working memory goes back to the system."""
    before = released = None
    while True:
        time.sleep(1)
        with suppress(RecsysError):  # The pages report a budget that is not a number.
            sweep()
        with _lock:
            state = {id(job): job.is_done for job in _in_use.values()}
        if state == before != released and all(state.values()):
            release_memory()
            released = state
        before = state
