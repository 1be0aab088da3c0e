"""Widgets made from the fields of `Settings`, and widgets that live in the address."""

import math
import uuid
from collections.abc import Callable, Container, Sequence
from string.templatelib import Template
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import streamlit as st
from pydantic.fields import FieldInfo

from recsys.core.settings import bounds, format_duration, is_duration, parse_duration
from recsys.ui.common import links
from recsys.ui.common.text import markup, plain, toasting

_DURATIONS = "10s 30s 1m 2m 5m 10m 15m 30m 1h 2h 3h 6h 12h 24h 2d 3d 7d 14d 30d 90d unlimited"
DURATION_STOPS = [parse_duration(text) for text in _DURATIONS.split()]
_FINE, _COARSE = (1, 1.5, 2, 3, 4, 5, 6, 7, 8, 9), (1, 2, 3, 5, 7)


def control(
    holder: links.UrlSettings[Any],
    path: str,
    *,
    label: str | None = None,
    disabled: str = "",
    unset: str | None = "automatic",
    stops: Sequence[float] | None = None,
    then: Callable[[Any], None] | None = None,
) -> None:
    """The widget for the setting at a dotted path. Moving it changes the holder.

    `disabled` is the reason why it cannot matter. `unset` is what None is called, where a field
    allows it; None does not offer it. `then` is given a new value once the holder has taken it.
    """
    settings = holder.get()
    field, value = settings.field_at(path), settings.at(path)
    kind, is_optional = _kind_of(field)

    @toasting
    def commit(new: Any) -> None:
        holder.set(holder.get().replace_at(path, None if new == unset and is_optional else new))
        if then:
            then(new)

    def common(shown: Any) -> dict[str, Any]:
        name = {"label": label or field.title, "help": plain(disabled or field.description)}
        return name | {"disabled": bool(disabled)} | held(f"{holder.name}.{path}", shown, commit)

    if kind is bool:
        st.toggle(**common(value))
    elif kind is str:
        st.text_input(**common(value or ""))
    elif get_origin(kind) is Literal:
        st.selectbox(options=get_args(kind), **common(value))
    elif get_origin(kind) is tuple:
        st.multiselect(options=get_args(get_args(kind)[0]), select_all=False, **common(list(value)))
    elif not is_duration(field) and bounds(field)[1] is None:
        st.number_input(min_value=bounds(field)[0], step=1, **common(value))
    else:
        spell = format_duration if is_duration(field) else "{:,.10g}".format
        options: list[Any] = sorted({*(stops or stops_of(field)), value} - {None})
        if is_optional and (unset is not None or value is None):
            options.insert(0, unset)
        st.select_slider(
            options=options,
            format_func=lambda stop: spell(stop) if isinstance(stop, int | float) else str(stop),
            **common(unset if value is None else value),
        )


def held(
    key: str, value: Any, on_change: Callable[[Any], None], among: Container[Any] | None = None
) -> dict[str, Any]:
    """Arguments that make a widget show `value`, and hand the user's change to `on_change`.

    A slow browser may report a widget's old value once more, or miss a value that is sent only
    once; either would pass for the user's change. So a value that the app sets gets a new widget,
    and is sent at every run until the user moves it. A browser also reports a label that has
    since changed as if it were a value, so a list whose labels can change gives `among`.
    """
    state, holder = st.session_state, f"held {key}"
    own_key, is_users = state.get(holder, (key, False))
    if own_key not in state or state[own_key] != value:
        own_key = f"{key} {uuid.uuid4().hex[:8]}" if own_key in state else own_key
        state[holder] = own_key, (is_users := False)
    if not is_users:
        state[own_key] = value

    def changed() -> None:
        if state[holder][0] == own_key and (among is None or state[own_key] in among):
            state[holder] = own_key, True
            on_change(state[own_key])

    return {"key": own_key, "on_change": changed}


def linked(name: str, options: Sequence[str]) -> dict[str, Any]:
    """Arguments that keep a widget's choice in the address. The first option is the default."""
    value = links.get(name) if links.get(name) in options else options[0]

    def keep(new: str) -> None:
        links.put(**{name: None if new == options[0] else new})

    return held(f"link.{name}", value, keep)


def view(name: str, options: Sequence[str]) -> str:
    """Tabs of which only the chosen one is worked out."""
    chosen = st.segmented_control(
        "View", options, required=True, label_visibility="collapsed", **linked(name, options)
    )
    return str(chosen)


def heading(title: str, options: Sequence[str]) -> str:
    """A page's title with its `view` beside it, which saves a projector a row."""
    with st.container(horizontal=True, vertical_alignment="bottom", gap="large"):
        st.title(title, width="content")
        return view(title.lower(), options)


def confirm_delete(
    thing_id: str,
    question: Template,
    delete: Callable[[], object],
    *,
    label: str = "Delete",
    disabled: bool = False,
) -> None:
    """A button that asks before it deletes. The question names the thing, and what goes with it.

    The confirmation is keyed by the thing, so it goes when the thing does: whatever takes its
    place starts closed, and a second click has nothing to confirm.
    """
    key = f"delete {thing_id}"
    with st.popover(label, disabled=disabled, key=f"ask to {key}", on_change="rerun"):
        st.write(markup(question))
        st.button("Delete for good", key, on_click=toasting(delete), disabled=disabled)


def values_of(field: FieldInfo) -> list[Any]:
    """The values that a field's widget offers; none for text, lists and seeds."""
    kind = _kind_of(field)[0]
    if kind is bool:
        return [False, True]
    if get_origin(kind) is Literal:
        return list(get_args(kind))
    is_bounded = kind in (int, float) and bounds(field)[1] is not None and field.title != "Seed"
    return stops_of(field) if is_bounded or is_duration(field) else []


def stops_of(field: FieldInfo) -> list[float]:
    """Round values across a number's range: evenly spaced if it is narrow, else by magnitude."""
    if is_duration(field):
        return DURATION_STOPS
    low, high = (bound or 0 for bound in bounds(field))
    is_whole = _kind_of(field)[0] is int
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


def _kind_of(field: FieldInfo) -> tuple[Any, bool]:
    """A field's type without None, and whether it allows None."""
    if get_origin(field.annotation) not in (Union, UnionType):
        return field.annotation, False
    return next(kind for kind in get_args(field.annotation) if kind is not NoneType), True
