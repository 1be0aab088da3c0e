"""What surrounds every page."""

import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

import streamlit as st
from starlette.responses import Response
from starlette.routing import Route

from recsys.errors import RecsysError
from recsys.ui import links, sidebar
from recsys.ui.text import show_errors
from recsys.workspace.home import tidy

# The theme has no setting for the side margins, which take a sixth of a projector's width.
_STYLE = "<style>.stMainBlockContainer { padding-inline: 2rem !important }</style>"


def run_page(page: Callable[[], None]) -> None:
    """Draw the sidebar and the page. An error that the user can mend shows in place."""
    links.open_link()
    st.html(_STYLE)
    with st.sidebar:
        draw_score = sidebar.draw()
    with show_errors():
        page()
    draw_score()


# A browser that opens a page's own address first looks for the server below that address. A 404
# would be logged as an error in its console; this answer turns it away quietly.
ROUTES = [Route("/{page}/_stcore/{probe}", Response(status_code=304))]


@asynccontextmanager
async def warm_up(app: object) -> AsyncIterator[None]:
    """Tidy the workspace and load the kernels while the browser starts."""
    threading.Thread(target=_prepare, daemon=True).start()
    yield


def _prepare() -> None:
    from recsys.experiments.evaluation import evaluate
    from recsys.workspace.datasets import DEMO, open_dataset

    with suppress(RecsysError):  # The pages report an unusable workspace.
        tidy()
    log = open_dataset(DEMO).log.session_range(0, 200)
    for recipe in ("blend", "classic"):
        evaluate(log, recipe)
