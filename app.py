"""Recsys Explorer. Start it with `streamlit run app.py`."""

import streamlit as st
from starlette.middleware import Middleware

from recsys.ui.server.gate import Gate, ask_again_after_restart
from recsys.ui.server.startup import ROUTES, warm_up
lazy from recsys.ui.shell import run_page  # A SyntaxError? Use Python 3.15, or `make run`.


def main() -> None:
    st.set_page_config("Recsys Explorer", "🛒", layout="wide")
    pages = [
        st.Page("pages/data.py", title="Data"),
        st.Page("pages/overview.py", title="Overview", default=True),
        st.Page("pages/products.py", title="Products"),
        st.Page("pages/neighbours.py", title="Neighbours"),
        st.Page("pages/recommendations.py", title="Recommendations"),
        st.Page("pages/fm.py", title="Factorization machine"),
        st.Page("pages/experiments.py", title="Experiments"),
        st.Page("pages/export.py", title="Export"),
    ]
    ask_again_after_restart()
    run_page(st.navigation(pages, position="top").run)


app = st.App(main, routes=ROUTES, middleware=[Middleware(Gate)], lifespan=warm_up)
