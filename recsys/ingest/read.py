"""Files become an `EventLog` and its receipt. The page, the command line and the API share this."""

import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.progress import Progress, Step, silent
from recsys.core.threads import attended
from recsys.data.assemble import with_items
from recsys.data.ids import in_id_order
from recsys.data.log import EventLog
from recsys.data.types import ORDER
from recsys.ingest.formats.nested.open_ended import with_late_columns
from recsys.ingest.inputs import TableLike, TablesLike
from recsys.ingest.planning.joins import SideTable
from recsys.ingest.planning.mapping import find_column
from recsys.ingest.planning.plan import Plan, accounts, each_file, make_plans
from recsys.ingest.preview import preview
from recsys.ingest.receipt import Receipt, RowCounts, make_receipt, mapping_of
from recsys.ingest.rows.checks import check_rows, idle_settings, refuse_reused_numbers
from recsys.ingest.rows.collect import Collector
from recsys.ingest.rows.notes import reading_notes
from recsys.ingest.rows.prices import with_prices
from recsys.ingest.rows.repeats import REPEATED, repeated, without
from recsys.ingest.rows.returns import with_matched_returns, with_returns
from recsys.ingest.rows.sessions import (
    NO_SESSION,
    as_baskets,
    in_sequence,
    place_strays,
    split_at_pauses,
    without_long_sessions,
)
from recsys.ingest.settings import Columns, Reading

type LogLike = EventLog | TablesLike
"""An event log, or what `read_log` reads without options."""


@dataclass(frozen=True)
class Imported:
    log: EventLog
    receipt: Receipt
    idle: Mapping[str, str] = field(default_factory=dict)  # Why some settings could not act.
    counts: RowCounts = field(default_factory=RowCounts)  # With the returns, each once.


def read_log(
    sources: TablesLike,
    reading: Reading | None = None,
    *,
    products: TableLike | None = None,
    users: TableLike | None = None,
    progress: Progress = silent,
) -> EventLog:
    """The events in some files or frames. It warns of rejected rows, which `import_log` lists.

    Args:
        sources: The path of a file, folder or zip, a DataFrame, or a list of them.
        reading: The columns' roles, filters and other choices. By default they are detected.
        products: A table with a row for each item, whose names and columns join the log.
        users: A table with a row for each user, whose columns join the log.
        progress: Is called with each step, and may raise to stop.
    """
    imported = import_log(sources, reading, products=products, users=users, progress=progress)
    if rejected := imported.receipt.summary["rejected_by_reason"]:
        causes = "; ".join(f"{count:,}: {reason}" for reason, count in rejected.items())
        warnings.warn(f"Rows were rejected ({causes}). import_log lists them.", stacklevel=2)
    return imported.log


def as_log(log: LogLike) -> EventLog:
    return log if isinstance(log, EventLog) else read_log(log)


@with_late_columns
def import_log(
    sources: TablesLike,
    reading: Reading | None = None,
    *,
    products: TableLike | None = None,
    users: TableLike | None = None,
    progress: Progress = silent,
) -> Imported:
    """The events as `log`, and as `receipt` the account of every row.

    Args:
        sources: The path of a file, folder or zip, a DataFrame, or a list of them.
        reading: The columns' roles, filters and other choices. By default they are detected.
        products: A table with a row for each item, whose names and columns join the log.
        users: A table with a row for each user, whose columns join the log.
        progress: Is called with each step, and may raise to stop.
    """
    plans = make_plans(
        sources, Reading.model_validate(reading or {}), (), products, users, progress
    )
    return _import(plans.log, plans.side_tables, plans.notes, progress)


@with_late_columns
def import_with_test(
    sources: TablesLike,
    test: TablesLike,
    reading: Reading,
    products: TableLike | None = None,
    users: TableLike | None = None,
    progress: Progress = silent,
) -> tuple[Imported, Imported | None]:
    """A log, and its test file: the one that is given, or else one in its zip or folder."""
    plans = make_plans(sources, reading, test, products, users, progress)
    of_items = [table for table in plans.side_tables if table.role == "item"]
    sessions = _import(plans.test, of_items, [], progress) if plans.test else None
    return _import(plans.log, plans.side_tables, plans.notes, progress), sessions


def import_test(
    test: TablesLike, mapping: Reading, proposed: Columns, progress: Progress
) -> Imported:
    """A test file for a log that was read before. It may lack columns that were only `proposed`."""
    reading = mapping.for_test_file()
    present = preview(test, reading).columns
    same = {role: name for role, name in proposed if name and find_column(present, name)}
    columns = Columns(**same | reading.columns.model_dump(exclude_none=True))
    return import_log(test, reading.replace(columns=columns), progress=progress)


