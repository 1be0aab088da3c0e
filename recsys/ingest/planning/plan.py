"""Everything that is settled before the pass over the rows, so that a mistake shows at once."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import pyarrow as pa

from recsys.core.errors import RecsysError
from recsys.core.progress import Progress, Step, silent
from recsys.core.threads import attended
from recsys.ingest.formats.raw_table import INDEX_COLUMNS, RawTable
from recsys.ingest.inputs import TableLike, TablesLike
from recsys.ingest.planning.conventions import Conventions, conventions_of
from recsys.ingest.planning.filters import RowFilter, filtered, locate
from recsys.ingest.planning.joins import SideTable, read_side_table
from recsys.ingest.planning.mapping import Roles, find_column
from recsys.ingest.planning.parts import Kind, LogParts, Mapped, find_parts
from recsys.ingest.planning.time_style import (
    find_date_order,
    mixes_styles,
    needs_date_order,
    settle_date_column,
    time_cells,
    time_style,
)
from recsys.ingest.questions import WhichColumn
from recsys.ingest.receipt import RowCounts
from recsys.ingest.settings import Reading
from recsys.ingest.times import TimeStyle

_OPENING = Step("Opening the files")
_ALSO_COLUMNS = ("order", "quantity", "price", "status", "sequence", "scope")


@dataclass(frozen=True)
class Plan:
    """How to read one table."""

    table: RawTable
    reading: Reading
    roles: Roles
    style: TimeStyle
    conventions: Conventions
    filters: Sequence[RowFilter] = ()

    @property
    def splits_users(self) -> bool:
        """Whether sessions come from the pauses between a user's events."""
        return not self.roles.session and bool(self.roles.time) and self.reading.idle_gap < math.inf

    @property
    def extra_columns(self) -> list[str]:
        used = {name for role, name in self.roles if role not in _ALSO_COLUMNS}
        return [name for name in self.table.columns if name not in (*used, *INDEX_COLUMNS)]


def each_file(plans: Sequence[Plan]) -> list[tuple[str, Plan]]:
    """The name and the plan of each file, in the order of their counts."""
    return [(name, plan) for plan in plans for name in plan.table.names]


def accounts(plans: Sequence[Plan], file_counts: Sequence[RowCounts]) -> list[dict[str, object]]:
    """A receipt's files."""
    return [
        {"name": name, "rows": counts.rows, "columns": plan.roles.columns}
        for (name, plan), counts in zip(each_file(plans), file_counts, strict=True)
    ]


@dataclass(frozen=True)
class Plans:
    """How to read a whole import, on one machine or on many."""

    log: list[Plan]
    test: list[Plan]
    side_tables: list[SideTable]
    notes: list[str]  # On the tables that are no part of the log.


def make_plans(
    sources: TablesLike,
    reading: Reading,
    test: TablesLike = (),
    products: TableLike | None = None,
    users: TableLike | None = None,
    progress: Progress = silent,
) -> Plans:
    """The log and its test file are planned together, so that they are read alike."""
    parts = attended(lambda _: find_parts(sources, test, reading), _OPENING, progress)
    parts.log, parts.test = _timed_alike(parts.log), _timed_alike(parts.test)
    every = [m._replace(roles=settle_date_column(m.table, m.roles)) for m in parts.log + parts.test]
    _check_alike(every[: len(parts.log)], reading)
    _check_alike(every[len(parts.log) :], reading.for_test_file())
    order = reading.date_order or find_date_order(_open_date_cells(every, progress))
    conventions = cache(lambda proposal: conventions_of(proposal, reading))
    plans = []
    for table, roles, proposal in every:
        progress(_OPENING)
        cells = time_cells(table.sample.cells, roles) if roles.time else pa.nulls(0)
        style = time_style(cells, reading, order)
        plans.append(Plan(table, reading, roles, style, conventions(proposal)))
    side_tables = attended(
        lambda _: _side_tables(parts, plans[0], products, users), _OPENING, progress
    )
    _check_price(plans[0], side_tables)
    of_log = [_with_filters(plan, side_tables) for plan in plans[: len(parts.log)]]
    return Plans(
        of_log,
        [replace(plan, reading=reading.for_test_file()) for plan in plans[len(parts.log) :]],
        [filtered(table, of_log[0].filters, of_log[0].roles.item) for table in side_tables],
        parts.notes.sentences() + parts.log[0].proposal.notes,
    )


def _timed_alike(mapped: list[Mapped]) -> list[Mapped]:
    """Files that were joined come apart again if they write their times in different ways."""
    return [
        each._replace(table=table)
        for each in mapped
        for table in (each.table.apart() if mixes_styles(each.table, each.roles) else [each.table])
    ]


def _side_tables(
    parts: LogParts, plan: Plan, products: TableLike | None, users: TableLike | None
) -> list[SideTable]:
    """The tables that were given, or else those that came with the log."""
    side_tables = []
    given: list[tuple[str, Kind, TableLike | None]]
    given = [("item", "products", products), ("user", "users", users)]
    for role, kind, source in given:
        found, key = parts.side_tables.get(kind, []), getattr(plan.roles, role)
        is_used = source is None and bool(found and key)
        said = f"is the table of {kind}" if is_used else "was passed over: it is not an event log"
        parts.notes.add([name for table in found for name in table.names], said)
        if is_used or source is not None:
            side_tables.append(
                read_side_table(found if source is None else source, role, key, plan.reading)
            )
    return side_tables


def _check_price(plan: Plan, side_tables: Sequence[SideTable]) -> None:
    listed = [name for table in side_tables if table.role == "item" for name in table.columns]
    chosen = plan.reading.columns.price
    if chosen and not plan.roles.price and not find_column(listed, chosen):
        raise WhichColumn(
            f"Neither {plan.table.name} nor a product table has a column '{chosen}' for the "
            "price. Name another, or none (--column price=)."
        )


def _with_filters(plan: Plan, side_tables: Sequence[SideTable]) -> Plan:
    usable = [side_table for side_table in side_tables if getattr(plan.roles, side_table.role)]
    return replace(
        plan, filters=[locate(rule, plan.table, usable) for rule in plan.reading.filters]
    )


def _check_alike(mapped: list[Mapped], reading: Reading) -> None:
    for role in ("session", "time"):
        kinds = {bool(getattr(roles, role)): table.name for table, roles, _ in mapped}
        if len(kinds) > 1:
            raise RecsysError(
                f"{kinds[True]} has a {role} column and {kinds[False]} has none, so they cannot "
                f"be one log. Name it alike in both, or use none (--column {role}=)."
            )
    if (reading.since or reading.until) and not mapped[0].roles.time:
        raise RecsysError("The log has no time column, so it cannot be cut to a range of days.")


def _open_date_cells(mapped: list[Mapped], progress: Progress) -> Iterator[pa.Array]:
    """Every time cell of the tables whose dates may be day or month first."""
    for table, roles, _ in mapped:
        if needs_date_order(table, roles):
            for rows in table.batches():
                progress(Step("Checking the order of day and month", rows.done))
                yield time_cells(rows.cells, roles)
