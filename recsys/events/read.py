"""Files become an `EventLog` and its receipt. The page, the command line and the API share this."""

import math
import warnings
from collections import Counter
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from recsys.errors import RecsysError
from recsys.events.cells import matches
from recsys.events.collect import Collector
from recsys.events.joins import SideTable, read_side_table, with_products, with_users
from recsys.events.log import USER, EventLog
from recsys.events.plan import Plan, make_plans
from recsys.events.receipt import Receipt, Tally, make_receipt
from recsys.events.sessions import as_baskets, split_at_pauses, without_long_sessions
from recsys.events.settings import DATE_ORDER_NAMES, Reading
from recsys.events.sources import Source, Sources
from recsys.events.types import ORDER
from recsys.progress import Progress, Step, silent
from recsys.settings import format_duration


@dataclass(frozen=True)
class Imported:
    log: EventLog
    receipt: Receipt


def read_log(
    sources: Sources,
    reading: Reading | None = None,
    *,
    products: Source | None = None,
    users: Source | None = None,
    progress: Progress = silent,
) -> EventLog:
    """The events in a path, a DataFrame or a list of them. `import_log` also says what was left."""
    imported = import_log(sources, reading, products=products, users=users, progress=progress)
    if rejected := imported.receipt.summary["rejected_by_reason"]:
        causes = "; ".join(f"{count:,}: {reason}" for reason, count in rejected.items())
        warnings.warn(f"Rows were rejected ({causes}). import_log lists them.", stacklevel=2)
    return imported.log


def import_log(
    sources: Sources,
    reading: Reading | None = None,
    *,
    products: Source | None = None,
    users: Source | None = None,
    progress: Progress = silent,
) -> Imported:
    """The events, joined with any product and user tables, and the account of every row."""
    reading = reading or Reading()
    plans, notes = make_plans(sources, reading, progress)
    tables = [
        read_side_table(source, role, getattr(plans[0].roles, role), reading.encoding)
        for role, source in {"item": products, "user": users}.items()
        if source is not None
    ]
    plans = [plan.with_filters(tables) for plan in plans]
    log, tally, files = _collect(plans, progress)
    log = _shape_sessions(log, plans[0], tally)
    for table in tables:
        log = _join(log, table, notes)
    pa.default_memory_pool().release_unused()
    units = dict.fromkeys(plan.style.unit or "text" for plan in plans if plan.roles.time)
    facts = {"files": files, "time_unit": ", ".join(units) or None}
    return Imported(log, make_receipt(log, tally, **facts, notes=_notes(plans, log) + notes))


def _collect(plans: list[Plan], progress: Progress) -> tuple[EventLog, Tally, list[dict[str, Any]]]:
    collector, files = Collector(), []
    for number, plan in enumerate(plans, 1):
        stage = f"Reading file {number} of {len(plans)}" if len(plans) > 1 else "Reading the log"
        rows = collector.read(plan, stage, progress)
        columns = {role: name for role, name in vars(plan.roles).items() if name}
        files.append({"name": plan.sheet.name, "rows": rows, "columns": columns})
    if not collector.tally.rows:
        raise RecsysError(f"{plans[0].sheet.name} is empty: it has a header and no rows.")
    progress(Step("Putting the events in order"))
    log = collector.log(bool(plans[0].roles.time), plans[0].reading.time_zone)
    progress(Step("Putting the events in order", 1))
    return log, collector.tally, files


def _shape_sessions(log: EventLog, plan: Plan, tally: Tally) -> EventLog:
    if _splits_users(plan):
        log = split_at_pauses(log, plan.reading.idle_gap)
    if longest := plan.reading.longest_session:
        n_events, log = len(log), without_long_sessions(log, longest)
        tally.ignored += Counter({f"a session of over {longest:,} events": n_events - len(log)})
    is_baskets = not log.has_time and log.type_counts[ORDER] == len(log)
    return as_baskets(log) if is_baskets else log


def _splits_users(plan: Plan) -> bool:
    return not plan.roles.session and bool(plan.roles.time) and plan.reading.idle_gap < math.inf


def _join(log: EventLog, table: SideTable, notes: list[str]) -> EventLog:
    if table.role == "item":
        notes += table.notes(log.item_ids)
        return with_products(log, table)
    if USER not in log.event_columns:
        notes.append("No event has a known user, so the user table was not used.")
        return log
    notes += table.notes(log.column(USER).dictionary)
    return with_users(log, table)


def _notes(plans: list[Plan], log: EventLog) -> list[str]:
    """What the reader decided or passed over, beyond the counts."""
    first, notes = plans[0], []
    if _splits_users(first):
        gap = format_duration(first.reading.idle_gap)
        notes.append(f"There is no session column, so a user's pause of over {gap} starts one.")
    elif not first.roles.session:
        notes.append("There is no session column, so each user is one session.")
    if not log.has_time:
        notes.append("There is no time column, so events are in the order of their rows.")
    if first.style.date_order:
        notes.append(f"Dates were read as {DATE_ORDER_NAMES[first.style.date_order]}.")
    for role, ids in {"Session": log.session_ids, "Item": log.item_ids}.items():
        if matches(ids[:100], r"^\d+\.0$").all():
            notes.append(
                f"{role} ids such as {ids[0]} were saved as decimals. They stay as spelled, and so "
                "differ from the same ids without '.0' in other files."
            )
    for plan in plans:
        name, kind = plan.sheet.name, "an order" if plan.roles.order else "a click"
        if not plan.roles.type:
            rows = "each row with an order number" if plan.roles.order else "each row"
            notes.append(f"{name} has no event type column, so {rows} is {kind}.")
        if plan.sheet.title_lines:
            notes.append(f"Title rows above the table in {name}: {plan.sheet.title_lines}.")
        if not plan.sheet.sample.cells.num_rows:
            notes.append(f"{name} has no rows.")
    return notes
