"""Widgets made from the fields of `Settings`. Moving one changes the settings in their holder."""

import csv
import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import date
from functools import partial
from io import StringIO
from types import NoneType
from typing import Any, get_args, get_origin

import streamlit as st
from pydantic.fields import FieldInfo

from recsys.core.settings import (
    bounds,
    choices_of,
    format_duration,
    is_duration,
    parse_duration,
    type_of,
)
from recsys.ingest.settings import Filter
from recsys.ui.common.links import UrlSettings
from recsys.ui.common.text import cells_of, plain
from recsys.ui.common.widgets import held, multiselect

_DURATIONS = "10s 30s 1m 2m 5m 10m 15m 30m 1h 2h 3h 6h 12h 24h 2d 3d 7d 14d 30d 90d unlimited"
DURATION_STOPS = [parse_duration(text) for text in _DURATIONS.split()]
_FINE, _COARSE = (1, 1.5, 2, 3, 4, 5, 6, 7, 8, 9), (1, 2, 3, 5, 7)
FIRST_DAY, LAST_DAY = date(1970, 1, 1), date(2199, 12, 31)

type Holder = UrlSettings[Any]


def control(
    holder: Holder,
    path: str,
    *,
    unset: str | None = "automatic",
    stops: Sequence[float] | None = None,
    label: str | None = None,
    disabled: str = "",
    then: Callable[[], None] | None = None,
) -> None:
    """The widget that suits the setting at a dotted path.

    `unset` is what None is called, where a field allows it; None does not offer it.
    """
    field, value = holder.get().field_at(path), holder.get().at(path)
    kind, is_optional = type_of(field), NoneType in get_args(field.annotation)
    showing = partial(bound, holder, path, label=label, disabled=disabled, then=then)
    if is_optional and (kind is bool or choices_of(field)):
        names = {True: "yes", False: "no"} if kind is bool else {c: c for c in choices_of(field)}
        choice(holder, path, {None: str(unset), **names})
    elif kind is bool:
        st.toggle(**showing(value))
    elif kind is str:
        st.text_input(**showing(value or "", lambda text: text or (None if is_optional else "")))
    elif kind is date:
        st.date_input(min_value=FIRST_DAY, max_value=LAST_DAY, **showing(value, clearable=True))
    elif choices_of(field):
        st.selectbox(options=choices_of(field), **showing(value, among=choices_of(field)))
    elif get_origin(kind) is tuple and (options := get_args(get_args(kind)[0])):
        multiselect(options=options, **showing(list(value or ())))
    elif get_origin(kind) is tuple:
        hint = "Type or paste them, one a line or between commas."
        st.text_area(placeholder=hint, **showing(_lines_of(value or ()), _entries_in))
    elif not is_duration(field) and None in bounds(field):
        least, most = (None if limit is None else kind(limit) for limit in bounds(field))
        limits: dict[str, Any] = {"min_value": least, "max_value": most, "step": kind(1)}
        st.number_input(placeholder=unset, **limits, **showing(value, clearable=is_optional))
    else:
        offered: list[Any] = sorted({*(stops or stops_of(field)), value} - {None})
        if is_optional and (unset is not None or value is None):
            offered.insert(0, unset)
        shown = showing(unset if value is None else value, lambda at: None if at == unset else at)
        st.select_slider(options=offered, format_func=partial(value_text, field), **shown)


def bound(
    holder: Holder,
    path: str,
    shown: Any,
    meaning: Callable[[Any], Any] = lambda value: value,
    *,
    label: str | None = None,
    disabled: str = "",
    then: Callable[[], None] | None = None,
    among: Collection[Any] | None = None,
    clearable: bool = False,
) -> dict[str, Any]:
    """Arguments that tie a widget to a setting, which takes the `meaning` of the user's choice.

    `disabled` is the reason why it cannot matter. `then` is called after a change.
    """

    def change(new: Any) -> None:
        holder.change(path, meaning(new))
        if then:
            then()

    field = holder.get().field_at(path)
    state = held(f"{holder.name}.{path}", shown, change, among, clearable=clearable)
    help_text = plain(disabled or field.description)
    return {"label": label or field.title, "help": help_text, "disabled": bool(disabled), **state}


