"""Widgets that show a value which is kept elsewhere, such as in the address."""

import re
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from string.templatelib import Template
from typing import Any, cast

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from recsys.ui.common import links
from recsys.ui.common.text import markup, plain, show_errors, toast_errors


def multiselect(*given: Any, value: Any = None, **options: Any) -> list[Any]:
    """Typing finds the options that hold the text, and Enter never selects them all."""
    options = {"select_all": False, "filter_mode": "contains", "wrap": True, **options}
    if value is not None:
        options["default"] = value
    return list(st.multiselect(*given, **options))


# A script runs again whenever its element is drawn anew, hence the mark on `window`.
_INTO_VIEW = """<script>
  if (!window["{name}"]) setTimeout(() => {{
    const section = document.querySelector(".st-key-{name}");
    if (section) section.style.scrollMarginTop = "4.5rem";
    section?.scrollIntoView({{behavior: "smooth"}});
  }}, 700);
  window["{name}"] = true;
</script>"""


def held(
    key: str,
    value: Any,
    on_change: Callable[[Any], None],
    among: Collection[Any] | None = None,
    *,
    clearable: bool = False,
) -> dict[str, Any]:
    """Arguments that make a widget show `value`, and hand the user's change to `on_change`.

    A list of options gives them as `among`, with their labels if those can change.

    A slow browser may report a widget's old value once more, which would pass for the user's
    change. So a value that the app sets gets a new widget. It is that widget's default: a value
    sent through the session's state may arrive after a click, and would undo it. Only a
    `clearable` widget is sent one, since Streamlit wants its default empty.
    """
    state, holder = st.session_state, f"held {key}"
    own_key, is_users = state.get(holder, (key, False))
    if _is_relabelled(key, value, among) or own_key not in state or state[own_key] != value:
        state[holder] = own_key, is_users = f"{key} {uuid.uuid4().hex[:8]}", False
    if clearable and value is not None and not is_users:
        state[own_key] = value

    def changed() -> None:
        new = state[own_key]
        if state[holder][0] == own_key and (among is None or new is None or new in among):
            state[holder] = own_key, True
            on_change(new)

    first = None if clearable else value
    start = {"value": first} if among is None else {"index": _position(first, among)}
    return {"key": own_key, "on_change": changed, **start}


def _is_relabelled(key: str, value: Any, among: Collection[Any] | None) -> bool:
    """Whether the chosen option has a new label, which a browser shows only in a new widget."""
    if not isinstance(among, Mapping):
        return False
    chosen = value, among.get(value)
    before = st.session_state.get(f"label of {key}", chosen)
    st.session_state[f"label of {key}"] = chosen
    return bool(before[0] == value and before != chosen)


def _position(value: Any, options: Collection[Any]) -> int | None:
    return list(options).index(value) if value in options else None


def typed_choice(state: dict[str, Any], options: Collection[Any]) -> dict[str, Any]:
    """What `held` gave, for a list of options in which the user may type any other."""
    index = _position(state.pop("value"), options)
    return state | {"options": options, "index": index, "accept_new_options": True}


def linked(name: str, options: Sequence[str], first: str | None = None) -> dict[str, Any]:
    """Arguments that keep a list's choice in the address. It starts at `first`, or at the top."""
    value = links.get(name) if links.get(name) in options else first or options[0]

    def keep(new: str) -> None:
        links.put(**{name: None if new == options[0] and not first else new})

    return held(f"link.{name}", value, keep, options)


def segments[Option: str](
    name: str, options: Sequence[Option], label: str, *, is_labelled: bool = True, **looks: Any
) -> Option:
    """One of a few options, kept in the address. As tabs, only the chosen one is worked out."""
    looks |= linked(name, options, looks.pop("first", None)) | {
        "label_visibility": "visible" if is_labelled else "collapsed"
    }
    first = options[looks.pop("index")]
    return cast(
        "Option", st.segmented_control(label, options, default=first, required=True, **looks)
    )


def heading(title: str, name: str, views: Sequence[str]) -> str:
    """A page's title with its views beside it, which saves a projector a row."""
    with st.container(horizontal=True, vertical_alignment="bottom", gap="large"):
        st.title(title, width="content")
        return segments(name, views, "View", is_labelled=False)


def folded(title: str) -> DeltaGenerator | None:
    """A section below the result, if it is open. One is open at a time, kept in the address."""
    is_open, name = links.get("closer") == title, re.sub(r"\W", "-", f"folded {title}")
    state = held(name, is_open, lambda opens: links.put(closer=title if opens else None))
    section = st.container(key=name).expander(title, state.pop("value"), **state)
    if not is_open:
        return None
    section.html(_INTO_VIEW.format(name=name), unsafe_allow_javascript=True)
    return section


def sections(parts: Mapping[str, Callable[[], None]]) -> None:
    """Some `folded` sections, by title. One that halts does not hide the others."""
    for title, draw in parts.items():
        if section := folded(title):
            with section, show_errors():
                draw()


def confirm_delete(
    thing_id: str,
    question: Template,
    delete: Callable[[], None],
    *,
    label: str = "Delete",
    answer: str = "Delete for good",
    disabled: bool = False,
) -> None:
    """A button that asks before it deletes. The question names the thing, and what goes with it.

    The confirmation is keyed by the thing, so it goes when the thing does: whatever takes its
    place starts closed, and a second click has nothing to confirm.
    """
    key = f"delete {thing_id}"
    with st.popover(
        label,
        help="Asks before anything is deleted.",
        disabled=disabled,
        key=f"ask to {key}",
        on_change="rerun",
    ):
        st.write(markup(question))
        st.button(answer, key, on_click=toast_errors()(delete), disabled=disabled)


def metrics(figures: Mapping[str, tuple[str, str | None]]) -> None:
    """A row of figures by their labels, each with its help."""
    for column, (label, (figure, help_text)) in zip(
        st.columns(len(figures)), figures.items(), strict=True
    ):
        column.metric(plain(label), figure, help=help_text)
