"""Every live view can be drawn again while its job makes no new point."""

import threading

import pytest

import recsys
from recsys.ui.common import work
from recsys.workspace import jobs
from recsys.workspace.datasets import add_dataset
from tests.logs import frame_of
from tests.pages.widgets import press

MACHINE = {"the": "Factorization machine"}


@pytest.fixture
def stalled(open_page, monkeypatch):
    """Jobs hang after their first point, until the test ends. The event says that one has."""
    has_stalled, is_over, report = threading.Event(), threading.Event(), jobs.Job._report

    def stalling(job, step):
        report(job, step)
        if step.point:
            has_stalled.set()
            is_over.wait(60)
            job.cancel()

    monkeypatch.setattr(jobs.Job, "_report", stalling)
    monkeypatch.setattr("recsys.ui.fm.state.PATIENCE", 0.01)
    monkeypatch.setattr(work, "PATIENCE", 0.01)
    yield has_stalled
    is_over.set()
    for job in list(jobs._in_use.values()):
        job.wait()


@pytest.mark.parametrize(
    ("page", "address", "button"),
    [
        ("recommendations", {"recommendations": "What it learned", "recipe": "ranked"}, None),
        ("recommendations", {"recommendations": "What it learned", "recipe": "fm"}, None),
        ("export", {"export": "Lists", "recipe": "ranked"}, None),
        ("fm", {}, None),
        ("experiments", {"experiments": "Sweep"}, "Sweep"),
        ("experiments", {"experiments": "Sweep", **MACHINE}, "Sweep"),
        ("experiments", {"experiments": "Tune"}, "Tune"),
        ("experiments", {"experiments": "Tune", **MACHINE}, "Tune"),
    ],
)
def test_a_stalled_job_keeps_its_chart_and_its_stop_button(
    open_page, stalled, page, address, button
):
    imported = recsys.import_log(frame_of(recsys.demo_shop(4000)))
    app = open_page(page, dataset=add_dataset("shop", recsys.Reading(), imported), **address)
    if button:
        press(app, button)
    assert stalled.wait(120)
    for _ in range(2):
        assert not app.run().exception
        assert len([*app.main.get("plotly_chart"), *app.main.get("vega_lite_chart")]) == 1
        assert "Stop" in [each.label for each in app.main.button]
    # A job that no tab watches would go on after the tab is closed.
    assert all(job.is_watched for job in jobs._in_use.values() if not job.is_done)
