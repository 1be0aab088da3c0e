"""Read a log on the workers, by the plan that one machine would follow."""

import operator
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.cluster.client import Cluster, Future
from recsys.core.arrays import Ints
from recsys.core.errors import RecsysError
from recsys.core.progress import silent
from recsys.data.assemble import assemble, concat, user_codes, with_items
from recsys.data.catalogue import Catalogue, merged_users
from recsys.data.ids import codes_in, united
from recsys.data.log import EventLog
from recsys.data.stats import LogStats, stats_of
from recsys.ingest.planning.joins import SideTable
from recsys.ingest.planning.mapping import find_column
from recsys.ingest.planning.plan import Plan
from recsys.ingest.receipt import RowCounts
from recsys.ingest.rows.checks import check_rows, idle_settings, refuse_reused_numbers
from recsys.ingest.rows.collect import Collector, item_names
from recsys.ingest.rows.repeats import REPEATED, repeated, without
from recsys.ingest.rows.sessions import NO_SESSION, in_sequence

_PART_EVENTS = 4_000_000
_FILE = ""  # The extra column that numbers each event's file. No column of a table is so named.

type _Catalogues = tuple[Catalogue, Catalogue | None]  # A whole log's items and users.


@dataclass(frozen=True)
class SpreadLog:
    """A log in parts on the workers, in the order of its session ids."""

    parts: list[Future]
    catalogue: Catalogue
    users: Catalogue | None
    stats: LogStats
    bereft: pa.Array  # The ids of the sessions that lost a row, and so may have none left.
    counts: RowCounts = field(default_factory=RowCounts)
    idle: Mapping[str, str] = field(default_factory=dict)  # Why some settings could not act.


class _Piece(NamedTuple):
    """What some rows of one file gave."""

    counts: RowCounts
    bereft: pa.Array
    log: EventLog | None = None
    names: pa.Table | None = None  # The `count` of each item id (`owner`) and name (`value`).


def read(cluster: Cluster, plans: list[Plan], tables: Sequence[SideTable] = ()) -> SpreadLog:
    files, pieces = [], []
    for file, plan in enumerate(plans):
        for part in _parts(plan):
            files.append(file)
            pieces.append(cluster.task(_read, cluster.share(part), file))
    accounts = [cluster.task(lambda p: (p.counts, p.bereft, p.log is not None), p) for p in pieces]
    found, bereft, has_events = zip(*cluster.wait("Reading", accounts), strict=True)
    file_counts = [RowCounts() for _ in plans]
    for file, counts in zip(files, found, strict=True):
        file_counts[file].add(counts)
    total = check_rows(plans, file_counts)

    pieces = [piece for piece, has_any in zip(pieces, has_events, strict=True) if has_any]
    logs = [cluster.task(operator.attrgetter("log"), piece) for piece in pieces]
    ids = cluster.reduce(_unite, [cluster.task(lambda log: log.item_ids, log) for log in logs])
    names = cluster.reduce(_sum_names, [cluster.task(lambda p: p.names, p) for p in pieces])
    user_ids = cluster.reduce(_unite, [cluster.task(_user_ids, log) for log in logs])
    taken = [name for plan in plans for name in plan.extra_columns]
    both = cluster.task(_catalogues, ids, names, user_ids, cluster.share(tables), taken)
    spread = _regroup(cluster, logs, both, plans[0].conventions.sequence, file_counts)
    repeats = total.rows - (total.ignored + total.rejected).total() - int(spread.stats.events.sum())
    total.ignored += Counter({REPEATED: repeats})
    idle = idle_settings(plans, total, has_strays=False)
    return replace(spread, bereft=pa.concat_arrays(bereft).unique(), counts=total, idle=idle)


def joined(cluster: Cluster, log: SpreadLog, test: SpreadLog) -> SpreadLog:
    """One log of the events of both."""
    ids = _unite(log.catalogue.ids, test.catalogue.ids)
    items = Catalogue.described(ids, [log.catalogue, test.catalogue])
    users = merged_users([log.users, test.users])
    return _regroup(cluster, log.parts + test.parts, cluster.share((items, users)))


def _parts(plan: Plan) -> list[Plan]:
    """A plan for each row group. The lines of an order may span them, so those stay together."""
    if not (groups := plan.table.parts()) and plan.table.sample.cells.num_rows:
        raise RecsysError(f"{plan.table.name} is not a Parquet file, which a cluster needs.")
    if not plan.roles.session or not plan.roles.time or plan.reading.longest_session:
        raise RecsysError("A cluster needs a session and a time column, and caps no sessions.")
    tables = [replace(plan.table)] if plan.roles.has_order_lines else groups
    return [replace(plan, table=table) for table in tables]


def _read(plan: Plan, file: int) -> _Piece:
    collector = Collector()
    try:
        [counts] = collector.read(plan, "", silent, is_part=True)
    except RecsysError as error:
        raise RecsysError(str(error)) from None  # A question's own fields would not travel.
    if not len(collector):
        return _Piece(counts, collector.bereft())
    log, names = collector.log(plan)
    refuse_reused_numbers(log, plan)
    if pc.index(log.session_ids, NO_SESSION).as_py() >= 0:
        raise RecsysError(
            f"Rows of {plan.table.name} have a user but no session id, and a cluster cannot place "
            "them. Run on one machine, or reject those rows by choosing no user (--column user=)."
        )
    number = pa.DictionaryArray.from_arrays(np.zeros(len(log), np.int8), [str(file)])
    columns = {_FILE: number} | {
        name: log.column(find_column(log.column_names, name) or name)
        for name in plan.conventions.sequence
    }
    names = names.set_column(0, "owner", log.item_ids.take(names["owner"]))
    return _Piece(counts, collector.bereft(), _portable(log, columns), names)


