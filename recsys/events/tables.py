"""Any supported file as one table of text."""

import pyarrow as pa

from recsys.errors import RecsysError
from recsys.events.cells import text
from recsys.events.formats.sheet import UNNAMED, Sheet
from recsys.events.reasons import MENDS
from recsys.events.settings import Reading
from recsys.events.sources import Source, open_sheets


def read_table(source: Source, encoding: str = "utf-8") -> pa.Table:
    """Text columns with one row per data row, in order. An empty cell is null.

    Title rows, blank rows and an unnamed index column are left out; a broken line is an error.
    """
    first, *others = open_sheets(source, Reading(encoding=encoding))
    for sheet in others:
        if sheet.columns != first.columns:
            raise RecsysError(
                f"{first.name} and {sheet.name} have different columns. "
                "Save the table that you want as a file of its own."
            )
    batches = [batch for sheet in (first, *others) for batch in _text_batches(sheet)]
    if not sum(map(len, batches)):
        raise RecsysError(f"{first.name} is empty: it has a header and no rows.")
    table = pa.Table.from_batches(batches)
    return table.select([name for name in table.column_names if not _is_spare(table, name)])


def _text_batches(sheet: Sheet) -> list[pa.RecordBatch]:
    batches = []
    for rows in sheet.batches():
        if rows.broken:
            line, reason, content = min(rows.broken)
            raise RecsysError(
                f"Line {line:,} of {sheet.name} is broken ({reason}): {content!r:.80}. "
                + MENDS[reason]
            )
        batches.append(pa.record_batch(list(map(text, rows.cells.columns)), sheet.columns))
    return batches


def _is_spare(table: pa.Table, name: str) -> bool:
    is_empty = table[name].null_count == len(table)
    return name in (f"{UNNAMED}0", "__index_level_0__") or (name.startswith(UNNAMED) and is_empty)
