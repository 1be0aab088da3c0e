"""Which jobs stop, and which results stay."""

import time
import weakref
from dataclasses import dataclass

import numpy as np
import pytest

from recsys.core import memo
from recsys.core.errors import RecsysError
from recsys.core.progress import Step
from recsys.workspace import jobs


@dataclass(eq=False)
class Tab:
    is_open: bool = True


def spin(progress):
    while True:
        progress(Step("Spinning"))
        time.sleep(0.001)


@pytest.fixture(autouse=True)
def no_jobs():
    yield
    jobs.forget_jobs(lambda key: True)


def is_stopped_by_a_sweep(job):
    jobs.sweep()
    return job.is_abandoned and job.wait(60) and job.is_stopped


def test_a_job_stops_once_its_last_tab_has_been_closed_for_a_while(monkeypatch):
    job, tabs = jobs.start_job("spin", spin), [Tab(), Tab()]
    for tab in tabs:
        job.add_watcher(tab)
    monkeypatch.setattr(jobs, "GRACE", 0)
    tabs[0].is_open = False
    assert not is_stopped_by_a_sweep(job)
    monkeypatch.setattr(jobs, "GRACE", 3600)
    tabs[1].is_open = False
    assert not is_stopped_by_a_sweep(job)
    monkeypatch.setattr(jobs, "GRACE", 0)
    assert is_stopped_by_a_sweep(job)


def test_a_job_that_no_tab_attends_runs_on(monkeypatch):
    monkeypatch.setattr(jobs, "GRACE", 0)
    assert not is_stopped_by_a_sweep(jobs.start_job("import", spin))


def test_a_result_beyond_the_budget_stays_only_while_a_tab_wants_it(monkeypatch):
    monkeypatch.setattr(memo, "cache_budget", lambda: 1_000_000)
    tab = Tab()
    for size in (100_000, 2_000_000):
        job = jobs.start_job(size, lambda _, size=size: np.ones(size, np.int8))
        job.add_watcher(tab)
        job.wait()
    monkeypatch.setattr(jobs, "GRACE", 0)
    jobs.sweep()
    assert jobs.find_job(2_000_000) is job
    tab.is_open = False
    jobs.sweep()
    assert (len(jobs.find_job(100_000).result()), jobs.find_job(2_000_000)) == (100_000, None)


def test_a_job_that_runs_out_of_memory_says_so():
    with pytest.raises(RecsysError, match="more memory than is free"):
        jobs.start_job("vast", lambda _: np.ones(2**60, np.int8)).result()


def test_a_failed_job_lets_go_of_its_arrays():
    made = []

    def fail(progress):
        made.append(weakref.ref(array := np.ones(9)))
        raise RecsysError(str(array))

    job = jobs.start_job("fail", fail)
    job.wait()
    assert (type(job.error), made[0]()) == (RecsysError, None)
