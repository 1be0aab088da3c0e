"""Choose an item, a session or a matrix, without ever sending a whole catalogue to a widget."""

from collections.abc import Callable

import numpy as np
import pyarrow.compute as pc
import streamlit as st

from recsys.arrays import Ints
from recsys.events.catalogue import Catalogue
from recsys.events.log import EventLog
from recsys.recommend.settings import Ingredient, Recipe
from recsys.ui import links
from recsys.ui.text import plain
from recsys.ui.widgets import held, linked

_OFFERED = 200
_POPULAR_OFFERED = 50  # A longer list makes the browser slow to show each look-up.


def matches(log: EventLog, text: str = "") -> Ints:
    """The most popular items whose id or name holds the text."""
    limit = _OFFERED if text else _POPULAR_OFFERED
    return log.memo.get(
        ("search", text), lambda: Catalogue.of(log).search(text, log.item_counts, limit)
    )


def code_of(log: EventLog, item_id: str) -> int:
    return log.memo.get(("code", item_id), lambda: Catalogue.of(log).code(item_id))


def item(log: EventLog) -> int:
    """The item in the address, or else the most popular."""
    code = code_of(log, links.get("item"))
    code = int(matches(log)[0]) if code < 0 else code
    choose_item(log, "Item", "item", code, lambda item_id: links.put(item=item_id))
    return code


def choose_item(
    log: EventLog, label: str, key: str, code: int | None, on_choice: Callable[[str], None]
) -> None:
    """A list of popular items, in which any other text searches the whole catalogue."""
    offered = matches(log, st.session_state.get(f"{key} search", ""))
    codes = np.array(
        list(dict.fromkeys([*([] if code is None else [code]), *offered, *matches(log)]))
    )
    labels = Catalogue.of(log).labels(codes)
    ids = dict(zip(labels, log.item_ids.take(codes).to_pylist(), strict=True))

    def choose(text: str | None) -> None:
        if text in ids:
            on_choice(ids[text])
        elif text and code_of(log, text) >= 0:
            on_choice(text)
        elif text and len(found := matches(log, text)):
            st.session_state[f"{key} search"] = text
            on_choice(log.item_ids[found[0]].as_py())
        elif text:
            st.toast(plain(f"No item's id or name holds '{text}'."))

    st.selectbox(
        label,
        labels,
        index=None if code is None else 0,
        accept_new_options=True,
        filter_mode="contains",
        placeholder="Type an id or a name",
        help="Pick a popular item, or type any id or name and press Enter.",
        **held(key, None if code is None else labels[0], choose),
    )


def items(log: EventLog, label: str, first: list[int], count: int) -> list[int]:
    """Several items. `first` are offered before the popular ones, and `count` start out chosen."""
    offered = np.array(list(dict.fromkeys([*first, *matches(log).tolist()])))
    codes = dict(zip(Catalogue.of(log).labels(offered), offered.tolist(), strict=True))
    chosen = st.multiselect(
        label,
        codes,
        list(codes)[:count],
        help="Pick popular items, or type any id or name and press Enter.",
        max_selections=25,
        accept_new_options=True,
    )
    found = ([codes[text]] if text in codes else matches(log, text)[:1].tolist() for text in chosen)
    return list(dict.fromkeys(code for each in found for code in each))


def session(log: EventLog) -> int:
    """The session in the address, or else a recent one that is worth looking at."""
    samples = log.memo.get("sample sessions", lambda: _worth_showing(log))
    wanted = links.get("session")
    code = log.memo.get(("session", wanted), lambda: int(pc.index(log.session_ids, wanted).as_py()))
    if code < 0 and wanted:
        st.toast(plain(f"There is no session '{wanted}' here."))
        links.put(session=None)
    code = int(samples[0]) if code < 0 else code
    ids = log.session_ids.take(list(dict.fromkeys([code, *samples]))).to_pylist()
    st.selectbox(
        "Session",
        ids,
        accept_new_options=True,
        filter_mode="contains",
        help="Pick a session, or type any session's id and press Enter.",
        **held("session", ids[0], lambda session_id: links.put(session=session_id)),
    )
    return code


def matrix(recipe: Recipe) -> Ingredient:
    """The main matrix, unless another is chosen."""
    names = [each.name for each in recipe.matrices] or [recipe.matrix_named().name]
    help_text = "Which of the recipe's matrices to show. The first is its main matrix."
    return recipe.matrix_named(
        st.selectbox("Matrix", names, help=help_text, width=180, **linked("matrix", names))
    )


def _worth_showing(log: EventLog) -> Ints:
    """Of the last sessions, those with several event types and about eight events."""
    first = max(0, log.n_sessions - 5000)
    last = log.session_range(first, log.n_sessions)
    types = np.bitwise_count(np.bitwise_or.reduceat(1 << last.type, last.offsets[:-1]))
    changes = np.add.reduceat(np.diff(last.item, prepend=-1) != 0, last.offsets[:-1], dtype=int)
    return first + np.lexsort((-np.minimum(types, 3), abs(changes - 6) // 2))[:_OFFERED]
