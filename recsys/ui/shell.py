"""What surrounds every page."""

from pathlib import Path

import streamlit as st

from recsys.ui import navigation, sidebar, theme
from recsys.ui.common import links, work
from recsys.ui.common.text import show_errors

# The theme has no settings for these margins, which would push results off a projector's screen.
_STYLE = """<style>
.stMainBlockContainer { padding-inline: 2rem !important }
[data-testid=stSidebarHeader] { height: 2.25rem; margin-bottom: 0 }
[data-testid=stSidebarContent] { padding-inline: 0.6rem }
[data-testid=stSidebarUserContent] { padding-bottom: 1rem }
.stSidebar .stVerticalBlock { gap: 0.5rem }
.stSidebar .stSlider { margin-bottom: -0.6rem }
.stSidebar [data-testid=stSliderTickBar] { visibility: hidden }  /* It covers the next label. */
.stSidebar [data-testid=stMetricLabel] * { white-space: normal }
.st-key-score { min-height: 7.6rem }  /* So that no slider moves while it is worked out. */
.stElementContainer:has(> .stHtml > script) { display: none }
</style>"""
# Streamlit keeps the scroll position when the app itself goes to another page.
_TO_TOP = """<script>
  if (window.shownPage !== "{0}") document.querySelector("[data-testid=stMain]").scrollTo(0, 0);
  window.shownPage = "{0}";
</script>"""


def run_page(scripts: Path) -> None:
    """Draw the sidebar and the page. An error that the user can mend shows in place."""
    links.open_link()
    page = navigation.current_page(scripts)
    st.html(_STYLE)
    st.html(_TO_TOP.format(page.url_path), unsafe_allow_javascript=True)
    theme.share_theme(sorted(st.session_state["pages"]))
    with st.sidebar, show_errors():
        sidebar.choose_dataset()
        sidebar.tell_of_import(is_first_screen=not page.url_path)
    with work.deferring(), show_errors():
        page.run()
