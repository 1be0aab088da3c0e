"""A job lasts as long as a tab wants it."""

import sys

from playwright.sync_api import expect

from tests.driving import new_page, serving

PAGE = """
import time
import plotly.graph_objects as go
import streamlit as st
from recsys.progress import Step
from recsys.ui.text import show_errors
from recsys.ui.work import computed
from recsys.workspace import jobs

jobs.GRACE = float(st.query_params["grace"])

def stall(progress):
    stage = f"Job {time.time_ns()}"
    progress(Step(stage, point={"x": 1}))
    while True:
        progress(Step(stage))
        time.sleep(0.05)

def draw(job):
    st.session_state["drawn"] = st.session_state.get("drawn", 0) + 1
    st.text(f"Drawn often: {st.session_state['drawn'] > 2}")
    st.plotly_chart(go.Figure())

@st.fragment(run_every=0.2)
def report():
    job = st.session_state.setdefault("job", jobs._in_use.get(("stall", 1)))
    st.text(f"Stopped: {job.is_stopped}")

if "report" in st.query_params:
    report()
else:
    with show_errors():
        computed("stall", 1, stall, draw)
"""


def test_a_stalled_job_survives_a_refresh_and_stops_with_its_tab(browser, tmp_path):
    (tmp_path / "page.py").write_text(PAGE)
    local = ["--server.address=127.0.0.1", "--browser.gatherUsageStats=false", "--server.port"]
    with serving(tmp_path, [sys.executable, "-m", "streamlit", "run", "page.py", *local]) as server:
        tab, onlooker = new_page(browser), new_page(browser)
        tab.goto(f"{server.url}?grace=600")
        expect(tab.get_by_text("Drawn often: True")).to_be_visible()
        first = tab.get_by_text("Job 1").inner_text()
        tab.reload()
        expect(tab.get_by_text(first)).to_be_visible()

        onlooker.goto(f"{server.url}?grace=0&report")
        expect(onlooker.get_by_text("Stopped: False")).to_be_visible()
        tab.context.close()
        expect(onlooker.get_by_text("Stopped: True")).to_be_visible()

        onlooker.goto(f"{server.url}?grace=600")
        expect(onlooker.get_by_text("Drawn often: True")).to_be_visible()
        assert onlooker.get_by_text("Job 1").inner_text() != first
        onlooker.get_by_role("button", name="Stop").last.click()
        expect(onlooker.get_by_role("button", name="Start again")).to_be_visible()
        onlooker.context.close()
    assert "Traceback" not in (tmp_path / "server.log").read_text()
