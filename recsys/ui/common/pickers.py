"""Choose an item, a session or a matrix, without ever sending a whole catalogue to a widget."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow.compute as pc
import streamlit as st
from pydantic import TypeAdapter, ValidationError

from recsys.core.arrays import Ints
from recsys.data.log import EventLog
from recsys.recommend.settings import Recipe
from recsys.sources.base import ItemSource
from recsys.ui.common import links
from recsys.ui.common.text import Halt, markup, plain
from recsys.ui.common.widgets import held, linked

_OFFERED = 200
_POPULAR_OFFERED = 50  # A longer list makes the browser slow to show each look-up.
_MOST_CHOSEN = 25
_IDS = TypeAdapter(list[str])


def search_items(log: EventLog, text: str = "") -> Ints:
    """The most popular items whose id or name holds the text."""
    limit = _OFFERED if text else _POPULAR_OFFERED
    return log.memo.get(
        ("search", text), lambda: log.catalogue.search(text, log.item_counts, limit)
    )


def code_of(log: EventLog, item_id: str) -> int:
    return log.memo.get(("code", item_id), lambda: log.catalogue.code(item_id))


def item(log: EventLog) -> int:
    """The item in the address, or else the most popular."""
    code = code_of(log, links.get("item"))
    code = int(search_items(log)[0]) if code < 0 else code
    choose_item(log, "Item", "item", code, lambda item_id: links.put(item=item_id))
    return code


def choose_item(
    log: EventLog, label: str, key: str, code: int | None, on_choice: Callable[[str], None]
) -> None:
    """A list of popular items, in which any other text searches the whole catalogue."""
    offered = search_items(log, st.session_state.get(f"{key} search", ""))
    codes = np.array(
        list(dict.fromkeys([*([] if code is None else [code]), *offered, *search_items(log)]))
    )
    labels = log.catalogue.labels(codes)
    ids = dict(zip(labels, log.item_ids.take(codes).to_pylist(), strict=True))

    def choose(text: str | None) -> None:
        if text in ids:
            on_choice(ids[text])
        elif text and code_of(log, text) >= 0:
            on_choice(text)
        elif text and len(found := search_items(log, text)):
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


def items(
    log: EventLog, label: str, first: list[int], count: int, name: str = "items"
) -> list[int]:
    """The items under `name` in the address, or else `count` of `first` and the popular ones."""
    codes = _linked_items(log, name)
    if codes is None:
        codes = list(dict.fromkeys([*first, *search_items(log).tolist()]))[:count]
    chosen = np.array(codes, int)
    ids = log.item_ids.take(chosen).to_pylist()
    labels = dict(zip(ids, log.catalogue.labels(chosen), strict=True))

    def keep(new_ids: list[str]) -> None:
        links.put(**{name: links.encoded(list(dict.fromkeys(new_ids)))})

    listed, adding, resetting = st.columns([6, 3, 1], vertical_alignment="bottom")
    # A multiselect takes the first label that holds the typed text, so this one only removes.
    options: dict[str, Any] = {"format_func": labels.__getitem__, "filter_mode": None}
    listed.multiselect(label, ids, select_all=False, **options, **held(name, ids, keep))
    if len(ids) < _MOST_CHOSEN:
        with adding:
            choose_item(log, "Add an item", f"add to {name}", None, lambda new: keep([*ids, new]))
    resetting.button("Reset", on_click=links.put, kwargs={name: None}, disabled=not links.get(name))
    return codes


def _linked_items(log: EventLog, name: str) -> list[int] | None:
    try:
        ids = _IDS.validate_json(links.get(name))
    except ValidationError:
        return None
    codes = {item_id: code_of(log, item_id) for item_id in list(dict.fromkeys(ids))[:_MOST_CHOSEN]}
    if unknown := ", ".join(item_id for item_id, code in codes.items() if code < 0):
        st.caption(markup(t"The link names items that this log lacks: {unknown}."))
    return [code for code in codes.values() if code >= 0]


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


def matrix(recipe: Recipe) -> ItemSource:
    """The main matrix, unless another is chosen."""
    names = [each.name for each in recipe.item_sources]
    if not names:
        st.info(
            markup(
                t"The recipe **{recipe.name}** counts no pairs of items, so it has no neighbours. "
                t"Choose blend or classic in the sidebar. Bought together and Basket, on the "
                t"Neighbours page, need no recipe."
            )
        )
        raise Halt
    help_text = "Which of the recipe's matrices to show. The first is its main matrix."
    return recipe.item_source(
        st.selectbox("Matrix", names, help=help_text, width=180, **linked("matrix", names))
    )


def _worth_showing(log: EventLog) -> Ints:
    """Of the last sessions, those with several event types and about eight events."""
    first = max(0, log.n_sessions - 5000)
    last = log.session_range(first, log.n_sessions)
    types = np.bitwise_count(np.bitwise_or.reduceat(1 << last.type, last.offsets[:-1]))
    changes = np.add.reduceat(np.diff(last.item, prepend=-1) != 0, last.offsets[:-1], dtype=int)
    return first + np.lexsort((-np.minimum(types, 3), abs(changes - 6) // 2))[:_OFFERED]
