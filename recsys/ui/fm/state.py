"""The page's data and settings, which live in the address, and the model that follows from them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NoReturn

import pyarrow as pa
import streamlit as st

from recsys.core.errors import RecsysError
from recsys.data.log import EventLog
from recsys.fm.api import Stopped
from recsys.fm.inputs.derived import AGE_BAND, TIME_PARTS
from recsys.fm.inputs.history import SESSION_HISTORY
from recsys.fm.inputs.lazy_table import EVENT_TYPE, ITEM, respelled
from recsys.fm.inputs.tables import labelled
from recsys.fm.model import FmModel
from recsys.fm.objectives.base import Objective, objective_named
from recsys.fm.settings import FmSettings, Task
from recsys.ui.common import links, state
from recsys.ui.common.text import Halt, plain
from recsys.ui.common.work import PATIENCE, ask, follow_job, outcome, watch
from recsys.ui.fm.training import trained_model
from recsys.workspace.datasets import Listing
from recsys.workspace.fm_runs import find_run, open_data, record_model
from recsys.workspace.jobs import Job, forget_job
from recsys.workspace.tables import TABLE, list_tables


class _Controls(links.UrlSettings[FmSettings]):
    def set(self, value: FmSettings) -> None:
        """A stop belongs to one run: once anything else changes, training goes to its end."""
        old = self.get()
        if value != old and value.training.stopped_after == old.training.stopped_after:
            value = value.replace_at("training.stopped_after", None)
        super().set(value)


FM = _Controls("fm", FmSettings)

_PURPOSE = "fm"
_LARGE = 1_000_000  # Rows above which training waits to be asked for.


@dataclass(frozen=True)
class PageData:
    """What the page works on: the sidebar's log, or a stored table."""

    listing: Listing
    settings: FmSettings

    @cached_property
    def rows(self) -> EventLog | pa.Table:
        return open_data(self.listing.id)

    @property
    def log(self) -> EventLog | None:
        return self.rows if isinstance(self.rows, EventLog) else None

    @property
    def objective(self) -> Objective:
        return objective_named(self.settings.task.objective)

    @property
    def is_large(self) -> bool:
        task = self.settings.task
        return len(self.rows) * task.sample * (1 + task.drawn_negatives) > _LARGE

    @property
    def lacks_negatives(self) -> bool:
        """Whether this is a log of one event type, with nothing to set against it."""
        is_one_type = self.log is not None and (self.log.type_counts > 0).sum() == 1
        task = self.settings.task
        has_own = task.drawn_negatives or task.question != "event" or self.objective.is_pairwise
        return bool(is_one_type and not has_own)

    @property
    def key(self) -> tuple[str, FmSettings]:
        return self.listing.id, self.settings


def chosen_listing() -> Listing:
    """Halts with a question where going on would mean other data, or another label."""
    table_id, label = links.get("fm_table"), FM.get().task.label
    listings = {"": state.dataset().listing} | {table.id: table for table in list_tables()}
    if table_id not in listings:
        _stop_at("The table that these settings belong to is no longer in the workspace.", "")
    listing = listings[table_id]
    if label and (not table_id or _lacking([label], listing)):
        _stop_at(
            f"These settings predict '{label}', which is no label of {listing.name}.", table_id
        )
    return listing


def page_data() -> PageData:
    _drop_absent_columns(listing := chosen_listing())
    return PageData(listing, FM.get())


def _drop_absent_columns(listing: Listing) -> None:
    """The settings may still name the columns of other data."""
    settings = FM.get()
    if absent := _lacking(settings.named_columns, listing):
        task = settings.task.replace(filters=(), weight=None, time_column=None, session_column=None)
        FM.set(FmSettings(task=task, training=settings.training))
        st.toast(plain(f"There is no column '{absent[0]}' here: features and filters were reset."))


def _stop_at(problem: str, table_id: str) -> NoReturn:
    st.warning(plain(problem))
    title = "Choose a label" if table_id else "Predict purchases in the sidebar's log"
    st.button(title, type="primary", on_click=start_on, args=[table_id])
    raise Halt


def _lacking(names: list[str], listing: Listing) -> list[str]:
    rows = open_data(listing.id)
    own = [EVENT_TYPE, ITEM, *SESSION_HISTORY] if isinstance(rows, EventLog) else []
    if own and names and (task := FM.get().task).question != "event":
        with suppress(RecsysError):  # The page says why the question cannot be asked.
            own += labelled(rows, task)[0].names
    present = respelled([*own, *rows.column_names, *TIME_PARTS, AGE_BAND], names)
    return [name for name in names if name not in present]


def start_on(table_id: str, label: str | None = None) -> None:
    """Go to a table, or with "" to the sidebar's log. Only the training settings come along."""
    links.put(fm_table=table_id, fm_row=None)
    training = FM.get().training.replace(stopped_after=None)
    FM.set(FmSettings(task=Task(label=label), training=training))


def restore(data_id: str, settings: FmSettings) -> None:
    """Put a run's data and settings on the page."""
    is_table = data_id.startswith(TABLE)
    if not is_table:
        state.use_dataset(data_id)
    links.put(fm_table=data_id if is_table else None)
    FM.reset()  # So that a stopped run keeps its mark.
    FM.set(settings)


def current_model(data: PageData, live: Callable[[Job[FmModel]], None]) -> FmModel:
    """The model for the page's settings. While it trains, `live` is drawn and the page halts."""
    if data.is_large and not find_run(*data.key):
        why = "With over a million rows, training waits until you have set it up."
        ask("Train", _PURPOSE, data.key, why)
    job = watch(_PURPOSE, data.key, partial(trained_model, data.listing, data.settings))
    if not job.wait(PATIENCE / 2):
        follow_job(job, _PURPOSE, partial(live, job))
        raise Halt
    if isinstance(job.error, Stopped):
        # Kept here, not by the job, which is also cancelled whenever a control moves.
        record_model(data.listing, job.error.model)
        forget_job((_PURPOSE, data.key))
        FM.set(job.error.model.settings)
        st.rerun()
    return outcome(job, _PURPOSE, data.key)
