"""Tables as CSV, xlsx or Parquet."""

import gzip
import io
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import reduce
from itertools import chain
from pathlib import Path
from typing import IO, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd
lazy import pyarrow.parquet as pq

from recsys.core.errors import RecsysError
from recsys.core.files import as_path, atomic
from recsys.core.imports import reveal_pandas
from recsys.core.threads import mapped_ahead
from recsys.data.cells import bytes_of
from recsys.export.xlsx import XLSX_ROWS as XLSX_ROWS
from recsys.export.xlsx import write_xlsx

FORMATS = ("csv", "xlsx", "parquet")
_ROWS_AT_ONCE = 50_000
_FORMULA_MARKS = ("=", "+", "-", "@", "\t", "\r")
# A negative number runs nothing, be it alone, in a list, or before a submission's `_clicks`.
_NUMBERS = r"^-[0-9]+(\.[0-9]+)?(( -?[0-9]+)*|_[a-z]+)$"

type Tables = pa.Table | Iterable[pa.Table]
"""A table, or its consecutive parts."""


def write_table(tables: Tables | pd.DataFrame, path: str | Path) -> None:
    """Write a table. Text that a spreadsheet would run as a formula stays text.

    Args:
        tables: A DataFrame, an Arrow table, or the consecutive parts of one.
        path: The file, whose ending decides the format: .csv, .csv.gz, .xlsx or .parquet.
    """
    if hasattr(tables, "iloc"):
        reveal_pandas()
        tables = pa.Table.from_pandas(tables, preserve_index=False)
    path = as_path(path)
    file_format = format_of(path, FORMATS)
    with open_output(path) as file:
        _write(tables, file_format, file)


def table_bytes(tables: Tables, file_format: str) -> bytes:
    file = io.BytesIO()
    _write(tables, file_format, file)
    return file.getvalue()


def format_of(path: Path, formats: tuple[str, ...]) -> str:
    """The format that a path to write to ends in. CSV may be gzipped."""
    name = path.name.lower()
    suffix = "csv" if name.endswith(".csv.gz") else name.rpartition(".")[2]
    if suffix not in formats:
        endings = ", ".join(f".{ending}" for ending in formats).replace(".csv", ".csv, .csv.gz")
        raise RecsysError(f"Cannot write {path.name}: end its name in one of {endings}.")
    if not path.parent.is_dir():
        raise RecsysError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    return suffix


@contextmanager
def open_output(path: Path) -> Iterator[IO[bytes]]:
    """A file that appears once it is whole, gzipped if its name says so."""
    with atomic(path) as draft, draft.open("wb") as file:
        if path.suffix.lower() != ".gz":
            yield file
            return
        with gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0) as packed:
            yield cast(IO[bytes], packed)


def csv_field(text: pa.Array) -> pa.Array:
    """Text as CSV: quoted where needed, and after an apostrophe if a spreadsheet would run it."""
    data = bytes_of(text)[1].tobytes()
    if marks := [mark for mark in _FORMULA_MARKS if mark.encode() in data]:
        is_formula = reduce(pc.or_, (pc.starts_with(text, mark) for mark in marks))
        if pc.any(is_formula).as_py():
            is_formula = pc.and_not(is_formula, pc.match_substring_regex(text, _NUMBERS))
            text = pc.if_else(is_formula, pc.binary_join_element_wise("'", text, ""), text)
    if not any(mark in data for mark in b'",\r\n'):
        return text
    needs_quotes = pc.match_substring_regex(text, r'[",\r\n]')
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, quoted, text)


def lines_of(*pieces: pa.Array | str) -> memoryview:
    """The bytes of one line for each row of the pieces."""
    lines = pc.binary_join_element_wise(*pieces, "\n", "", null_handling="replace")
    return bytes_of(lines)[1].data


def _write(tables: Tables, file_format: str, file: IO[bytes]) -> None:
    parts = iter(
        tables if isinstance(tables, Iterable) and not hasattr(tables, "schema") else [tables]
    )
    if not isinstance(first := next(parts, None), pa.Table):
        raise RecsysError("Give a DataFrame or an Arrow table to write, such as lists.to_frame().")
    writer = {"csv": _write_csv, "xlsx": write_xlsx, "parquet": _write_parquet}[file_format]
    if file_format != "parquet":
        _check_flat(first.schema)
    writer(first.schema, chain([first], parts), file)


def _check_flat(schema: pa.Schema) -> None:
    for field in schema:
        if pa.types.is_nested(field.type):
            raise RecsysError(f"Column '{field.name}' holds lists or records. Write Parquet.")


def _write_csv(schema: pa.Schema, parts: Iterator[pa.Table], file: IO[bytes]) -> None:
    file.write(b"\xef\xbb\xbf")  # Without this mark, Excel garbles all but ASCII.
    file.write(",".join(_cells(pa.array(schema.names)).to_pylist()).encode() + b"\n")
    batches = (batch for part in parts for batch in part.to_batches(_ROWS_AT_ONCE))
    with closing(mapped_ahead(_csv_lines, batches)) as lines:
        file.writelines(lines)


def _csv_lines(batch: pa.RecordBatch) -> memoryview:
    pieces = chain.from_iterable((",", _cells(column)) for column in batch.columns)
    return lines_of(*list(pieces)[1:])


def _cells(column: pa.Array) -> pa.Array:
    text = pc.cast(column, pa.string())
    kinds = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal
    return text if any(is_number(column.type) for is_number in kinds) else csv_field(text)


def _write_parquet(schema: pa.Schema, parts: Iterator[pa.Table], file: IO[bytes]) -> None:
    first = next(parts)
    spread = first.take(np.arange(0, len(first), 1 + len(first) // 1000))
    # To look each of many ids up in a dictionary takes most of the time, and saves little room.
    coded = [
        name
        for name, cells in zip(schema.names, spread.columns, strict=True)
        if cells.type not in (pa.string(), pa.large_string())
        or 2 * len(cells.unique()) <= len(cells)
    ]
    with pq.ParquetWriter(file, schema, use_dictionary=coded) as writer:
        list(mapped_ahead(writer.write_table, chain([first], parts), threads=1))