def _portable(log: EventLog, columns: Mapping[str, pa.Array]) -> EventLog:
    """With these columns alone, and nothing that leads back to a larger log."""
    lazy = {name: partial(pa.concat_arrays, [column]) for name, column in columns.items()}
    users = None if log.users is None else Catalogue(log.users.ids)
    return replace(
        with_items(log, Catalogue(log.item_ids)), event_columns=lazy, users=users, rows=None
    )


def _user_ids(log: EventLog) -> pa.Array:
    return pa.array([], pa.string()) if log.users is None else log.users.ids


def _unite(ids: pa.Array, others: pa.Array) -> pa.Array:
    return united([ids, others])[0]


def _sum_names(counts: pa.Table, others: pa.Table) -> pa.Table:
    grouped = pa.concat_tables([counts, others]).group_by(["owner", "value"])
    return grouped.aggregate([("count", "sum")]).rename_columns({"count_sum": "count"})


def _catalogues(
    ids: pa.Array, counts: pa.Table, user_ids: pa.Array, tables: list[SideTable], taken: list[str]
) -> _Catalogues:
    owner = codes_in(ids, counts["owner"].combine_chunks())
    names = item_names(counts.set_column(0, "owner", pa.array(owner)), len(ids))
    found = {"item": Catalogue(ids, names), "user": Catalogue(user_ids)}
    for table in tables:
        found[table.role] = table.describe(found[table.role], [*taken, *found["item"].columns])
    return found["item"], found["user"] if len(user_ids) else None


def _regroup(
    cluster: Cluster,
    logs: list[Future],
    catalogues: Future,
    sequence: Sequence[str] = (),
    file_counts: Sequence[RowCounts] = (),
) -> SpreadLog:
    task = cluster.task
    sizes, samples = zip(*cluster.wait("Reading", [task(_facts, log) for log in logs]), strict=True)
    cluster.shuffled["events"] += 13 * sum(sizes)
    marks = united(samples)[0]
    count = max(2 * len(cluster.client.nthreads()), -(-sum(sizes) // _PART_EVENTS))
    borders = np.unique(np.arange(1, count) * len(marks) // count)
    cuts = [task(_cut, log, marks, borders) for log in logs]
    held = cluster.wait("Regrouping", [task(list, cut) for cut in cuts])
    parts = []
    for at in sorted({at for numbers in held for at in numbers}):
        slices = [task(operator.getitem, c, at) for c, n in zip(cuts, held, strict=True) if at in n]
        parts.append(task(_gather, slices, marks, catalogues, sequence, file_counts))
    ranges = cluster.wait("Regrouping", [task(lambda part: part.time_range, p) for p in parts])
    time_range = min(first for first, _ in ranges), max(last for _, last in ranges)
    stats = cluster.reduce(operator.add, [task(stats_of, part, time_range) for part in parts])
    (items, users), counted = cluster.wait("Counting items", [catalogues, stats])
    return SpreadLog(parts, items, users, counted, pa.array([], pa.string()))


def _facts(log: EventLog) -> tuple[int, pa.Array]:
    """The samples hold an id that is no integer, if there is one: that decides the ids' order."""
    is_text = pc.invert(pc.match_substring_regex(log.session_ids, "^-?[0-9]+$"))
    samples = log.session_ids.take(np.linspace(0, log.n_sessions - 1, 20).astype(int))
    return len(log), pa.concat_arrays([samples, log.session_ids.filter(is_text)[:1]])


def _cut(log: EventLog, marks: pa.Array, borders: Ints) -> dict[int, EventLog]:
    _, (mark_ranks, ranks) = united([marks, log.session_ids])
    part = np.searchsorted(mark_ranks[borders], ranks)
    slices = {int(at): log.keep_sessions(part == at) for at in np.unique(part)}
    return {
        at: _portable(each, {name: each.column(name) for name in each.event_columns})
        for at, each in slices.items()
    }


def _gather(
    slices: list[EventLog],
    marks: pa.Array,
    catalogues: _Catalogues,
    sequence: Sequence[str],
    file_counts: Sequence[RowCounts],
) -> EventLog:
    """One part, with the whole log's items, users and order of sessions."""
    may_overlap = len(file_counts) > 1
    log = concat(slices, [*sequence, _FILE] if may_overlap else sequence)
    if may_overlap:
        file = np.asarray(log.column(_FILE).cast(pa.int32()))
        log = without(log, repeated(log, file.take, file_counts))
    log = in_sequence(log, sequence) if sequence else log
    ids, (_, sessions) = united([marks, log.session_ids])
    items, users = catalogues
    user = None if users is None else user_codes(log, users.ids)
    columns = np.repeat(sessions, log.lengths), log.item, log.time, log.type
    return with_items(assemble(*columns, ids, log.item_ids, user=user, users=users), items)
