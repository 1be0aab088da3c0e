"""Choose an item, a session or a matrix, without ever sending a whole catalogue to a widget."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import streamlit as st
from pydantic import TypeAdapter, ValidationError
from streamlit.delta_generator import DeltaGenerator

from recsys.core.arrays import Ints
from recsys.data.log import EventLog
from recsys.experiments.rule_effects import likely_fees
from recsys.recommend.settings import Recipe
from recsys.sources.base import ItemSource
from recsys.ui.common import links
from recsys.ui.common.text import halt, markup
from recsys.ui.common.widgets import held, linked, multiselect, typed_choice

_OFFERED = 200
_POPULAR_OFFERED = 50  # A longer list makes the browser slow to show each look-up.
_MOST_CHOSEN = 25
_IDS = TypeAdapter(list[str])


def search_items(log: EventLog, text: str = "") -> Ints:
    """The most popular items whose id or name holds the text. Without one, fees come last."""

    def search() -> Ints:
        if text:
            return log.catalogue.search(text, log.item_counts, _OFFERED)
        codes = log.catalogue.search("", log.item_counts, _POPULAR_OFFERED)
        is_fee = np.isin(log.item_ids.take(codes).to_pylist(), fee_lines(log)["item"].tolist())
        return codes[np.argsort(is_fee, kind="stable")]

    return log.memo.get(("search", text), search)


def fee_lines(log: EventLog) -> pd.DataFrame:
    return log.memo.get("likely fees", partial(likely_fees, log))


def code_of(log: EventLog, item_id: str) -> int:
    return log.memo.get(("code", item_id), lambda: log.catalogue.code(item_id))


class Ids(NamedTuple):
    """What a picker chooses among."""

    noun: str
    help: str
    search: Callable[[str], dict[str, str]]  # ids with their labels; for "", the usual ones
    label: Callable[[str], str | None]  # None if there is no such id


def item_ids(log: EventLog) -> Ids:
    def search(text: str) -> dict[str, str]:
        codes = search_items(log, text)
        ids = log.item_ids.take(codes).to_pylist()
        return dict(zip(ids, log.catalogue.labels(codes), strict=True))

    def label(item_id: str) -> str | None:
        code = code_of(log, item_id)
        return None if code < 0 else log.catalogue.labels(np.array([code]))[0]

    help_text = "Pick a popular item, or type any id or name and press Enter."
    return Ids("item", help_text, search, label)


def bare_ids(noun: str, help_text: str, usual: list[str], holds: Callable[[str], bool]) -> Ids:
    """Ids that have no names, and are not searched."""
    offered = {id_: id_ for id_ in usual}
    return Ids(
        noun,
        help_text,
        lambda text: {} if text else offered,
        lambda id_: id_ if holds(id_) else None,
    )


def choose_id(
    ids: Ids, label: str, key: str, chosen: str | None, on_choice: Callable[[str], None]
) -> None:
    """A list of the usual ids, in which the user may type any other."""
    offered = {chosen: ids.label(chosen)} if chosen else {}
    offered |= ids.search(st.session_state.get(f"{key} search", "")) | ids.search("")
    by_label = {shown: id_ for id_, shown in offered.items()}

    def choose(text: str | None) -> None:
        if text and (text in by_label or ids.label(text)):
            on_choice(by_label.get(text, text))
        elif text and (found := ids.search(text)):
            st.session_state[f"{key} search"] = text
            on_choice(next(iter(found)))
        elif text:
            _say_absent(ids, text)

    st.selectbox(
        label,
        filter_mode="contains",
        placeholder="Type an id or a name",
        help=ids.help,
        **typed_choice(held(key, offered[chosen] if chosen else None, choose), by_label),
    )


def linked_id(ids: Ids, name: str) -> str:
    """The id under `name` in the address, or else the first usual one."""
    if (chosen := links.get(name)) and not ids.label(chosen):
        _say_absent(ids, chosen)
        links.put(**{name: None})
    chosen = links.get(name) or next(iter(ids.search("")))
    choose_id(ids, ids.noun.title(), name, chosen, lambda new: links.put(**{name: new}))
    return chosen


def item(log: EventLog) -> int:
    return code_of(log, linked_id(item_ids(log), "item"))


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
    with listed:
        multiselect(label, ids, **options, **held(name, ids, keep))
    if len(ids) < _MOST_CHOSEN:
        with adding:
            choose_id(
                item_ids(log), "Add an item", f"add to {name}", None, lambda new: keep([*ids, new])
            )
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


def session(log: EventLog, name: str = "session", merit: Ints | None = None) -> int:
    """The session under `name` in the address, or else a recent one that is worth looking at."""

    def code(session_id: str) -> int:
        return log.memo.get(
            ("session", session_id), lambda: int(pc.index(log.session_ids, session_id).as_py())
        )

    usual = log.memo.get("sample sessions", lambda: _worth_showing(log))
    usual = usual if merit is None else usual[np.argsort(-merit[usual], kind="stable")]
    help_text = "Pick a session, or type any session's id and press Enter."
    ids = bare_ids(
        "session", help_text, log.session_ids.take(usual).to_pylist(), lambda id_: code(id_) >= 0
    )
    return code(linked_id(ids, name))


def matrix(recipe: Recipe, place: DeltaGenerator) -> ItemSource:
    """The main matrix, unless another is chosen in `place`."""
    names = [each.name for each in recipe.item_sources]
    if not names:
        halt(
            markup(
                t"The recipe **{recipe.name}** counts no pairs of items, so it has no neighbours. "
                t"Choose blend or classic in the sidebar."
            )
        )
    help_text = "Which of the recipe's co-visitation matrices to show. The first is its main one."
    return recipe.item_source(
        place.selectbox("Matrix", names, help=help_text, **linked("matrix", names))
    )


def _worth_showing(log: EventLog) -> Ints:
    """Of the last sessions, those with several event types and about eight events."""
    first = max(0, log.n_sessions - 5000)
    last = log.session_range(first, log.n_sessions)
    types = np.bitwise_count(np.bitwise_or.reduceat(1 << last.type, last.offsets[:-1]))
    changes = np.add.reduceat(np.diff(last.item, prepend=-1) != 0, last.offsets[:-1], dtype=int)
    return first + np.lexsort((-np.minimum(types, 3), abs(changes - 6) // 2))[:_OFFERED]


def _say_absent(ids: Ids, text: str) -> None:
    st.toast(markup(t"There is no {ids.noun} '{text}' here."))