def _import(
    plans: list[Plan], tables: list[SideTable], notes: list[str], progress: Progress
) -> Imported:
    def read(progress: Progress) -> Imported:
        return finish_import(plans, *collect_rows(plans, progress), tables, notes, progress)

    return attended(read, Step("Reading the log"), progress)


def collect_rows(plans: list[Plan], progress: Progress) -> tuple[Collector, list[RowCounts]]:
    collector, file_counts, n_files = Collector(), list[RowCounts](), len(each_file(plans))
    for plan in plans:
        number = f"file {len(file_counts) + 1:,} of {n_files:,}" if n_files > 1 else "the log"
        file_counts += collector.read(plan, f"Reading {number}", progress)
    return collector, file_counts


def finish_import(
    plans: list[Plan],
    collector: Collector,
    file_counts: list[RowCounts],
    tables: list[SideTable],
    notes: list[str],
    progress: Progress,
) -> Imported:
    """This empties the collector."""
    counts, first = check_rows(plans, file_counts), plans[0]
    progress(Step("Putting the events in order"))
    log, bereft = collector.log(first)[0], collector.bereft()
    collector.clear()
    progress(Step("Putting the events in order", 0.5))
    has_strays = pc.index(log.session_ids, NO_SESSION).as_py() >= 0
    log = _count_once(place_strays(log, first.reading.idle_gap), file_counts, counts)
    refuse_reused_numbers(log, first)
    if not first.splits_users:
        bereft = bereft.filter(pc.not_equal(bereft, NO_SESSION))
        bereft = in_id_order(bereft.filter(pc.invert(pc.is_in(bereft, log.session_ids))))[0]
    log = shape_sessions(log, first, counts)
    log = log if first.reading.keep_returns else with_matched_returns(log)
    log = with_returns(log, counts.returns[0], [plan.roles for plan in plans])
    notes = reading_notes(plans, file_counts, log, has_strays) + notes
    progress(Step("Putting the events in order", 0.8))
    for table in tables:
        log = _join(log, table, notes)
    log = with_prices(log, first)
    progress(Step("Putting the events in order", 1))
    pa.default_memory_pool().release_unused()

    timed = (plan for plan in plans if plan.roles.time and len(plan.table.sample.lines))
    units = dict.fromkeys(plan.style.unit or "text" for plan in timed)
    receipt = make_receipt(
        log,
        counts,
        files=accounts(plans, file_counts),
        time_unit=", ".join(units) or None,
        date_order=first.style.date_order,
        sessions_per_user=first.conventions.has_sessions_per_user or None,
        notes=notes,
    )
    counted = {"item_counts": log.item_counts, "type_counts": log.type_counts}
    log = replace(
        log,
        empty_sessions=None if first.splits_users or not len(bereft) else bereft,
        n_rows=counts.rows,
        mapping=mapping_of(first.reading, receipt.summary).to_toml(),
    )
    vars(log).update(counted)  # They take a pass over the events.
    return Imported(log, receipt, idle_settings(plans, counts, has_strays), counts)


def _count_once(log: EventLog, file_counts: list[RowCounts], counts: RowCounts) -> EventLog:
    if len(file_counts) < 2 or not (rows := log.rows):
        return log
    ends = np.cumsum([each.rows for each in file_counts])
    repeats = repeated(
        log, lambda events: np.searchsorted(ends, rows()[events], "right"), file_counts
    )
    counts.ignored += Counter({REPEATED: len(repeats)})
    return without(log, repeats)


def shape_sessions(log: EventLog, plan: Plan, counts: RowCounts) -> EventLog:
    if plan.splits_users:
        log = split_at_pauses(log, plan.reading.idle_gap)
    if longest := plan.reading.longest_session:
        n_events, log = len(log), without_long_sessions(log, longest)
        counts.ignored += Counter({f"a session of over {longest:,} events": n_events - len(log)})
    sequence = [find_column(log.column_names, name) or name for name in plan.conventions.sequence]
    if not log.has_time and (sequence or log.type_counts[ORDER] == len(log)):
        log = as_baskets(log)
    return in_sequence(log, sequence) if sequence else log


def _join(log: EventLog, table: SideTable, notes: list[str]) -> EventLog:
    if table.role == "item":
        notes += table.notes(log.item_ids)
        return with_items(log, table.describe(log.catalogue, log.column_names))
    if log.users is None:
        notes.append("No event has a known user, so the user table was not used.")
        return log
    notes += table.notes(log.users.ids)
    return replace(log, users=table.describe(log.users, log.column_names))
