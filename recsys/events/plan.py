"""Everything that is settled before the pass over the rows, so that a mistake shows at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from recsys.errors import RecsysError
from recsys.events.aliases import plain
from recsys.events.formats.sheet import INDEX_COLUMNS, Sheet
from recsys.events.joins import SideTable
from recsys.events.mapping import Roles, column_list, find_column, find_roles
from recsys.events.questions import WhichColumn
from recsys.events.settings import Filter, Reading
from recsys.events.sources import Sources, listed, open_sheets
from recsys.events.time_style import (
    find_date_order,
    needs_date_order,
    settle_date_column,
    time_cells,
    time_style,
)
from recsys.events.times import TimeStyle
from recsys.progress import Progress, Step


@dataclass(frozen=True)
class RowFilter:
    rule: Filter
    column: str
    table: SideTable | None  # Where the column is, if not in the log.


@dataclass(frozen=True)
class Plan:
    """How to read one sheet."""

    sheet: Sheet
    reading: Reading
    roles: Roles
    style: TimeStyle
    filters: Sequence[RowFilter] = ()

    @property
    def has_sessions_per_user(self) -> bool:
        if not self.roles.session or not self.roles.user:
            return False
        if self.reading.sessions_per_user is None:
            return plain(self.roles.session) == plain("ga_session_id")
        return self.reading.sessions_per_user

    @property
    def extra_columns(self) -> list[str]:
        used = {
            name for role, name in vars(self.roles).items() if role not in ("order", "quantity")
        }
        return [name for name in self.sheet.columns if name not in (*used, *INDEX_COLUMNS)]

    def with_filters(self, tables: Sequence[SideTable]) -> Plan:
        return replace(self, filters=[self._locate(rule, tables) for rule in self.reading.filters])

    def _locate(self, rule: Filter, tables: Sequence[SideTable]) -> RowFilter:
        usable = [table for table in tables if getattr(self.roles, table.role)]
        places = [(self.sheet.columns, None), *((list(table.columns), table) for table in usable)]
        for columns, table in places:
            if column := find_column(columns, rule.column):
                return RowFilter(rule, column, table)
        every = [name for columns, _ in places for name in columns]
        raise RecsysError(f"There is no column '{rule.column}' to filter by. {column_list(every)}")


def make_plans(
    sources: Sources, reading: Reading, progress: Progress
) -> tuple[list[Plan], list[str]]:
    """A plan for each sheet of events, and a note on each sheet that is passed over."""
    mapped: list[tuple[Sheet, Roles]] = []
    notes = []
    for source in listed(sources):
        progress(Step("Opening the files"))
        logs, others = _event_sheets(open_sheets(source, reading), reading)
        mapped += logs
        notes += [f"{sheet.name} was passed over: it is not an event log." for sheet in others]
    if not mapped:
        raise RecsysError("There is no file to read. Give at least one.")
    _check_alike(mapped, reading)
    order = reading.date_order or find_date_order(_open_date_cells(mapped, progress))
    plans = []
    for sheet, roles in mapped:
        cells = time_cells(sheet.sample.cells, roles) if roles.time else pa.nulls(0)
        plans.append(Plan(sheet, reading, roles, time_style(cells, reading, order)))
    return plans, notes


def _event_sheets(
    sheets: list[Sheet], reading: Reading
) -> tuple[list[tuple[Sheet, Roles]], list[Sheet]]:
    """A zip or workbook may hold other tables beside the log, but it must hold the log."""
    logs, others, questions = [], [], []
    for sheet in sheets:
        try:
            logs.append((sheet, find_roles(sheet, reading)))
        except WhichColumn as question:
            others.append(sheet)
            questions.append(question)
    if not logs:
        raise questions[0]
    return [(sheet, settle_date_column(sheet, roles)) for sheet, roles in logs], others


def _check_alike(mapped: list[tuple[Sheet, Roles]], reading: Reading) -> None:
    for role in ("session", "time"):
        kinds = {bool(getattr(roles, role)): sheet.name for sheet, roles in mapped}
        if len(kinds) > 1:
            raise RecsysError(
                f"{kinds[True]} has a {role} column and {kinds[False]} has none, so they cannot "
                f"be one log. Name it alike in both, or use none (--column {role}=)."
            )
    if (reading.since or reading.until) and not mapped[0][1].time:
        raise RecsysError("The log has no time column, so it cannot be cut to a range of days.")


def _open_date_cells(mapped: list[tuple[Sheet, Roles]], progress: Progress) -> Iterator[pa.Array]:
    """Every time cell of the sheets whose dates may be day or month first."""
    for sheet, roles in mapped:
        if needs_date_order(sheet, roles):
            for rows in sheet.batches():
                progress(Step("Checking the order of day and month", rows.done))
                yield time_cells(rows.cells, roles)
