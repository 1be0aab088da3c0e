"""What surrounds every page."""

from pathlib import Path

import streamlit as st

from recsys.ui import navigation, sidebar
from recsys.ui.common import links
from recsys.ui.common.text import show_errors

# The theme has no setting for the side margins, which take a sixth of a projector's width.
_STYLE = "<style>.stMainBlockContainer { padding-inline: 2rem !important }</style>"


def run_page(scripts: Path) -> None:
    """Draw the sidebar and the page. An error that the user can mend shows in place."""
    links.open_link()
    page = navigation.current_page(scripts)
    st.html(_STYLE)
    with st.sidebar:
        draw_score = sidebar.draw()
    with show_errors():
        page.run()
    draw_score()
