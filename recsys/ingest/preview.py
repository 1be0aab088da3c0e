"""A look at the first rows of some files, for choosing how to read them."""

from dataclasses import dataclass

import pyarrow as pa

from recsys.data.cells import tally
from recsys.ingest.formats.raw_table import RawTable
from recsys.ingest.inputs import TablesLike, open_each
from recsys.ingest.planning.mapping import Roles, by_columns, first_rows, propose
from recsys.ingest.settings import Columns, Reading

_ROWS = 20_000


@dataclass(frozen=True)
class Preview:
    tables: list[RawTable]  # They have the same columns.
    rows: pa.Table  # Text.

    @property
    def columns(self) -> list[str]:
        return self.tables[0].columns

    def common_values(self, column: str, beside: str | None = None) -> list[str]:
        """A column's values, most frequent first, in the rows that have something `beside` it."""
        rows = self.rows.filter(self.rows[beside].is_valid()) if beside else self.rows
        return [value for value, _ in tally(rows[column].drop_null()).most_common()]

    def roles(self, chosen: Columns) -> Roles:
        return Roles(**propose(self.tables, chosen).roles)


def preview(sources: TablesLike, reading: Reading) -> Preview:
    """Of tables that differ, this shows those that look most like a log."""

    def likeness(tables: list[RawTable]) -> tuple[bool, int]:
        roles = Roles(**propose(tables, Columns()).roles)
        is_log = bool(roles.item and (roles.session or roles.user))
        return is_log, 0 if is_log else len(roles.columns)

    every = (table for tables in open_each(sources, reading) for table in tables)
    tables = max(by_columns(every), key=likeness)
    return Preview(tables, pa.table(first_rows(tables, _ROWS)))
