"""The pages, and where the addresses of release 0.1.0 lead."""

from pathlib import Path

import streamlit as st

from recsys.ui.common import links

TITLES = frozendict(
    home="Shop window",
    data="My data",
    products="What goes with it",
    recommendations="What to show",
    experiments="Is it any good?",
    fm="Factorization machine",
    export="Take it away",
)
"""By the script in `pages/`, which is also the page's path."""

type _Place = tuple[str, dict[str, str | None]]

_PAIRS = "Which of a session's pairs count"
_NEIGHBOURS = {"products": "Neighbours"}
_MOVED: dict[tuple[str, str], _Place] = {
    ("neighbours", ""): ("products", {**_NEIGHBOURS}),
    ("neighbours", "Graph"): ("products", {**_NEIGHBOURS, "sort": None}),
    ("neighbours", "Session pairs"): ("products", {**_NEIGHBOURS, "sort": None, "closer": _PAIRS}),
    ("neighbours", "Bought together"): ("products", {"products": "Bundles"}),
    ("neighbours", "Basket"): ("products", {"products": "Basket"}),
    ("recommendations", "Reranker"): ("recommendations", {"recommendations": "What it learned"}),
    ("overview", ""): ("data", {"data": None}),
    ("data", "Datasets"): ("data", {"data": "Import"}),
    ("experiments", "Compare"): (
        "experiments",
        {"experiments": "Runs", "closer": "Compare two runs"},
    ),
    ("experiments", "Sweep"): ("experiments", {"experiments": "Tune", "search": "One setting"}),
    ("fm", "Quality"): ("fm", {"closer": "Beside the baselines"}),
    ("fm", "Columns"): ("fm", {"fm_view": "Weights", "closer": "Columns and rows"}),
    ("fm", "Feature study"): ("fm", {"fm_view": "Weights", "closer": "Feature study"}),
    ("fm", "Explain"): ("fm", {"fm_view": "Predict"}),
    ("fm", "Save"): ("export", {"export": "Models"}),
    ("export", "Submission"): ("export", {"export": "Lists", "lists_for": "kaggle"}),
    ("export", "Recommendations"): ("export", {"export": "Lists", "lists_for": "sessions"}),
    ("export", "Neighbour table"): ("export", {"export": "Lists", "lists_for": "neighbours"}),
}
"""From a page and its view, "" for its first, to the page and the names that show it now."""

_VIEW_KEYS = {"fm": "fm_view"}  # Any other page keeps its view under its own name.


def current_page(scripts: Path) -> st.Page:
    """Draw the navigation. An old address goes on to the view that has taken its place."""
    pages = {
        name: st.Page(scripts / f"{name}.py", title=title, default=name == "home")
        for name, title in TITLES.items()
    }
    for gone in {name for name, _ in _MOVED} - set(TITLES):
        pages[gone] = st.Page(lambda: None, title=gone, url_path=gone, visibility="hidden")
    st.session_state["pages"] = pages
    page = st.navigation(list(pages.values()), position="top")
    key = _VIEW_KEYS.get(page.url_path, page.url_path)
    view = links.get(key) if links.is_name(key) else ""
    is_gone = page.url_path not in TITLES
    if place := _MOVED.get((page.url_path, view), is_gone and _MOVED.get((page.url_path, ""))):
        links.put(**{key: None} if view else {})
        if place[0] != page.url_path:
            links.go(place[0], **place[1])
        links.put(**place[1])
    return page
