"""Recsys Explorer. Start it with `streamlit run app.py`."""

from pathlib import Path

import streamlit as st
from starlette.middleware import Middleware

from recsys.ui.server.gate import Gate, ask_again_after_restart
from recsys.ui.server.startup import ROUTES, warm_up
lazy from recsys.ui.shell import run_page  # A SyntaxError? Use Python 3.15, or `make run`.


def main() -> None:
    st.set_page_config("Recsys Explorer", "🛒", layout="wide", initial_sidebar_state=264)
    ask_again_after_restart()
    run_page(Path(__file__).with_name("pages"))


app = st.App(main, routes=ROUTES, middleware=[Middleware(Gate)], lifespan=warm_up)
