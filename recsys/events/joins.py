"""Product and user tables, with one row for each id so that no event is ever multiplied."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.arrays import Ints
from recsys.errors import RecsysError
from recsys.events.cells import composed, missing, text
from recsys.events.formats.sheet import INDEX_COLUMNS
from recsys.events.ids import codes_in, in_id_order
from recsys.events.log import USER, EventLog
from recsys.events.mapping import by_alias, column_list, find_column
from recsys.events.sources import Source
from recsys.events.tables import read_table

_TITLES = {"item": "product table", "user": "user table"}


@dataclass(frozen=True)
class SideTable:
    role: str  # "item" or "user"
    ids: pa.Array
    columns: dict[str, pa.DictionaryArray]  # A value for each id.
    n_repeats: int

    @property
    def title(self) -> str:
        return _TITLES[self.role]

    def rows_of(self, ids: pa.Array) -> pa.Array:
        """The row of each id, or null."""
        codes = codes_in(self.ids, ids)
        return pa.array(codes, mask=codes < 0)

    def notes(self, ids: pa.Array) -> list[str]:
        """What the user should know about the join with the log's distinct `ids`."""
        n_lacking = self.rows_of(ids).null_count
        lacking = f"The {self.title} lacks {n_lacking:,} of the log's {len(ids):,} {self.role}s."
        if len(ids) == n_lacking > 0 and len(self.ids):
            lacking += f" It spells ids like '{self.ids[0]}', and the log like '{ids[0]}'."
        repeats = (
            f"The {self.title} repeats an id in {self.n_repeats:,} of its rows; "
            "each id takes its most frequent values."
        )
        return [note for note, count in ((lacking, n_lacking), (repeats, self.n_repeats)) if count]


def read_side_table(source: Source, role: str, log_column: str | None, encoding: str) -> SideTable:
    """The table of items or users. Its ids are in a column named like the log's, or by an alias."""
    if not log_column:
        raise RecsysError(
            f"The log has no {role} column for the {_TITLES[role]} to join on. "
            f"Choose one (--column {role}=NAME), or leave the table out."
        )
    table = read_table(source, encoding)
    names = table.column_names
    key = find_column(names, log_column) or by_alias(names, role) or find_column(names, "id")
    if not key:
        raise RecsysError(
            f"The {_TITLES[role]} has no column of {role} ids. Name it '{log_column}', as in the "
            f"log, or '{role}_id'. {column_list(names)}"
        )
    table = table.filter(table[key].is_valid())
    owners = table[key].combine_chunks().dictionary_encode()
    owner, n_ids = np.asarray(owners.indices), len(owners.dictionary)
    columns = {
        name: most_frequent(owner, table[name].combine_chunks(), n_ids)
        for name in names
        if name not in (key, *INDEX_COLUMNS)
    }
    return SideTable(role, owners.dictionary, columns, len(table) - n_ids)


def most_frequent(owner: Ints, values: pa.Array, n_owners: int) -> pa.DictionaryArray:
    """Each owner's most frequent value, or null. Ties go to the first in sorted order.

    >>> most_frequent(np.array([0, 0, 0, 2, 2]), pa.array(list("abbdc")), 3).to_pylist()
    ['b', None, 'c']
    """
    coded = values.dictionary_encode()
    spellings, rank = in_id_order(coded.dictionary)
    pairs = pa.table({"owner": owner[~missing(coded)], "value": rank[coded.indices.drop_null()]})
    counts = pairs.group_by(["owner", "value"]).aggregate([([], "count_all")])
    counts = counts.sort_by([("count_all", "descending"), ("value", "ascending")])
    owners, firsts = np.unique(np.asarray(counts["owner"]), return_index=True)
    best = np.full(n_owners, -1, np.int32)
    best[owners] = np.asarray(counts["value"])[firsts]
    return pa.DictionaryArray.from_arrays(pa.array(best, mask=best < 0), spellings)


def with_products(log: EventLog, table: SideTable) -> EventLog:
    """The log with the table's columns. Its names come before those in the log itself."""
    rows = table.rows_of(log.item_ids)
    columns, names = dict(table.columns), log.item_names
    if title := find_column(list(columns), "name") or by_alias(list(columns), "item_name"):
        listed = composed(text(columns.pop(title).take(rows)))
        names = listed if names is None else pc.coalesce(listed, names)
    extras = {_free_name(name, log, table): partial(columns[name].take, rows) for name in columns}
    return replace(log, item_names=names, item_columns=extras)


def with_users(log: EventLog, table: SideTable) -> EventLog:
    users = log.event_columns[USER]
    rows = table.rows_of(users().dictionary)

    def per_event(column: pa.DictionaryArray) -> pa.DictionaryArray:
        return column.take(rows).take(users().indices)

    extras = {
        _free_name(name, log, table): partial(per_event, column)
        for name, column in table.columns.items()
    }
    return replace(log, event_columns={**log.event_columns, **extras})


def _free_name(name: str, log: EventLog, table: SideTable) -> str:
    return f"{name} ({table.title})" if name in (USER, *log.column_names) else name
