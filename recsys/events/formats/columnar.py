"""Parquet files and data frames, whose columns have types. Their line numbers count rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa
lazy import pyarrow.parquet as pq

from recsys.errors import RecsysError
from recsys.events.formats.blob import Blob, damaged
from recsys.events.formats.nested import flatten
from recsys.events.formats.sheet import Piece, Rows, Sheet, column_names

_BATCH_CELLS = 1 << 20


def parquet_sheet(blob: Blob) -> Sheet:
    with _parquet(blob) as file:
        columns = _columns(file.schema_arrow, blob.name)
        n_rows = file.metadata.num_rows
        cells_per_row = len(columns)
        if n_rows and (group := file.metadata.row_group(0)).num_rows:  # A row may hold lists.
            values = max(group.column(index).num_values for index in range(group.num_columns))
            cells_per_row *= max(1, values // group.num_rows)

    def pieces() -> Iterator[Piece]:
        with _parquet(blob) as file:
            batches = file.iter_batches(max(1, _BATCH_CELLS // cells_per_row), use_threads=False)
            yield from _pieces(batches, columns, n_rows)

    return Sheet(blob.name, columns, pieces)


def frame_sheet(frame: Any) -> Sheet:
    """A pandas or Polars DataFrame, or an Arrow table."""
    table = _from_pandas(frame) if hasattr(frame, "iloc") else pa.table(frame)
    table = table.rename_columns(column_names(table.column_names, "The DataFrame"))
    columns = _columns(table.schema, "The DataFrame")
    batches = table.to_batches(max(1, _BATCH_CELLS // len(columns)))
    return Sheet("the DataFrame", columns, partial(_pieces, batches, columns, len(table)))


@contextmanager
def _parquet(blob: Blob) -> Iterator[Any]:
    with blob.open() as stream:
        try:
            # Buffered and not read ahead, so that memory does not grow with the file.
            yield pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False)
        except pa.ArrowException, OSError, UnicodeError:
            raise damaged(blob.name) from None


def _from_pandas(frame: Any) -> pa.Table:
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    columns = []
    for _, column in frame.items():
        try:
            columns.append(pa.array(column, from_pandas=True))
        except pa.ArrowException, OverflowError:  # Mixed types, or integers past 64 bits.
            columns.append(pa.array(column.astype("string"), from_pandas=True))
    return pa.table(columns, [str(name) for name in frame.columns])


def _columns(schema: pa.Schema, source: str) -> list[str]:
    if not schema.names:
        raise RecsysError(f"{source} is empty: it has no columns.")
    return column_names(list(flatten(pa.RecordBatch.from_pylist([], schema))[0]), source)


def _pieces(batches: Any, columns: list[str], n_rows: int) -> Iterator[Piece]:
    def parse(batch: pa.RecordBatch, start: int) -> Rows:
        cells, rows = flatten(batch)
        done = (start + len(batch)) / max(1, n_rows)
        return Rows(pa.record_batch(list(cells.values()), columns), 1 + start + rows, done)

    start = 0
    for batch in batches:
        yield partial(parse, batch, start)
        start += len(batch)
