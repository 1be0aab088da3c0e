"""Background work that outlives page switches and refreshes."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Mapping
from typing import Any

from recsys.errors import Cancelled
from recsys.memory import available_memory
from recsys.progress import Progress, Step

_MOST_FINISHED = 48
_jobs: OrderedDict[Hashable, Job[Any]] = OrderedDict()
_lock = threading.Lock()


class Job[Result]:
    """Work on a thread of its own. `step` and `points` tell how far it has come."""

    def __init__(self, work: Callable[[Progress], Result]) -> None:
        self.step = Step("Starting")
        self.points: list[Mapping[str, float | str]] = []
        self.watchers: set[Hashable] = set()
        self.error: Exception | None = None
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
    def nbytes(self) -> int:
        return int(getattr(getattr(self, "_value", None), "nbytes", 0))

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
        except Exception as error:
            self.error = error
        self._finished.set()
        _trim()

    def _report(self, step: Step) -> None:
        if self._cancelled.is_set():
            raise Cancelled
        self.step = step
        if step.point:
            self.points.append(step.point)


def start_job[Result](key: Hashable, work: Callable[[Progress], Result]) -> Job[Result]:
    """The job of that key, started unless it is running or has finished."""
    with _lock:
        if key not in _jobs:
            _jobs[key] = Job(work)
        _jobs.move_to_end(key)
        return _jobs[key]


def find_job(key: Hashable) -> Job[Any] | None:
    with _lock:
        if key in _jobs:
            _jobs.move_to_end(key)
        return _jobs.get(key)


def forget_job(key: Hashable) -> None:
    """Cancel a job if it still runs, so that the next `start_job` begins afresh."""
    with _lock:
        if job := _jobs.pop(key, None):
            job.cancel()


def _trim() -> None:
    """Drop the results that were used longest ago, beyond a count and a size."""
    budget = min(available_memory() // 4, 1_000_000_000)
    with _lock:
        finished = [key for key, job in reversed(_jobs.items()) if job.is_done]
        for place, key in enumerate(finished):
            budget -= _jobs[key].nbytes
            if place >= _MOST_FINISHED or (budget < 0 and place >= 4 and _jobs[key].nbytes):
                del _jobs[key]