def choice(holder: Holder, path: str, labels: Mapping[Any, str]) -> None:
    """A list of some values, by their labels. Any other value shows as the first."""
    values = {label: value for value, label in labels.items()}
    shown = labels.get(holder.get().at(path), next(iter(values)))
    st.selectbox(options=values, **bound(holder, path, shown, values.__getitem__, among=values))


def new_filter(
    holder: Holder,
    path: str,
    columns: Iterable[str],
    values_in: Callable[[str], list[str]],
    labels: tuple[str, str, str],
) -> None:
    """Adds to some row filters. `labels` are for the column, and the buttons to keep and drop."""
    key = f"{holder.name} filter by"

    def add(drop: bool) -> None:
        added = Filter(column=str(column), values=tuple(values), drop=drop)
        holder.change(path, tuple(dict.fromkeys([*holder.get().at(path), added])))
        st.session_state[key] = None

    with st.container(horizontal=True, vertical_alignment="bottom"):
        column = st.selectbox(labels[0], columns, None, key=key, help="A column to filter on.")
        values = multiselect(
            "Values",
            values_in(column) if column else [],
            format_func=lambda value: value or "(empty)",
            key=f"{key} {column}",
            help="The most common ones. Type any other.",
            accept_new_options=True,
            disabled=not column,
        )
        for label, drop in zip(labels[1:], (False, True), strict=True):
            st.button(label, on_click=add, args=[drop], disabled=not values)


def value_text(field: FieldInfo, value: Any) -> str:
    if type(value) not in (int, float):
        return str(value).lower()
    return format_duration(value) if is_duration(field) else f"{value:,.10g}"


def values_of(field: FieldInfo) -> list[Any]:
    """The values that a field's widget offers; none for text, lists and unbounded numbers."""
    if type_of(field) is bool:
        return [False, True]
    has_stops = is_duration(field) or None not in bounds(field)
    return stops_of(field) if has_stops else list(choices_of(field))


def stops_of(field: FieldInfo) -> list[float]:
    """Round values across a number's range: evenly spaced if it is narrow, else by magnitude."""
    if is_duration(field):
        return DURATION_STOPS
    low, high = (bound or 0 for bound in bounds(field))
    is_whole = type_of(field) is int
    if is_whole and high - low <= 30:
        return list(range(int(low), int(high) + 1))
    if not is_whole and high - low <= 5 and (low <= 0 or high / low < 100):
        step = 0.05 if high - low <= 2 else 0.1
        inner = range(math.ceil(low / step), math.floor(high / step) + 1)
        return sorted({low, high, *(round(at * step, 2) for at in inner)})
    least = math.floor(math.log10(low)) if low > 0 else -1 + is_whole
    powers = range(least, math.ceil(math.log10(high)) + 1)
    values = [
        float(f"{m}e{power}") for power in powers for m in (_FINE if len(powers) < 6 else _COARSE)
    ]
    found = sorted({low, high, *(value for value in values if low <= value <= high)})
    return [int(value) for value in found if value % 1 == 0] if is_whole else found


def _entries_in(text: str) -> list[str]:
    r"""
    >>> _entries_in('007, tent pole\n"a,b"\t8\n\n007')
    ['007', 'tent pole', 'a,b', '8']
    """
    cells = (cell for line in text.replace("\t", "\n").splitlines() for cell in cells_of(line))
    return list(dict.fromkeys(cells))


def _lines_of(entries: Iterable[object]) -> str:
    csv.writer(text := StringIO(), lineterminator="\n").writerows([each] for each in entries)
    return text.getvalue().strip()
