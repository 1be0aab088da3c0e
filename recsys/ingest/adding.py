"""Add a later export to a log that was read before, as if both had been read together."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa

from recsys.core.errors import RecsysError
from recsys.core.progress import Progress, Step
from recsys.data.assemble import concat, with_items
from recsys.data.catalogue import Catalogue, first_known, merged_users
from recsys.data.cells import as_ids
from recsys.data.log import EventLog
from recsys.ingest.formats.nested.open_ended import with_late_columns
from recsys.ingest.inputs import TableLike, TablesLike
from recsys.ingest.planning.joins import read_side_table
from recsys.ingest.planning.mapping import Roles, find_column
from recsys.ingest.planning.plan import Plan, accounts, make_plans
from recsys.ingest.read import Imported, collect_rows, finish_import, shape_sessions
from recsys.ingest.receipt import RowCounts, make_receipt, mapping_of
from recsys.ingest.rows.checks import check_rows, refuse_reused_numbers
from recsys.ingest.rows.prices import listed_prices
from recsys.ingest.rows.repeats import REPEATED, repeated, returns_once, without
from recsys.ingest.rows.returns import with_returns, without_returns
from recsys.ingest.settings import Reading

_IS_NEW = ""  # The extra column that marks the export's events. No column of a table is so named.
_FOUND_OUT = ("time_unit", "date_order", "sessions_per_user")


@dataclass(frozen=True)
class Extended:
    """A log with one more export."""

    whole: Imported
    rows: RowCounts  # Of the export alone.
    is_changed: bool


@with_late_columns
def extend_log(
    earlier: Imported,
    sources: TablesLike,
    reading: Reading,
    products: TableLike | None,
    users: TableLike | None,
    progress: Progress,
) -> Extended:
    """`reading` is the earlier log's, and what the reader then found out is added to it."""
    summary = earlier.receipt.summary
    mapping = mapping_of(reading, summary)
    if mapping.sessions_per_user is None and "sessions_per_user" in summary:
        mapping = mapping.replace(sessions_per_user=False)  # Or its ids might be spelled anew.
    plans = make_plans(sources, mapping, (), products, users, progress)
    first, old_roles = plans.log[0], [Roles(**file["columns"]) for file in summary["files"]]
    _check_alike(earlier.log, old_roles[0], first)

    plans = replace(plans, log=_knowing_names(plans.log, earlier.log))
    collector, file_counts = collect_rows(plans.log, progress)
    # A filter's value need not occur every week.
    file_counts[0].filter_values |= {(f, value) for f in mapping.filters for value in f.values}
    # Returns are matched again, since the export may hold the purchase that one was meant for.
    old = without_returns(earlier.log, returns_once([earlier.counts]), old_roles)
    logs, notes, roles = [_respelled(old)], plans.notes, [plan.roles for plan in plans.log]
    if len(collector):
        added = finish_import(plans.log, collector, file_counts, plans.side_tables, [], progress)
        logs.append(without_returns(added.log, added.counts.returns[0], roles))
        rows, notes = added.counts, added.receipt.summary["notes"] + notes
    else:
        rows = check_rows(plans.log, file_counts, may_only_undo=True)

    progress(Step("Adding the events"))
    both = [earlier.counts, rows]
    log, n_repeats, n_void = _joined(logs, first, both)
    rows.ignored += Counter({REPEATED: n_repeats})
    total = RowCounts(ignored=Counter({REPEATED: n_void}))
    for each in both:
        total.add(each)
    total.returns, total.void = [returns_once(both)], list(dict.fromkeys(total.void))
    log = shape_sessions(log, first, total)
    log = _described(log, logs, {table.role for table in plans.side_tables})
    log = with_returns(log, total.returns[0], old_roles + roles)

    files = accounts(plans.log, file_counts)
    facts = {name: summary[name] for name in _FOUND_OUT if name in summary}
    facts["date_order"] = summary.get("date_order") or first.style.date_order
    n_new = sum(map(len, logs[1:])) - n_repeats
    notes = [f"The latest export added {n_new:,} events, and repeated {n_repeats:,}.", *notes]
    receipt = make_receipt(log, total, files=summary["files"] + files, notes=notes, **facts)
    is_changed = (
        n_new > 0
        or len(total.returns[0]) > sum(map(len, earlier.counts.returns))
        or len(total.void) > len(set(earlier.counts.void))
        or _texts(log) != _texts(logs[0])
    )
    return Extended(Imported(log, receipt, counts=total), rows, is_changed)


