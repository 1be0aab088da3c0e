"""One view of an event log or a table: named columns, and perhaps times and sessions."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Ints, offsets_of
from recsys.core.errors import RecsysError
from recsys.data.catalogue import Catalogue
from recsys.data.cells import text
from recsys.data.log import EventLog, cells_in
from recsys.data.types import EVENT_TYPES
from recsys.fm.inputs.columns import Column
from recsys.fm.inputs.derived import AGE_BAND, TIME_PARTS, age_band, known_ages, time_part
from recsys.fm.inputs.history import ITEM_LISTS, PREVIOUS_ITEM, SESSION_HISTORY, session_history
from recsys.ingest.aliases import name_key
from recsys.ingest.settings import Reading

ITEM = "item"
ITEM_FIELDS = (ITEM, PREVIOUS_ITEM, *ITEM_LISTS)
EVENT_TYPE = "event type"
TIME = "time"
_LONG_CELL = 12  # Bytes, with the four of its offset.


@dataclass(frozen=True, eq=False)
class LazyTable:
    """Rows whose columns are read only when they are asked for."""

    size: int
    readers: Mapping[str, Callable[[], Column]]
    time: Ints | None = None  # microseconds since 1970 in UTC
    session: Ints | None = None  # codes
    time_zone: str = "UTC"
    keys: tuple[str, ...] = ()  # The columns that `time` and `session` were read from.
    reading: Reading = Reading()  # For a model to remember.
    log: EventLog | None = None  # If the rows are exactly its events.
    optional: tuple[str, ...] = ()  # The columns that are features only by choice.
    vouched: tuple[str, ...] = ()  # Those that were made here, of nothing personal or later.
    # For the columns that are costly to read whole: their cells in some rows.
    texts: Mapping[str, Callable[[Ints], pa.Array]] = frozendict()
    items: Catalogue | None = None  # Of the log that the rows come from.

    @property
    def is_log(self) -> bool:
        return self.session is not None and not self.keys

    @property
    def names(self) -> list[str]:
        """The source's own columns, then those that can be derived."""
        return [*self.readers, *self.origins]

    @property
    def origins(self) -> dict[str, str]:
        """What each derived column is worked out from. The source's own columns come first."""
        ages = [name for name in self.readers if name.lower() == "age"]
        origins = {AGE_BAND: ages[0]} if ages else {}
        origins |= dict.fromkeys(TIME_PARTS if self.time is not None else (), TIME)
        return {name: origin for name, origin in origins.items() if name not in self.readers}

    def column(self, name: str) -> Column:
        if name in self.readers:
            column = self.readers[name]()
            return known_ages(column) if name.lower() == "age" else column
        self.require(name)
        if name == AGE_BAND:
            return age_band(self.column(self.origins[name]))
        assert self.time is not None
        return time_part(self.time, self.time_zone, name)

    def glance(self, name: str, rows: Ints) -> Column:
        """One of `texts` in a few rows."""
        return Column.of(self.texts[name](rows))

    def require(self, *names: str) -> None:
        if absent := [name for name in names if name not in self.names]:
            hint = (
                " Times of day and dates need a time column." if TIME_PARTS.keys() & absent else ""
            )
            raise RecsysError(
                f"There is no column {', '.join(map(repr, absent))}.{hint} "
                f"The columns are: {', '.join(self.names)}."
            )

    def spelled(self, names: Iterable[str]) -> LazyTable:
        """With columns renamed to those of `names` that differ only in case or spaces."""
        own = respelled(list(self.readers), (name for name in names if name not in self.names))
        return replace(self, readers=dict(zip(own, self.readers.values(), strict=True)))

    def take(self, rows: Ints) -> LazyTable:
        def rows_of(read: Callable[[], Column]) -> Column:
            return read().take(rows)

        def cells_of(read: Callable[[Ints], pa.Array], some: Ints) -> pa.Array:
            return read(rows[some])

        return replace(
            self,
            size=len(rows),
            log=None,
            readers={name: partial(rows_of, read) for name, read in self.readers.items()},
            texts={name: partial(cells_of, read) for name, read in self.texts.items()},
            time=None if self.time is None else self.time[rows],
            session=None if self.session is None else self.session[rows],
        )


def respelled(columns: list[str], wanted: Iterable[str]) -> list[str]:
    """
    >>> respelled(["BOUGHT", "Unit Price", "x"], ["bought", "unit_price"])
    ['bought', 'unit_price', 'x']
    """
    spelling = {name_key(name): name for name in wanted if name not in columns}
    return [spelling.pop(name_key(name), name) for name in columns]


def remembered(reading: Reading, roles: Mapping[str, str | None] = frozendict()) -> Reading:
    """How to read such rows again: with the roles that were found, and without choosing rows."""
    found = {role: name for role, name in roles.items() if name}
    return reading.for_test_file().replace(columns=reading.columns.replace(**found))


def readers_of(table: pa.Table) -> dict[str, Callable[[], Column]]:
    return {name: partial(Column.of, table[name]) for name in table.column_names}


def texts_of(table: pa.Table) -> dict[str, Callable[[Ints], pa.Array]]:
    def cells(name: str, rows: Ints) -> pa.Array:
        """Arrow's own `take` would first join the chunks. The rows are in order."""
        chunks = table[name].chunks
        starts = offsets_of(np.array([len(chunk) for chunk in chunks]))
        parts = zip(chunks, starts, np.split(rows, rows.searchsorted(starts[1:-1])), strict=False)
        return pa.concat_arrays([chunk.take(own - start) for chunk, start, own in parts])

    is_long = {name: table[name].nbytes > _LONG_CELL * len(table) for name in table.column_names}
    return {name: partial(cells, name) for name in table.column_names if is_long[name]}


def log_source(log: EventLog) -> LazyTable:
    """One row per event."""

    def coded(codes: Ints, values: pa.Array) -> Column:
        return Column.of(pa.DictionaryArray.from_arrays(codes, values))

    def extra(name: str) -> Column:
        return Column.of(log.column(name))

    def cells(name: str, rows: Ints) -> pa.Array:
        return text(cells_in(log.event_columns[name], rows))

    readers: dict[str, Callable[[], Column]] = {
        EVENT_TYPE: partial(coded, log.type, pa.array(EVENT_TYPES)),
        ITEM: partial(coded, log.item, log.item_ids),
    }
    readers |= {name: partial(extra, name) for name in log.column_names if name not in readers}
    history = tuple(name for name in SESSION_HISTORY if name not in readers)
    readers |= {name: partial(session_history, log, name) for name in history}
    reading = remembered(Reading.from_toml(log.mapping).replace(time_zone=log.time_zone))
    time = log.time if log.has_time else None
    source = LazyTable(
        len(log), readers, time, log.session, log.time_zone, (), reading, log, history, history
    )
    texts = {name: partial(cells, name) for name in log.event_columns}
    return replace(source, texts=texts, items=log.catalogue)
