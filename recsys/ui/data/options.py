"""The settings of an import that most files do not need."""

from dataclasses import fields
from datetime import date
from functools import partial
from typing import get_args

import streamlit as st

from recsys.ingest.planning.mapping import Roles
from recsys.ingest.preview import Preview
from recsys.ingest.settings import DATE_ORDER_NAMES, Filter, Reading, TimeUnit
from recsys.ui.common.text import plain, show_errors
from recsys.ui.common.widgets import control, held
from recsys.ui.common.zones import time_zones
from recsys.ui.data import mapping
from recsys.ui.data.draft import CHOICES, bound, change, described

_OFFERED_VALUES = 200
_YES_OR_NO = {True: "yes", False: "no"}


def more_settings(shown: Preview, roles: Roles, known_events: list[str]) -> None:
    reading = CHOICES.get().reading
    rare = [field.name for field in fields(roles) if field.name not in mapping.MAIN_ROLES]
    for column, name in zip(st.columns(len(rare)), rare, strict=True):
        with column:
            mapping.role(shown, roles, name)

    zone, unit, order, header, layout = st.columns(5)
    with layout:
        control(CHOICES, "reading.layout")
    zone.selectbox(
        options=time_zones(reading.time_zone),
        **described("reading.time_zone"),
        **bound("reading.time_zone", reading.time_zone),
    )
    with unit:
        _automatic_or("time_unit", {name: name for name in get_args(TimeUnit)})
    with order:
        _automatic_or("date_order", DATE_ORDER_NAMES)
    with header:
        _automatic_or("header", _YES_OR_NO)

    gap, per_user, returns = st.columns([1, 2, 1], vertical_alignment="bottom")
    with gap:
        why_not = "" if roles.user and roles.time else "It needs a user and a time column."
        control(CHOICES, "reading.idle_gap", disabled=why_not)
    with per_user:
        _automatic_or("sessions_per_user", _YES_OR_NO)
    with returns:
        why_not = "" if roles.quantity or roles.status else "The log has no quantity or status."
        control(CHOICES, "reading.keep_returns", disabled=why_not)
    if known_events:
        st.caption("Event names that are known")
        mapping.meanings(known_events, roles)


def filters(shown: Preview, roles: Roles) -> None:
    reading = CHOICES.get().reading
    first, last, cap = st.columns(3)
    for column, name in ((first, "since"), (last, "until")):
        column.date_input(
            value=None,
            min_value=date(1970, 1, 1),
            max_value=date(2199, 12, 31),
            disabled=not roles.time,
            **described(f"reading.{name}"),
            **bound(f"reading.{name}", getattr(reading, name)),
        )
    cap.number_input(
        value=None,
        min_value=1,
        placeholder="No cap",
        **described("reading.longest_session"),
        **bound("reading.longest_session", reading.longest_session),
    )
    with show_errors():
        _value_filters(shown, reading)


def _automatic_or(name: str, labels: dict[bool, str] | dict[str, str]) -> None:
    values = {"automatic": None} | {label: value for value, label in labels.items()}
    path = f"reading.{name}"
    chosen = next(label for label, value in values.items() if value == CHOICES.get().at(path))
    state = held(f"choices.{path}", chosen, lambda label: change(path, values[label]))
    st.selectbox(options=values, **described(path), **state)


def _value_filters(shown: Preview, reading: Reading) -> None:
    choices, tables = CHOICES.get(), [shown]
    for part in ("products", "users"):
        if name := getattr(choices, part):
            tables.append(mapping.preview_of((name,), reading.for_side_table(), part))
    homes = {name: table for table in reversed(tables) for name in table.columns}

    for number, rule in enumerate(reading.filters):
        with st.container(horizontal=True, vertical_alignment="center"):
            values = ", ".join(value or "(empty)" for value in rule.values)
            verb = "Drop" if rule.drop else "Keep only"
            st.markdown(plain(f"{verb} rows whose {rule.column} is: {values}"))
            others = [other for other in reading.filters if other is not rule]
            key = f"remove filter {number}"
            st.button("Remove", key, on_click=change, args=["reading.filters", others])

    pick, wanted, buttons = st.columns(3, vertical_alignment="bottom")
    column = pick.selectbox(
        "Filter by", homes, None, help=Filter.model_fields["column"].description, key="filter by"
    )
    common = homes[column].common_values(column)[:_OFFERED_VALUES] if column else []
    chosen = wanted.multiselect(
        "Values",
        [*common, ""],
        format_func=lambda value: value or "(empty)",
        key=f"filter values {column}",
        help="The most common in the first rows. Type any other.",
        accept_new_options=True,
        disabled=not column,
        select_all=False,
        filter_mode="contains",
    )
    with buttons.container(horizontal=True):
        for label, drop in (("Keep only these", False), ("Drop these", True)):
            add = partial(_add_filter, column or "", tuple(chosen), drop)
            st.button(label, on_click=add, disabled=not chosen)


def _add_filter(column: str, values: tuple[str, ...], drop: bool) -> None:
    rules = (*CHOICES.get().reading.filters, Filter(column=column, values=values, drop=drop))
    change("reading.filters", rules)
    st.session_state["filter by"] = None
