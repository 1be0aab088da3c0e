"""The event log that everything downstream works on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
lazy from scipy import sparse

from recsys.core.arrays import Array, Flags, Ints, frozen, offsets_of
from recsys.core.memo import Memo
from recsys.data.types import EVENT_TYPES

LazyColumn = Callable[[], pa.Array]

USER = "user"
"""The extra column that holds the user's id."""


class EventArrays(NamedTuple):
    """A log's arrays, as kernels take them."""

    offsets: Array
    item: Array
    time: Array
    type: Array


@dataclass(frozen=True, eq=False, repr=False)
class EventLog:
    """Immutable events, sorted by session id, then time, then their order in the input.

    Session `s` holds the events `offsets[s]:offsets[s + 1]`, and never none. A part of a log
    keeps the whole log's item codes, so an item may have no events.
    """

    offsets: Ints  # int64
    item: Ints  # int32 positions in `item_ids`
    time: Ints  # int64 microseconds since 1970 in UTC; without `has_time`, only an order
    type: Ints  # int8 positions in EVENT_TYPES
    session_ids: pa.Array  # text, in `id_order`
    item_ids: pa.Array  # text, in `id_order`
    item_names: pa.Array | None = None  # text per item, null where unknown
    item_columns: Mapping[str, LazyColumn] = field(default_factory=dict)  # text per item
    event_columns: Mapping[str, LazyColumn] = field(default_factory=dict)  # text per event
    has_time: bool = True
    time_zone: str = "UTC"
    empty_sessions: pa.Array | None = None  # ids of the file's sessions that have no usable row
    rows: Callable[[], Ints] | None = None  # each event's place among its files' rows, from 0
    n_rows: int = 0  # in those files, whether or not they are events
    mapping: str = ""  # how they were read, as TOML, with the columns that were proposed

    def __post_init__(self) -> None:
        for name in EventArrays._fields:  # Alike for read and memory-mapped logs.
            object.__setattr__(self, name, frozen(getattr(self, name)))

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's workers are sent the log without its memo."""
        return EventLog, tuple(getattr(self, each.name) for each in fields(self))

    def __len__(self) -> int:
        return len(self.item)

    def __repr__(self) -> str:
        return f"<EventLog: {len(self):,} events, {self.n_sessions:,} sessions>"

    @property
    def n_sessions(self) -> int:
        return len(self.offsets) - 1

    @property
    def n_items(self) -> int:
        return len(self.item_ids)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (self.offsets, self.item, self.time, self.type))

    @property
    def lengths(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def time_range(self) -> tuple[int, int]:
        """The times of the first and the last event."""
        return int(self.time[self.offsets[:-1]].min()), int(self.time[self.offsets[1:] - 1].max())

    @cached_property
    def item_counts(self) -> Ints:
        """Events per item."""
        return count_codes(self.item, self.n_items)

    @cached_property
    def type_counts(self) -> Ints:
        """Events per type."""
        return np.array([np.count_nonzero(self.type == code) for code in range(len(EVENT_TYPES))])

    @cached_property
    def memo(self) -> Memo:
        """Results worked out from this log. They are freed with it."""
        return Memo()

    @property
    def column_names(self) -> list[str]:
        """The extra columns: the file's own, and those of the user and product tables."""
        return [*self.event_columns, *self.item_columns]

    def column(self, name: str) -> pa.DictionaryArray:
        """An extra column's text for each event, null where it is missing."""
        if name in self.event_columns:
            return self.event_columns[name]().dictionary_encode()
        return self.item_columns[name]().dictionary_encode().take(self.item)

    def to_sparse(self) -> sparse.csr_array:
        """Counts of events: a row for each of `session_ids`, a column for each of `item_ids`."""
        entries = np.ones(len(self), np.float32), self.item.copy(), self.offsets.copy()
        counts = sparse.csr_array(entries, (self.n_sessions, self.n_items))
        counts.sum_duplicates()
        return counts

    def keep_events(self, kept: Flags) -> EventLog:
        """The log of the flagged events. Sessions left empty are dropped."""
        lengths = np.add.reduceat(kept, self.offsets[:-1], dtype=np.int32)
        return self._part(kept, lengths)

    def keep_first(self, lengths: Ints) -> EventLog:
        """The first `lengths[s]` events of each session. Sessions left empty are dropped."""
        runs = np.column_stack([lengths, self.lengths - lengths]).ravel()
        return self._part(np.repeat(np.tile([True, False], self.n_sessions), runs), lengths)

    def keep_sessions(self, kept: Flags) -> EventLog:
        return self.keep_first(self.lengths * kept)

    def sample(self, share: float, seed: int) -> EventLog:
        """A seeded share of the sessions, whole; at least one."""
        if share >= 1:
            return self
        draws = np.random.default_rng(seed).random(self.n_sessions)
        return self.keep_sessions(draws <= max(share, draws.min()))

    def session_range(self, start: int, stop: int) -> EventLog:
        """Consecutive sessions, without copying their events."""
        offsets = self.offsets[start : stop + 1]
        return self._part(slice(offsets[0], offsets[-1]), np.diff(offsets), start)

    def _part(self, rows: Flags | slice, lengths: Ints, first_session: int = 0) -> EventLog:
        def rows_of(column: LazyColumn) -> pa.Array:
            return column()[rows] if isinstance(rows, slice) else column().filter(rows)

        return replace(
            self,
            offsets=offsets_of(lengths[lengths > 0]),
            item=self.item[rows],
            time=self.time[rows],
            type=self.type[rows],
            session_ids=self.session_ids.slice(first_session, len(lengths)).filter(lengths > 0),
            event_columns={name: partial(rows_of, c) for name, c in self.event_columns.items()},
            empty_sessions=None,
            rows=self.rows and partial(rows_at, self.rows, rows),
        )


def rows_at(rows: Callable[[], Ints], events: Ints | Flags | slice) -> Ints:
    return rows()[events]


def count_codes(codes: Ints, size: int) -> Ints:
    """How often each code below `size` occurs."""
    counts = np.zeros(size, np.int64)
    block = max(1 << 20, size)  # bincount copies its input to 64 bits.
    for start in range(0, len(codes), block):
        counts += np.bincount(codes[start : start + block], minlength=size)
    return counts
