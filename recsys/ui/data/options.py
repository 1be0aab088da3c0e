"""The settings of an import that most files do not need."""

import streamlit as st

from recsys.ingest.planning.mapping import Roles
from recsys.ingest.preview import Preview
from recsys.ingest.settings import DATE_ORDER_NAMES, Reading
from recsys.ui.common.fields import bound, choice, control, new_filter
from recsys.ui.common.text import plain, show_errors
from recsys.ui.common.zones import time_zones
from recsys.ui.data import mapping
from recsys.ui.data.draft import CHOICES

_OFFERED_VALUES = 200


def more_settings(shown: Preview, roles: Roles, known_events: list[str]) -> None:
    reading = CHOICES.get().reading
    rare = [name for name in Roles.model_fields if name not in mapping.MAIN_ROLES]
    for column, name in zip(st.columns(len(rare)), rare, strict=True):
        with column:
            mapping.role(shown, roles, name)

    zone, unit, order, header, layout = st.columns(5)
    with layout:
        control(CHOICES, "reading.layout")
    zones = time_zones(reading.time_zone)
    zone.selectbox(
        options=zones, **bound(CHOICES, "reading.time_zone", reading.time_zone, among=zones)
    )
    with unit:
        control(CHOICES, "reading.time_unit")
    with order:
        choice(CHOICES, "reading.date_order", {None: "automatic", **DATE_ORDER_NAMES})
    with header:
        control(CHOICES, "reading.header")

    gap, per_user, returns = st.columns([1, 2, 1], vertical_alignment="bottom")
    with gap:
        why_not = "" if roles.user and roles.time else "It needs a user and a time column."
        control(CHOICES, "reading.idle_gap", disabled=why_not)
    with per_user:
        control(CHOICES, "reading.sessions_per_user")
    with returns:
        can_undo = roles.quantity or roles.status or roles.type
        why_not = "" if can_undo else "The log has no quantity, status or event type."
        control(CHOICES, "reading.keep_returns", disabled=why_not)
    if known_events:
        st.caption("Event names that are known")
        mapping.meanings(known_events, roles)


def filters(shown: Preview, roles: Roles) -> None:
    reading = CHOICES.get().reading
    first, last, cap = st.columns(3)
    for column, name in ((first, "since"), (last, "until")):
        with column:
            control(CHOICES, f"reading.{name}", disabled="" if roles.time else "It needs times.")
    with cap:
        control(CHOICES, "reading.longest_session", unset="No cap")
    with show_errors():
        _value_filters(shown, reading)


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
            st.button("Remove", key, on_click=CHOICES.change, args=["reading.filters", others])

    def values_in(column: str) -> list[str]:
        return [*homes[column].common_values(column)[:_OFFERED_VALUES], ""]

    labels = ("Filter by", "Keep only these", "Drop these")
    new_filter(CHOICES, "reading.filters", homes, values_in, labels)
