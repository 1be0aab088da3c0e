"""The event log that everything downstream works on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
lazy import pandas as pd
lazy from scipy import sparse

from recsys.core.arrays import Array, Flags, Floats, Ints, frozen, joined_ranges, offsets_of
from recsys.core.errors import RecsysError
from recsys.core.memo import Memo
from recsys.core.memory import require_memory
from recsys.data.catalogue import Catalogue
from recsys.data.ids import nullable
from recsys.data.types import EVENT_TYPES
lazy from recsys.data.sorting import sort_events

LazyColumn = Callable[[], pa.Array]
type _Chosen = Ints | Flags | slice

USER = "user"
"""The name under which `EventLog.column` gives the user's id."""

NEVER = np.iinfo(np.int64).max
"""In `EventLog.returned`, for an event that was not sent back."""

SENT_BACK_AT = "sent_back_at"
"""The column in which a log's own tables give `returned`, for returns that are matched already."""

ROLES = "recsys roles"
"""The key in a frame's `attrs` that lists the columns which play the role of their name."""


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
    keeps the whole log's item and user codes, so either may have no events.
    """

    offsets: Ints  # int64
    item: Ints  # int32 positions in `item_ids`
    time: Ints  # int64 microseconds since 1970 in UTC; without `has_time`, only an order
    type: Ints  # int8 positions in EVENT_TYPES
    session_ids: pa.Array  # text, in `id_order`
    item_ids: pa.Array  # text, in `id_order`
    item_names: pa.Array | None = None  # text per item, null where unknown
    item_columns: Mapping[str, pa.Array] = field(default_factory=dict)  # text per item
    item_prices: Floats | None = None  # float64 per item, NaN where unknown
    event_columns: Mapping[str, LazyColumn] = field(default_factory=dict)  # text per event
    user: Ints | None = None  # int32 positions in `users`, and -1 for none
    users: Catalogue | None = None  # in `id_order`; None, like `user`, if the log has no users
    has_time: bool = True
    time_zone: str = "UTC"
    empty_sessions: pa.Array | None = None  # ids of the file's sessions that have no usable row
    rows: Callable[[], Ints] | None = None  # each event's place among its files' rows, from 0
    n_rows: int = 0  # in those files, whether or not they are events
    mapping: str = ""  # how they were read, as TOML, with the columns that were proposed
    returned: Ints | None = None  # int64, when a purchase had been sent back in full, else NEVER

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
    def lengths(self) -> Ints:
        """Events per session."""
        return np.diff(self.offsets)

    @property
    def session(self) -> Ints:
        """Each event's position in `session_ids`."""
        return np.repeat(np.arange(self.n_sessions, dtype=np.int32), self.lengths)

    @cached_property
    def catalogue(self) -> Catalogue:
        """The items, with their names, their prices and the product table's columns."""
        return Catalogue(self.item_ids, self.item_names, self.item_columns, self.item_prices)

    @cached_property
    def session_users(self) -> Ints:
        """Per session, the code of the last user who is known in it; -1 for a guest's."""
        if self.user is None:
            return np.full(self.n_sessions, -1, np.int32)
        known = np.where(self.user >= 0, np.arange(len(self)), -1)
        last = np.maximum.reduceat(known, self.offsets[:-1])
        return np.where(last >= 0, self.user[last], -1)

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
        """The extra columns: the user, the file's own, and those of the user and product tables."""
        if self.users is None:
            return [*self.event_columns, *self.item_columns]
        return [USER, *self.event_columns, *self.users.columns, *self.item_columns]

    def column(self, name: str) -> pa.DictionaryArray:
        """An extra column's text for each event, null where it is missing.

        Args:
            name: One of `column_names`.
        """
        if name in self.event_columns:
            return self.event_columns[name]().dictionary_encode()
        if name in self.item_columns or self.user is None or self.users is None:
            return self.item_columns[name].dictionary_encode().take(self.item)
        if name == USER:
            return pa.DictionaryArray.from_arrays(nullable(self.user), self.users.ids)
        return self.users.columns[name].dictionary_encode().take(nullable(self.user))

    def to_frame(self) -> pd.DataFrame:
        """A row for each event, which `read_log` reads back.

        The columns are `session`, `item`, `item_name` if items have names, `time` if the log has
        times, `type`, then `column_names`, and `sent_back_at` if purchases were sent back.
        """
        columns = {"session": self.session_ids.take(self.session)}
        columns |= self.catalogue.labelled("item", self.item)
        if self.has_time:
            columns["time"] = pa.array(self.time, pa.timestamp("us", self.time_zone))
        columns["type"] = pa.array(EVENT_TYPES).take(self.type)
        roles = [*columns, *([] if self.users is None else [USER])]
        last = {}
        if (back := self.returned) is not None:
            last[SENT_BACK_AT] = pa.array(back, pa.timestamp("us", "UTC"), back == NEVER)
        for name in self.column_names:
            is_taken = name in columns or name in last
            columns[f"{name} (2)" if is_taken else name] = self.column(name).cast("string")
        frame: pd.DataFrame = pa.table(columns | last).to_pandas()
        frame.attrs[ROLES] = roles
        return frame

    def to_sparse(self) -> sparse.csr_array:
        """Counts of events: a row for each of `session_ids`, a column for each of `item_ids`."""
        entries = np.ones(len(self), np.float32), self.item.copy(), self.offsets.copy()
        counts = sparse.csr_array(entries, (self.n_sessions, self.n_items))
        counts.sum_duplicates()
        return counts

    def by_user(self) -> EventLog:
        """The log with each known user as one session, under the user's id.

        An event without a user goes with its session's, and guests' sessions are left out.
        """
        if self.user is None or self.users is None or not (self.user >= 0).any():
            raise RecsysError("The log has no users. Choose their column (--column user=NAME).")
        user = np.where(self.user >= 0, self.user, self.session_users[self.session])
        known = replace(self, user=user).keep_events(user >= 0)
        return known.regrouped(user[user >= 0], self.users.ids)

    def regrouped(self, session: Ints, session_ids: pa.Array) -> EventLog:
        """The same events in other sessions, each in order of time. Ties keep their order.

        Args:
            session: Each event's position in `session_ids`.
            session_ids: The new sessions' ids, in ascending order.
        """
        require_memory(21 * len(self), f"Sorting {len(self):,} events", "Use fewer events.")
        lengths = count_codes(session, len(session_ids))
        order = sort_events(session.astype(np.int32), self.time.copy(), offsets_of(lengths))
        return self._part(order, lengths, session_ids)

    def as_of(self, time: int) -> EventLog:
        """What was known at some time: the events and the returns up to it.

        Args:
            time: As in the log's `time`.
        """
        known = self.keep_events(self.time <= time)
        if known.returned is None:
            return known
        is_back = known.returned <= time
        returned = np.where(is_back, known.returned, NEVER) if is_back.any() else None
        return replace(known, returned=returned)

    def keep_events(self, kept: Flags) -> EventLog:
        """A part of the log. Sessions left empty are dropped.

        Args:
            kept: For each event, whether it stays.
        """
        lengths = np.add.reduceat(kept, self.offsets[:-1], dtype=np.int32)
        return self._part(kept, lengths, self.session_ids)

    def keep_first(self, lengths: Ints) -> EventLog:
        """The start of each session. Sessions left empty are dropped.

        Args:
            lengths: For each session, how many of its events stay.
        """
        if lengths.sum() < len(self) // 16:  # Positions then take less time and room than flags.
            return self._part(joined_ranges(self.offsets[:-1], lengths), lengths, self.session_ids)
        runs = np.column_stack([lengths, self.lengths - lengths]).ravel()
        kept = np.repeat(np.tile([True, False], self.n_sessions), runs)
        return self._part(kept, lengths, self.session_ids)

    def keep_sessions(self, kept: Flags) -> EventLog:
        """Some of the sessions, whole.

        Args:
            kept: For each session, whether it stays.
        """
        return self.keep_first(self.lengths * kept)

    def take_sessions(self, sessions: Ints) -> EventLog:
        """Some of the sessions, whole, and perhaps more than once.

        Args:
            sessions: Ascending positions in `session_ids`.
        """
        lengths = self.lengths[sessions]
        events = joined_ranges(self.offsets[sessions], lengths)
        return self._part(events, lengths, self.session_ids.take(sessions))

    def sample(self, share: float, seed: int) -> EventLog:
        """Random sessions, whole; at least one.

        Args:
            share: The chance that a session stays, from 0 to 1.
            seed: The same seed draws the same sessions.
        """
        if share >= 1:
            return self
        draws = np.random.default_rng(seed).random(self.n_sessions)
        return self.keep_sessions(draws <= max(share, draws.min()))

    def session_range(self, start: int, stop: int) -> EventLog:
        """Consecutive sessions, without copying their events.

        Args:
            start: The position in `session_ids` of the first.
            stop: The position after the last.
        """
        offsets = self.offsets[start : stop + 1]
        events = slice(offsets[0], offsets[-1])
        return self._part(events, np.diff(offsets), self.session_ids[start:stop])

    def _part(self, events: _Chosen, lengths: Ints, session_ids: pa.Array) -> EventLog:
        return replace(
            self,
            offsets=offsets_of(lengths[lengths > 0]),
            item=self.item[events],
            time=self.time[events],
            type=self.type[events],
            user=None if self.user is None else self.user[events],
            returned=None if self.returned is None else self.returned[events],
            session_ids=session_ids.filter(lengths > 0),
            event_columns={n: ChosenCells(c, events) for n, c in self.event_columns.items()},
            empty_sessions=None,
            rows=self.rows and partial(rows_at, self.rows, events),
        )


