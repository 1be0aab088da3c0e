"""Make files in memory, and see what the formats make of them."""

import io
import json
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from recsys.data.cells import text
from recsys.ingest.formats.nested.open_ended import with_late_columns
from recsys.ingest.inputs import open_tables
from recsys.ingest.settings import Reading


@with_late_columns
def rows_in(source, **settings):
    """Each row's filled cells, as text."""
    return [
        {name: cell for name, cell in row.items() if cell is not None}
        for table in open_tables(source, Reading(**settings))
        for rows in table.batches()
        for row in pa.table(list(map(text, rows.cells.columns)), table.columns).to_pylist()
    ]


def only_table(source, **settings):
    (table,) = open_tables(source, Reading(**settings))
    return table


def broken_in(source, **settings):
    batches = only_table(source, **settings).batches()
    return sorted((broken.line, broken.reason) for rows in batches for broken in rows.broken)


def zipped(members, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return packed.getvalue()


def workbook(*sheets, hidden=()):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"Page{number}")
        sheet.sheet_state = "hidden" if number in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def parquet(table, **options):
    if isinstance(table, list):
        table = pa.Table.from_struct_array(pa.array(table))
    saved = io.BytesIO()
    pq.write_table(pa.table(table), saved, **options)
    return saved.getvalue()


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)
