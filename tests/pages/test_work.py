"""Pages that wait for a job."""

import threading

from streamlit.testing.v1 import AppTest

from recsys.ui.common import work


def stalling_page(release):
    import plotly.graph_objects as go
    import streamlit as st

    from recsys.core.progress import Step
    from recsys.ui.common.text import show_errors
    from recsys.ui.common.work import computed

    def stall(progress):
        progress(Step("Stalling", point={"x": 1}))
        release.wait()
        return "finished"

    with show_errors():
        st.text(computed("stall", release, stall, lambda job: st.plotly_chart(go.Figure())))


def test_a_live_view_may_draw_the_same_again_and_again(open_page, monkeypatch):
    monkeypatch.setattr(work, "PATIENCE", 0)
    release = threading.Event()
    app = AppTest.from_function(stalling_page, args=[release], default_timeout=60)
    for _ in range(3):
        app.run()
        assert (len(app.exception), len(app.get("plotly_chart"))) == (0, 1)
    monkeypatch.setattr(work, "PATIENCE", 60)
    release.set()
    assert app.run().text[0].value == "finished"
