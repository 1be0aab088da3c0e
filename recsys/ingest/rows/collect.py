"""The one pass over the rows, which gathers their events in the order of the files."""

from collections import Counter, defaultdict
from contextlib import closing
from functools import partial

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Array, Ints
from recsys.core.memory import available_memory, require_memory
from recsys.core.progress import Progress, Step
from recsys.core.threads import mapped_ahead
from recsys.data.assemble import assemble
from recsys.data.catalogue import Catalogue
from recsys.data.cells import composed, text
from recsys.data.ids import coded
from recsys.data.log import USER, EventLog, LazyColumn
from recsys.ingest import limits
from recsys.ingest.aliases import name_key
from recsys.ingest.formats.raw_table import UNNAMED
from recsys.ingest.planning.joins import most_frequent, value_counts
from recsys.ingest.planning.plan import Plan
from recsys.ingest.questions import WhichEvents
from recsys.ingest.receipt import RowCounts
from recsys.ingest.rows.coding import Growing, IdColumn, TextColumn
from recsys.ingest.rows.interpret import EventBatch, interpret
from recsys.ingest.rows.orders import whole_orders

_EVENT_BYTES = 22
_UNCODED_SHARE = 1 / 8
_MOST_UNKNOWN_NAMES = 500  # With more, it is not a column of event names.


class Collector:
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._session, self._item = IdColumn(), IdColumn()
        self._time, self._type = Growing(np.int64), Growing(np.int8)
        self._user, self._item_name = TextColumn(), TextColumn()
        self._extras: dict[str, TextColumn] = defaultdict(TextColumn)
        self._spellings: dict[str, str] = {}  # Files may spell one column in different ways.
        self._room = available_memory() * _UNCODED_SHARE  # For extra columns as they were read.
        self._bereft: list[pa.Array] = []
        self._is_event: list[tuple[Array, int]] = []  # Each batch's packed flags, and its rows.

    def __len__(self) -> int:
        return len(self._type)

    def read(
        self, plan: Plan, stage: str, progress: Progress, *, is_part: bool = False
    ) -> list[RowCounts]:
        """Add a table's events, and count each of its files' rows.

        A broken table is refused early, unless it `is_part` of a file.
        """
        table, start = plan.table, len(self)
        file_counts = [RowCounts() for _ in table.names]
        counts, names = file_counts[0], self._extra_names(plan.extra_columns)
        rows = whole_orders(table, plan.roles) if plan.roles.has_order_lines else table.batches()
        work = partial(interpret, plan, has_room=lambda: self._room > 0)
        progress(Step(stage))
        with closing(mapped_ahead(work, rows)) as batches:
            for number, events in enumerate(batches):
                for so_far, more in zip(file_counts, events.counts, strict=True):
                    so_far.add(more)
                if counts.rejected.total() > limits.LISTED_REJECTS and not is_part:
                    counts.refuse_if_mostly_broken(table.name)
                if len(counts.unknown_names) > _MOST_UNKNOWN_NAMES:
                    common = counts.unknown_names.most_common(_MOST_UNKNOWN_NAMES)
                    raise WhichEvents(str(plan.roles.type), dict(common))
                self._add(events, names)
                if number % 50 == 2:  # Far enough in to tell the whole.
                    _require_room(len(self) - start, events)
                progress(Step(stage, min(1, events.done)))
        return file_counts

    def bereft(self) -> pa.Array:
        """The ids of the sessions that lost a row, but not to a filter."""
        return pa.chunked_array(self._bereft, pa.string()).unique()

    def log(self, plan: Plan) -> tuple[EventLog, pa.Table]:
        """The events, and the `value_counts` of their items' names. There must be an event.

        Where sessions are yet to be derived, each user is one.
        """
        finished = mapped_ahead(IdColumn.finish, (self._session, self._item))
        (session, session_ids), (item, item_ids) = finished
        for column in (self._user, self._item_name, *self._extras.values()):
            if column:
                column.pad_to(len(self))
        user_ids, user = (None, None) if self._user.is_empty else coded(self._user())
        columns: dict[str, LazyColumn] = {}
        for name, column in self._extras.items():
            if not (name.startswith(UNNAMED) and column.is_empty):
                columns[f"{name} (2)" if name == USER else name] = column
        named = pa.array([], pa.string()) if self._item_name.is_empty else self._item_name()
        names = value_counts(item[: len(named)], named)
        has_time = bool(plan.roles.time)
        time = self._time.values if has_time else np.arange(len(self))
        log = assemble(
            session, item, time, self._type.values, session_ids, item_ids, columns,
            user=user, users=None if user_ids is None else Catalogue(user_ids),
            rows=partial(_event_rows, self._is_event), in_place=True, has_time=has_time,
            time_zone=plan.reading.time_zone, item_names=item_names(names, len(item_ids)),
        )  # fmt: skip
        return log, names

    def _extra_names(self, columns: list[str]) -> dict[str, str]:
        keys = Counter(map(name_key, columns))
        spellings = self._spellings
        return {
            name: spellings.setdefault(name_key(name), name) if keys[name_key(name)] == 1 else name
            for name in columns
        }

    def _add(self, events: EventBatch, names: dict[str, str]) -> None:
        self._is_event.append((np.packbits(events.is_event), len(events.is_event)))
        self._bereft.append(events.bereft)
        if not len(events.type):
            return
        texts = [(self._user, events.user), (self._item_name, events.item_name)]
        texts += [(self._extras[names[name]], batch) for name, batch in events.extras.items()]
        for column, batch in texts:
            if batch is not None:
                column.pad_to(len(self._type))
                column.add(batch)
                self._room -= 0 if batch.is_coded else batch.cells.get_total_buffer_size()
        self._session.add(events.session)
        self._item.add(events.item)
        self._type.add(events.type)
        if events.time is not None:
            self._time.add(events.time)


def item_names(counts: pa.Table, n_items: int) -> pa.Array | None:
    """Each item's most frequent name, if any item has one."""
    return composed(text(most_frequent(counts, n_items))) if len(counts) else None


def _event_rows(batches: list[tuple[Array, int]]) -> Ints:
    return np.flatnonzero(np.concatenate([np.unpackbits(bits, count=n) for bits, n in batches]))


def _require_room(n_events: int, latest: EventBatch) -> None:
    texts = filter(None, [latest.user, latest.item_name, *latest.extras.values()])
    text_bytes = sum(each.cells.nbytes if each.is_coded else 4 * len(each) for each in texts)
    expected = n_events / latest.done
    require_memory(
        (expected - n_events) * (_EVENT_BYTES + text_bytes / max(1, len(latest.type))),
        f"Reading about {expected:,.0f} events",
        "Keep a range of days or filter the rows, or export fewer columns.",
    )
