"""Product and user tables, with one row for each id so that no event is ever multiplied."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Flags, Ints
from recsys.core.errors import RecsysError
from recsys.data.catalogue import Catalogue
from recsys.data.cells import as_ids, composed, text
from recsys.data.ids import codes_in, in_id_order, nullable, united
from recsys.data.log import USER
from recsys.ingest.aliases import USUAL, role_fit
from recsys.ingest.formats.raw_table import INDEX_COLUMNS
from recsys.ingest.inputs import TablesLike
from recsys.ingest.planning.mapping import by_alias, column_list, find_column
from recsys.ingest.settings import Reading
from recsys.ingest.tables import read_table

_TITLES = {"item": "product table", "user": "user table"}


@dataclass(frozen=True)
class SideTable:
    role: str  # "item" or "user"
    ids: pa.Array
    columns: dict[str, pa.DictionaryArray]  # A value for each id.
    n_repeats: int
    unwanted: Flags | None = None  # The rows that a filter leaves out.

    @property
    def title(self) -> str:
        return _TITLES[self.role]

    def rows_of(self, ids: pa.Array) -> pa.Array:
        """The row of each id, or null."""
        return nullable(codes_in(self.ids, ids))

    def describe(self, own: Catalogue, taken: Collection[str]) -> Catalogue:
        """A log's items or users with these columns, named apart from the log's `taken` ones.

        The table's names of items come before the log's own. Its items without events are added.
        """
        own = self._with_new_items(own) if self.role == "item" else own
        rows, names = self.rows_of(own.ids), own.names
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        heading = find_column(list(columns), "name") or by_alias(list(columns), "item_name")
        if heading and self.role == "item":
            listed = composed(text(columns.pop(heading)))
            names = listed if names is None else pc.coalesce(listed, names)
        apart = {name: f"{name} ({self.title})" for name in (USER, *taken)}
        return Catalogue(own.ids, names, {apart.get(n, n): c for n, c in columns.items()})

    def _with_new_items(self, own: Catalogue) -> Catalogue:
        is_new = codes_in(own.ids, self.ids) < 0
        if is_new.all():  # Its ids are spelled otherwise, which `notes` tells.
            return own
        new = self.ids.filter(is_new if self.unwanted is None else is_new & ~self.unwanted)
        return Catalogue.described(united([own.ids, new])[0], [own]) if len(new) else own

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


def read_side_table(
    source: TablesLike, role: str, log_column: str | None, reading: Reading
) -> SideTable:
    """The table of items or users. Its ids are in a column named like the log's, or by an alias."""
    if not log_column:
        raise RecsysError(
            f"The log has no {role} column for the {_TITLES[role]} to join on. "
            f"Choose one (--column {role}=NAME), or leave the table out."
        )
    table = read_table(source, reading.for_side_table())
    names = table.column_names
    key = find_column(names, log_column) or key_column(names, role)
    if not key:
        raise RecsysError(
            f"The {_TITLES[role]} has no column of {role} ids. Name it '{log_column}', as in the "
            f"log, or '{role}_id'. {column_list(names)}"
        )
    table = table.filter(table[key].is_valid())
    owners = as_ids(table[key].combine_chunks()).dictionary_encode()
    owner, n_ids = np.asarray(owners.indices), len(owners.dictionary)
    columns = {
        name: most_frequent(value_counts(owner, table[name].combine_chunks()), n_ids)
        for name in names
        if name not in (key, *INDEX_COLUMNS)
    }
    return SideTable(role, owners.dictionary, columns, len(table) - n_ids)


def key_column(names: list[str], role: str) -> str | None:
    """A usual name, else `id`, else a name that is built like one."""
    named = by_alias(names, role)
    return named if named and role_fit(named, role) >= USUAL else find_column(names, "id") or named


def value_counts(owner: Ints, values: pa.Array) -> pa.Table:
    """The `count` of each `owner` and `value`."""
    coded = values.dictionary_encode()
    pairs = pa.table({"owner": owner, "value": coded.indices}).drop_null()
    if len(pairs):
        counts = pairs.group_by(["owner", "value"]).aggregate([([], "count_all")])
    else:  # Grouping takes a slow import.
        counts = pairs.append_column("count_all", pa.nulls(0, pa.int64()))
    spelled = coded.dictionary.take(counts["value"].combine_chunks())
    return pa.table({"owner": counts["owner"], "value": spelled, "count": counts["count_all"]})


def most_frequent(counts: pa.Table, n_owners: int) -> pa.DictionaryArray:
    """Each owner's most frequent value, or null. Ties go to the first in sorted order.

    >>> counts = value_counts(np.array([0, 0, 0, 2, 2]), pa.array(list("abbdc")))
    >>> most_frequent(counts, 3).to_pylist()
    ['b', None, 'c']
    """
    coded = counts["value"].combine_chunks().dictionary_encode()
    spellings, rank = in_id_order(coded.dictionary)
    counts = counts.set_column(1, "value", pa.array(rank[np.asarray(coded.indices)]))
    counts = counts.sort_by([("count", "descending"), ("value", "ascending")])
    owners, firsts = np.unique(np.asarray(counts["owner"]), return_index=True)
    best = np.full(n_owners, -1, np.int32)
    best[owners] = np.asarray(counts["value"])[firsts]
    return pa.DictionaryArray.from_arrays(nullable(best), spellings)
