"""The page's data and settings, which live in the address, and the model that follows from them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
import streamlit as st

from recsys.events.log import EventLog
from recsys.fm.derived import AGE_BAND, TIME_PARTS
from recsys.fm.model import Model
from recsys.fm.settings import FmSettings
from recsys.fm.source import EVENT_TYPE, ITEM
from recsys.ui import links, state
from recsys.ui.text import Halt
from recsys.ui.work import PATIENCE, follow, outcome, watch
from recsys.workspace.datasets import Listing
from recsys.workspace.fm_runs import find_run, open_data, trained_model
from recsys.workspace.jobs import Job, find_job
from recsys.workspace.tables import TABLE, list_tables

FM = links.Slot("fm", FmSettings)

_PURPOSE = "fm"
_LARGE = 1_000_000  # Rows above which training waits to be asked for.


@dataclass(frozen=True)
class Subject:
    """What the page works on: the sidebar's log, or a stored table."""

    listing: Listing
    rows: EventLog | pa.Table
    settings: FmSettings

    @property
    def log(self) -> EventLog | None:
        return self.rows if isinstance(self.rows, EventLog) else None

    @property
    def is_large(self) -> bool:
        task = self.settings.task
        return len(self.rows) * task.sample * (1 + task.drawn_negatives) > _LARGE

    @property
    def lacks_negatives(self) -> bool:
        """Whether this is a log of one event type, with nothing to set against it."""
        is_one_type = self.log is not None and (self.log.type_counts > 0).sum() == 1
        return bool(is_one_type and not self.settings.task.drawn_negatives)

    @property
    def key(self) -> tuple[str, FmSettings]:
        return self.listing.id, self.settings


def subject() -> Subject:
    tables = {table.id: table for table in list_tables()}
    listing = tables.get(links.get("fm_table")) or state.dataset().listing
    rows, settings = open_data(listing.id), FM.get()
    if not _suits(settings, rows):
        FM.set(FmSettings(training=settings.training))
    return Subject(listing, rows, FM.get())


def _suits(settings: FmSettings, rows: EventLog | pa.Table) -> bool:
    """Whether the data has every column that the settings name. Other data's may be left over."""
    if isinstance(rows, EventLog) and settings.task.label is not None:
        return False
    own = [EVENT_TYPE, ITEM] if isinstance(rows, EventLog) else []
    return set(settings.named_columns) <= {*own, *rows.column_names, *TIME_PARTS, AGE_BAND}


def restore(data_id: str, settings: FmSettings) -> None:
    """Put a run's data and settings on the page."""
    is_table = data_id.startswith(TABLE)
    if not is_table:
        state.use_dataset(data_id)
    links.put(fm_table=data_id if is_table else None)
    FM.set(settings)


def current_model(subject: Subject, live: Callable[[Job[Model]], None]) -> Model:
    """The model for the page's settings. While it trains, `live` is drawn and the page halts."""
    if subject.is_large and not (find_job((_PURPOSE, subject.key)) or find_run(*subject.key)):
        place = st.empty()
        with place.container():
            st.info("With over a million rows, training waits until you have set it up.")
            if not st.button("Train", type="primary"):
                raise Halt
        place.empty()
    job = watch(_PURPOSE, subject.key, partial(trained_model, subject.listing, subject.settings))
    if not job.wait(PATIENCE / 2):
        follow(job, _PURPOSE, partial(live, job))
        raise Halt
    return outcome(job, _PURPOSE, subject.key)