@dataclass(frozen=True, eq=False)
class ChosenCells:
    """A `LazyColumn` of some events of another."""

    column: LazyColumn
    events: _Chosen

    def __call__(self) -> pa.Array:
        whole, events = self.column(), self.events
        if isinstance(events, slice):
            return whole[events]
        return whole.filter(events) if events.dtype == np.bool_ else whole.take(events)

    def at(self, rows: Ints) -> pa.Array:
        if isinstance(events := self.events, slice):
            return self().take(rows)
        positions: Array = np.flatnonzero(events) if events.dtype == np.bool_ else events
        return cells_in(self.column, positions[rows])


def cells_in(column: LazyColumn, rows: Ints) -> pa.Array:
    """A few cells. A column that has `at` gives them without the work on all the others."""
    return column.at(rows) if hasattr(column, "at") else column().take(rows)


def rows_at(rows: Callable[[], Ints], events: _Chosen) -> Ints:
    return rows()[events]


def count_codes(codes: Ints, size: int) -> Ints:
    """How often each code below `size` occurs."""
    counts = np.zeros(size, np.int64)
    block = max(1 << 20, size)  # bincount copies its input to 64 bits.
    for start in range(0, len(codes), block):
        counts += np.bincount(codes[start : start + block], minlength=size)
    return counts
