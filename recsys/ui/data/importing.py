"""From the chosen files to a dataset, in the background."""

from datetime import date, timedelta
from functools import partial

import pyarrow as pa
import streamlit as st

from recsys.core.errors import Cancelled, RecsysError
from recsys.ingest.dates import readings
from recsys.ingest.questions import (
    WhichColumn,
    WhichDateOrder,
    WhichEncoding,
    WhichEvents,
    WhichLayout,
    WhichTimeUnit,
)
from recsys.ingest.settings import DATE_ORDER_NAMES
from recsys.ui.common import links, state
from recsys.ui.common.fields import bound
from recsys.ui.common.tables import Shown, wrapped_table
from recsys.ui.common.text import markup, plain
from recsys.ui.common.work import PATIENCE, follow_job
from recsys.ui.data import draft, files, mapping, options, stored
from recsys.ui.data.draft import CHOICES
from recsys.workspace.jobs import find_job, forget_job, start_job

_SHOWN_COLUMNS, _SHOWN_VALUES, _SHOWN_LETTERS = 200, 3, 40


def take_result() -> None:
    """Once an import has finished, switch to its dataset and the first screen."""
    job = find_job(draft.job_key())
    if not job or not job.wait(PATIENCE):
        return
    if not job.error:
        is_unchanged = job.result() == CHOICES.get().add_to
        state.use_dataset(job.result())
        said = "The dataset holds all of that export already." if is_unchanged else _loaded()
        st.session_state["imported"] = job.result(), said
        links.put(draft=None, data=None)
        forget_job(draft.job_key())  # Last, since a click may cut this run short at any line.
        links.go("home")
    if isinstance(job.error, WhichEvents):
        CHOICES.change("unknown_events", list(job.error.counts))


def _loaded() -> str:
    summary = state.dataset().receipt().summary
    counts = "{events:,} events, {ignored:,} rows ignored, {rejected:,} rejected".format(**summary)
    return f"Loaded: {counts}. See **My data › Receipt**."


def form() -> None:
    job = find_job(draft.job_key())
    if job and not job.error:
        follow_job(job, "import")
        st.caption("You can use the other pages meanwhile.")
        return
    if (choices := CHOICES.get()).add_to:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.info(markup(t"Adding to **{choices.name}**. What it holds already counts once."))
            st.button("Cancel", help="Leaves the dataset as it is.", on_click=files.start_over)
    files.choose_files()
    if CHOICES.get().log:
        _mapping(job.error if job else None)
    else:
        st.caption(
            "A log needs a row for each event, with an item and a session or a user. "
            "A time, an event type and item names are used if they are there."
        )
    if not choices.add_to:
        stored.show_datasets()


def _show_columns(rows: pa.Table) -> None:
    """A line for each of the file's columns, so that a wide file needs no scrolling sideways."""

    def first_values(cells: pa.ChunkedArray) -> str:
        values = [*filter(None, cells.unique().to_pylist())][:_SHOWN_VALUES]
        return " · ".join(v[:_SHOWN_LETTERS] + "…" * (len(v) > _SHOWN_LETTERS) for v in values)

    table = {
        "Column": rows.column_names[:_SHOWN_COLUMNS],
        "First values": [first_values(each) for each in rows.columns[:_SHOWN_COLUMNS]],
    }
    wrapped_table(pa.table(table), dict.fromkeys(table, Shown()), height=270)


def _mapping(failure: Exception | None) -> None:
    choices = CHOICES.get()
    try:
        shown = mapping.preview_of(choices.log, choices.reading)
    except RecsysError as error:
        _explain(error)
        _actions(is_ready=False)
        return
    if shown.tables[0].is_ragged and not choices.reading.columns.item:
        _explain(WhichLayout(shown.tables[0].name))
    roles = mapping.proposed(shown)
    controls, rows = st.columns([2, 3])
    for pair in (mapping.MAIN_ROLES[:2], mapping.MAIN_ROLES[2:4], mapping.MAIN_ROLES[4:]):
        for column, name in zip(controls.columns(2), pair, strict=True):
            with column:
                mapping.role(shown, roles, name)
    with controls:
        mapping.rows_as_orders(roles)
    with rows:
        _show_columns(shown.rows)

    if lacking := mapping.lacking(shown, roles):
        st.info(lacking)
    known, unknown = mapping.event_names(shown, roles)
    is_answered = mapping.ask_about(unknown, roles) if unknown else True
    if failure and not isinstance(failure, WhichLayout):
        _explain(failure)
    _actions(is_ready=is_answered and not lacking)
    with st.expander("Times, sessions and other columns"):
        options.more_settings(shown, roles, known)
    if not choices.add_to:  # The dataset's own apply.
        with st.expander("Filters"):
            options.filters(shown, roles)


def _actions(is_ready: bool) -> None:
    choices = CHOICES.get()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        with st.container(width=170):
            mapping.encoding()
        if not choices.add_to:
            st.text_input(
                placeholder=choices.title, max_chars=80, **bound(CHOICES, "name", choices.name)
            )
        label = "Add" if choices.add_to else "Import"
        st.button(
            label,
            help="Reads every row, and opens the result.",
            type="primary",
            on_click=_start,
            disabled=not is_ready,
            width=120,
        )
        st.button("Start over", help="Discards these files and choices.", on_click=files.start_over)


def _start() -> None:
    choices = CHOICES.get()
    CHOICES.set(choices)  # Clears the last attempt, and lets a refresh find this one.
    start_job(draft.job_key(), partial(draft.current().run, choices))


def _explain(failure: Exception) -> None:
    if isinstance(failure, WhichDateOrder):
        days = readings(failure.example)
        answers = {
            DATE_ORDER_NAMES[order].capitalize() + _spelled(days.get(order)): str(order)
            for order in failure.orders
        }
        _ask(failure, "reading.date_order", answers)
    elif isinstance(failure, WhichTimeUnit):
        _ask(failure, "reading.time_unit", {"A spreadsheet's days": "days", "Seconds": "s"})
    elif isinstance(failure, WhichLayout):
        _ask(failure, "reading.layout", {"Each line is a basket": "baskets"})
    elif isinstance(failure, WhichColumn) and failure.columns:
        answers = {name: name for name in failure.columns} | {"None of these": ""}
        _ask(failure, f"reading.columns.{failure.role}", answers)
    elif isinstance(failure, WhichEncoding):
        st.error(plain(failure))
        mapping.own_encoding(failure.file)
    elif isinstance(failure, Cancelled):
        st.info("The import was stopped, and nothing was added.")
    elif isinstance(failure, RecsysError):
        st.error(plain(failure))
    else:
        raise failure


def _ask(question: Exception, path: str, answers: dict[str, str]) -> None:
    def answer(value: str) -> None:
        CHOICES.change(path, value)
        _start()

    st.warning(plain(question))
    with st.container(horizontal=True):
        for label, value in answers.items():
            st.button(plain(label), on_click=answer, args=[value])


def _spelled(day: int | None) -> str:
    return "" if day is None else f": {date(1970, 1, 1) + timedelta(day):%d %B %Y}"
