"""Say how to read the chosen files, beside a preview."""

from functools import partial

import streamlit as st

from recsys.ingest.planning.conventions import known_events, meanings_of
from recsys.ingest.planning.mapping import Roles
from recsys.ingest.planning.meanings import event_key
from recsys.ingest.preview import Preview, preview
from recsys.ingest.questions import WhichColumn
from recsys.ingest.settings import MEANINGS, Columns, Reading
from recsys.ui.common.fields import bound
from recsys.ui.common.text import markup, plain
from recsys.ui.common.uploads import ENCODINGS
from recsys.ui.common.widgets import held, typed_choice
from recsys.ui.common.work import computed
from recsys.ui.data import draft
from recsys.ui.data.draft import CHOICES

MAIN_ROLES = ("session", "user", "item", "time", "type", "item_name")
_SHAPING = ("encoding", "encodings", "layout", "header", "columns")
_MOST_NAMES = 24


def preview_of(names: tuple[str, ...], reading: Reading, part: str = "log") -> Preview:
    paths = draft.current().paths(names)
    reading = Reading(**{name: getattr(reading, name) for name in _SHAPING})
    inputs = (*((path, path.stat().st_mtime_ns) for path in paths), reading)
    return computed(f"preview of the {part}", inputs, lambda _: preview(paths, reading))


def encoding() -> None:
    chosen = CHOICES.get().reading.encoding
    state = bound(CHOICES, "reading.encoding", chosen)
    st.selectbox(**typed_choice(state, dict.fromkeys([*ENCODINGS, chosen])))


def own_encoding(file: str) -> None:
    """For a file that was saved another way than the rest."""
    reading = CHOICES.get().reading

    def choose(name: str) -> None:
        CHOICES.change("reading.encodings", dict(reading.encodings) | {file: name})

    chosen = reading.encoding_of(file)
    st.selectbox(
        markup(t"Encoding of {file} alone"),
        width=340,
        **typed_choice(
            held(f"encoding of {file}", chosen, choose), dict.fromkeys([*ENCODINGS, chosen])
        ),
    )


def proposed(shown: Preview) -> Roles:
    """The roles. A chosen column that this file lacks is reported, and can be chosen again."""
    try:
        return shown.roles(CHOICES.get().reading.columns)
    except WhichColumn as question:
        st.error(plain(question))
        st.button(
            "Propose the columns afresh",
            on_click=CHOICES.change,
            args=["reading.columns", Columns()],
        )
        return Roles()


def role(shown: Preview, roles: Roles, name: str) -> None:
    options = ["", *shown.columns]
    state = bound(CHOICES, f"reading.columns.{name}", getattr(roles, name) or "", among=options)
    st.selectbox(options=options, format_func=lambda name: name or "none", **state)


def lacking(shown: Preview, roles: Roles) -> str:
    """What must be chosen before the file can be imported, if anything."""
    columns = {"the item": roles.item, "the session or the user": roles.session or roles.user}
    needed = [role for role, column in columns.items() if not column]
    cause = "" if shown.tables[0].has_header else "This file has no header. "
    return f"{cause}Choose the column of {' and of '.join(needed)}." if needed else ""


def event_names(shown: Preview, roles: Roles) -> tuple[list[str], list[str]]:
    """The event names that are known, and those that only the user can explain."""
    if not roles.type:
        return [], []
    found = [*shown.common_values(roles.type, beside=roles.item), *CHOICES.get().unknown_events]
    names, usual = {event_key(name): name for name in reversed(found)}, known_events(vars(roles))
    known = [name for key, name in reversed(names.items()) if key in usual]
    return known, [name for key, name in reversed(names.items()) if key not in usual]


def ask_about(names: list[str], roles: Roles) -> bool:
    """Whether every one of the unknown event names now has a meaning."""
    answers = meanings_of(vars(roles), CHOICES.get().reading)
    unanswered = [name for name in names if event_key(name) not in answers]
    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown("**What do these event names mean?**", width="stretch")
            if unanswered:
                label = f"Ignore the {len(unanswered):,} unanswered"
                st.button(label, on_click=_answer, args=[unanswered, "ignored"], type="tertiary")
        if len(names) > _MOST_NAMES:
            st.caption(markup(t"There are {len(names):,}. Is the event type the right column?"))
        meanings(names[:_MOST_NAMES], roles)
    return not unanswered


def rows_as_orders(roles: Roles) -> None:
    """For a log of purchases that does not say so. Once on, it stays in sight."""
    is_on = meanings_of(vars(roles), CHOICES.get().reading)["click"] == "order"
    if is_on or not (roles.type or roles.order or roles.quantity):
        st.toggle(
            "Clicks are orders" if roles.type else "Every row is an order",
            help="Without an event type, rows are clicks. Switch this on for a log of purchases.",
            **held("as orders", is_on, lambda on: _answer(["click"], "order" if on else None)),
        )


def meanings(names: list[str], roles: Roles) -> None:
    answers = meanings_of(vars(roles), CHOICES.get().reading)
    with st.container(horizontal=True):
        for name in names:
            meant, answer = answers.get(event_key(name)), partial(_answer, [name])
            state = held(f"event {name}", meant, answer, MEANINGS, clearable=True)
            st.selectbox(plain(name[:60]), MEANINGS, placeholder="Choose", width=140, **state)


def _answer(names: list[str], meaning: str | None) -> None:
    answered = set(map(event_key, names))
    others = {n: m for n, m in CHOICES.get().reading.events if event_key(n) not in answered}
    CHOICES.change("reading.events", others | dict.fromkeys(names if meaning else (), meaning))
