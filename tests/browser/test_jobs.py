"""A job lasts as long as a tab wants it, and following one changes nothing."""

import sys

from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg

from tests.driving import new_page, serving

PAGE = """
import time
import plotly.graph_objects as go
import streamlit as st
from recsys.core.progress import Step
from recsys.ui.common.text import show_errors
from recsys.ui.common.work import computed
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

FOLLOWER = """
import time
import streamlit as st
from recsys.ui.common.work import follow_job
from recsys.workspace.jobs import start_job

state = st.session_state

def count(name):
    state[name] = state.get(name, 0) + 1

def draw():
    count("ticks")
    st.text(f"Ticks: {state.ticks}")
    st.text(f"Changes: {state.get('changes', 0)}")

st.checkbox("Choice", on_change=count, args=["changes"])
follow_job(start_job("stall", lambda _: time.sleep(3600)), "stall", draw)
"""


def serving_page(script, folder):
    (folder / "page.py").write_text(script)
    local = ["--server.address=127.0.0.1", "--browser.gatherUsageStats=false", "--server.port"]
    return serving(folder, [sys.executable, "-m", "streamlit", "run", "page.py", *local])


def test_only_the_user_s_own_run_changes_a_widget(page, tmp_path):
    delayed, sockets = [], []

    def delay_the_user(socket):
        def forward(message):
            run = BackMsg.FromString(message).rerun_script
            is_users = run.widget_states.widgets and not run.is_auto_rerun
            (delayed.append if is_users else sockets[0].send)(message)

        sockets.append(socket.connect_to_server())
        socket.on_message(forward)

    def ticks():
        return int(page.get_by_text("Ticks: ").inner_text().split()[1])

    page.route_web_socket("**/_stcore/stream", delay_the_user)
    with serving_page(FOLLOWER, tmp_path) as server:
        page.goto(server.url)
        page.get_by_text("Choice").click()
        enough = ticks() + 10
        while not delayed or ticks() < enough:
            page.wait_for_timeout(100)
        assert page.get_by_text("Changes: ").inner_text() == "Changes: 0"
        sockets[0].send(delayed[0])
        expect(page.get_by_text("Changes: 1")).to_be_visible()
        page.goto("about:blank")


def test_a_stalled_job_survives_a_refresh_and_stops_with_its_tab(browser, tmp_path):
    with serving_page(PAGE, tmp_path) as server:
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
