"""A look at a source's first rows, for choosing how to read it."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from recsys.events.cells import text
from recsys.events.formats.sheet import Sheet
from recsys.events.mapping import Roles, propose_roles
from recsys.events.settings import Columns, Reading
from recsys.events.sources import Source, open_sheets

_ROWS = 20_000


@dataclass(frozen=True)
class Preview:
    name: str
    rows: pa.Table  # Text.
    has_header: bool

    @property
    def columns(self) -> list[str]:
        return list(self.rows.column_names)

    @property
    def nbytes(self) -> int:
        return int(self.rows.nbytes)

    def common_values(self, column: str, beside: str | None = None) -> list[str]:
        """A column's values, most frequent first, in the rows that have something `beside` it."""
        rows = self.rows.filter(self.rows[beside].is_valid()) if beside else self.rows
        counts = pc.value_counts(rows[column].drop_null())
        order = pc.array_sort_indices(counts.field("counts"), order="descending")
        values: list[str] = counts.field("values").take(order).to_pylist()
        return values

    def roles(self, chosen: Columns) -> Roles:
        return propose_roles(self, chosen)


def preview(source: Source, reading: Reading) -> Preview:
    """Of a zip or a workbook, this shows the table that looks most like a log."""

    def is_log(sheet: Sheet) -> bool:
        roles = propose_roles(sheet, Columns())
        return bool(roles.item and (roles.session or roles.user))

    sheet = max(open_sheets(source, reading), key=is_log)
    cells = sheet.sample.cells[:_ROWS]
    return Preview(
        sheet.name, pa.table(list(map(text, cells.columns)), sheet.columns), sheet.has_header
    )
