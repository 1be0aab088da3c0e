"""Keep or drop rows by a column's values."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Flags
from recsys.core.errors import RecsysError
from recsys.data.cells import by_distinct, flags, matches, text
from recsys.ingest.formats.raw_table import RawTable
from recsys.ingest.planning.joins import SideTable
from recsys.ingest.planning.mapping import column_list, find_column
from recsys.ingest.settings import Filter


@dataclass(frozen=True)
class RowFilter:
    rule: Filter
    column: str
    side_table: SideTable | None  # Where the column is, if not in the log.

    def apply(self, cells: pa.Array) -> tuple[Flags, set[tuple[Filter, str]]]:
        """The rows that it leaves out, and those of its values that some row has."""
        coded = by_distinct(cells)
        present, wanted = by_value(coded.dictionary), by_value(pa.array(self.rule.values))
        is_listed = flags(pc.is_in(present, wanted))[np.asarray(coded.indices)]
        found = pa.array(self.rule.values).filter(pc.is_in(wanted, present)).to_pylist()
        return is_listed == self.rule.drop, {(self.rule, value) for value in found}

    def require_match(self, found: Collection[tuple[Filter, str]], table: RawTable) -> None:
        """A value that no row has is a slip of the keys, and must not pass for a filter."""
        columns = self.side_table.columns if self.side_table else table.sample.cells
        for value in self.rule.values:
            if (self.rule, value) not in found:
                known = text(columns[self.column]).drop_null().unique()[:1000].to_pylist()
                spellings = {each.casefold(): each for each in known}
                near = [spellings[k] for k in get_close_matches(value.casefold(), spellings, 5, 0)]
                raise RecsysError(
                    f"No row has '{value}' in the column '{self.column}'. Remove it from the "
                    f"filter, or spell it as the file does: {', '.join(near):.200}."
                )


def locate(rule: Filter, table: RawTable, side_tables: Sequence[SideTable]) -> RowFilter:
    places = [(table.columns, None), *((list(each.columns), each) for each in side_tables)]
    for columns, side_table in places:
        if column := find_column(columns, rule.column):
            return RowFilter(rule, column, side_table)
    every = [name for columns, _ in places for name in columns]
    raise RecsysError(f"There is no column '{rule.column}' to filter by. {column_list(every)}")


def filtered(table: SideTable, filters: Sequence[RowFilter], item_column: str | None) -> SideTable:
    """A product that a filter leaves out of the log must not come back as a new one."""
    unwanted = np.zeros(len(table.ids), bool)
    for each in filters:
        if each.side_table is table:
            unwanted |= each.apply(text(table.columns[each.column]))[0]
        elif not each.side_table and each.column == item_column:
            unwanted |= each.apply(table.ids)[0]
    return replace(table, unwanted=unwanted)


def by_value(cells: pa.Array) -> pa.Array:
    """One spelling for each number, and for true and false.

    >>> by_value(pa.array(["0.0", "2,50", "007", "TRUE", None, "1,000"])).to_pylist()
    ['0', '2.5', '007', 'true', '', '1,000']
    """
    spelled = text(cells).fill_null("")
    spelled = pc.replace_substring_regex(spelled, r"^(-?\d+),(\d\d?)$", r"\1.\2")
    spelled = pc.replace_substring_regex(spelled, r"^(-?\d+)(?:\.0*|(\.\d*[1-9])0+)$", r"\1\2")
    return pc.if_else(matches(spelled, "(?i)^(?:true|false)$"), pc.ascii_lower(spelled), spelled)