def describe_again(
    earlier: Imported, reading: Reading, products: TableLike | None, users: TableLike | None
) -> Extended:
    """The same events, with a newer table of products or users."""
    old, summary = earlier.log, earlier.receipt.summary
    log, notes, roles = old, list[str](), Roles(**summary["files"][0]["columns"])
    for role, source in (("item", products), ("user", users)):
        if source is None:
            continue
        table = read_side_table(source, role, getattr(roles, role), reading)
        if any(find_column(list(table.columns), each.column) for each in reading.filters):
            raise RecsysError(f"A filter may use the {table.title}, so give it with an export.")
        if role == "item":
            notes += table.notes(old.item_ids.filter(old.item_counts > 0))
            log = with_items(log, table.describe(log.catalogue, old.event_columns))
            prices = listed_prices(log.catalogue, reading)
            items = Catalogue.described(log.item_ids, [log.catalogue, old.catalogue])
            if items.prices is not None:  # A price that was paid comes before the table's.
                paid = np.where((log.item_counts > 0) & bool(roles.price), items.prices, np.nan)
                prices = [paid, *prices, items.prices]
            log = with_items(log, replace(items, prices=first_known(prices)))
        elif old.users:
            notes += table.notes(old.users.ids)
            newer = table.describe(old.users, old.event_columns)
            log = replace(log, users=Catalogue.described(old.users.ids, [newer, old.users]))
    facts = {name: summary[name] for name in _FOUND_OUT if name in summary}
    receipt = make_receipt(log, earlier.counts, files=summary["files"], notes=notes, **facts)
    whole = Imported(log, receipt, counts=earlier.counts)
    return Extended(whole, RowCounts(), _texts(log) != _texts(old))


def _knowing_names(plans: list[Plan], log: EventLog) -> list[Plan]:
    """A line without an id may take it from the earlier log: of namesakes, the most frequent's."""
    if log.item_names is None:
        return plans
    order = np.argsort(log.item_counts, stable=True)
    names, ids = (each.take(order).to_pylist() for each in (log.item_names, as_ids(log.item_ids)))
    known = {name: id_ for name, id_ in zip(names, ids, strict=True) if name and name != id_}
    return [
        replace(plan, conventions=replace(own, item_of_name={**known, **own.item_of_name}))
        for plan in plans
        for own in [plan.conventions]
    ]


def _check_alike(log: EventLog, roles: Roles, plan: Plan) -> None:
    if not log.has_time:
        raise RecsysError(
            "The dataset has no times, so its overlap with an export cannot be told. "
            "Import all the files together."
        )
    for role in ("session", "time"):
        if bool(getattr(roles, role)) != bool(getattr(plan.roles, role)):
            has = "has a" if getattr(plan.roles, role) else "has no"
            raise RecsysError(
                f"{plan.table.name} {has} {role} column, unlike the dataset's files. "
                f"Name it (--column {role}=NAME), or use none (--column {role}=)."
            )


def _respelled(log: EventLog) -> EventLog:
    """Stored format 1 may spell 17850 as 17850.0."""
    users = log.users and replace(log.users, ids=as_ids(log.users.ids))
    ids = {name: as_ids(getattr(log, name)) for name in ("session_ids", "item_ids")}
    return replace(log, users=users, **ids)


def _joined(
    logs: Sequence[EventLog], plan: Plan, counts: list[RowCounts]
) -> tuple[EventLog, int, int]:
    """All the events, each once; and how many of the later and of the earlier log's were not kept.

    Where sessions come from pauses, each user is one, since a session may span both logs.
    """
    names = list(logs[0].event_columns)
    renamed = [{find_column(names, n) or n: c for n, c in g.event_columns.items()} for g in logs]
    names = list(dict.fromkeys(chain(*renamed)))
    parts = []
    for number, (log, columns) in enumerate(zip(logs, renamed, strict=True)):
        blank = dict.fromkeys(names, partial(pa.nulls, len(log), pa.string()))
        marks = {_IS_NEW: partial(pa.repeat, str(number), len(log))}
        part = replace(log, event_columns=blank | columns | marks)
        parts.append(part.by_user() if plan.splits_users else part)
    log = concat(parts, [*names, _IS_NEW])
    file = np.asarray(log.column(_IS_NEW).cast(pa.int32()))
    repeats = repeated(log, file.take, counts)
    log = replace(log, event_columns={name: partial(log.column, name) for name in names})
    if len(repeats) == len(log):
        raise RecsysError("The export calls off every order, so no event would be left.")
    refuse_reused_numbers(log := without(log, repeats), plan)
    return log, (n_later := int(file[repeats].sum())), len(repeats) - n_later


def _described(log: EventLog, logs: Sequence[EventLog], tables: set[str]) -> EventLog:
    """A new product table has the last word. Without one, names stay, and later prices win."""
    latest_first = sorted(logs, key=lambda each: each.time_range[1])[::-1]
    known = logs[::-1] if "item" in tables else logs
    items = Catalogue.described(log.item_ids, [each.catalogue for each in known])
    prices = Catalogue.described(log.item_ids, [each.catalogue for each in latest_first]).prices
    newest = merged_users(each.users for each in logs[::-1])
    users = log.users and newest and Catalogue.described(log.users.ids, [newest])
    return replace(with_items(log, replace(items, prices=prices)), users=users)


def _texts(log: EventLog) -> list[dict[str, pa.Array]]:
    catalogues = [each for each in (log.catalogue, log.users) if each]
    return [{n: t.cast(pa.string()) for n, t in each.to_texts().items()} for each in catalogues]
