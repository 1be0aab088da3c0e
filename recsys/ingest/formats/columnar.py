"""Parquet files and data frames, whose columns have types. Their line numbers count rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pyarrow.parquet as pq

from recsys.core.errors import RecsysError
from recsys.core.imports import reveal_pandas
from recsys.data.cells import is_digits
from recsys.data.log import ROLES
from recsys.ingest import limits
from recsys.ingest.formats.input_file import InputFile, check_unpacked, damaged
from recsys.ingest.formats.nested.flattening import flatten, is_list
from recsys.ingest.formats.nested.open_ended import Finder, Found, Survey, survey
from recsys.ingest.formats.raw_table import RawTable, column_names
from recsys.ingest.formats.typed import spelled_float
from recsys.ingest.settings import Reading

_BATCH_CELLS = 1 << 20
_BATCH_BYTES = 1 << 27


def parquet_table(file: InputFile, reading: Reading) -> RawTable:
    with _parquet(file) as parquet:
        schema, metadata = parquet.schema_arrow, parquet.metadata
        sizes = [metadata.row_group(group).num_rows for group in range(metadata.num_row_groups)]
        if min(sizes, default=0) < 0 or sum(sizes) != metadata.num_rows:
            raise damaged(file.name)
        batch_rows, coded = _batch_rows(file, metadata), _coded_texts(schema, metadata)

    def finders(groups: Sequence[int], start: int, n_rows: int) -> Iterator[Finder]:
        with _parquet(file, read_dictionary=coded) as parquet:
            batches = parquet.iter_batches(batch_rows, groups, use_threads=False) if n_rows else ()
            yield from _finders(_checked(batches, n_rows, file), file.name, start, n_rows)

    def parts() -> list[RawTable]:
        bare, starts = replace(found, sample=None), accumulate(sizes, initial=0)
        return [
            replace(bare.table(partial(finders, [group], start, size)), path=file.path)
            for group, (size, start) in enumerate(zip(sizes, starts, strict=False))
        ]

    every = partial(finders, range(len(sizes)), 0, sum(sizes))
    found = _survey(file.name, schema, every, reading)
    return replace(found.table(every), parts=parts if file.is_on_disk else list)


def frame_table(frame: Any, reading: Reading = Reading()) -> RawTable:
    """A pandas or Polars DataFrame, or an Arrow table."""
    name = "the DataFrame"
    table = _from_pandas(frame) if hasattr(frame, "iloc") else pa.table(frame)
    table = table.rename_columns(column_names(table.column_names, "The DataFrame"))
    if not table.num_columns:
        raise RecsysError("The DataFrame is empty: it has no columns.")
    batches = table.to_batches(max(1, _BATCH_CELLS // table.num_columns))
    light = [half for batch in batches for half in _halved(batch)]
    finders = partial(_finders, light, name, 0, len(table))
    roles = frame.attrs.get(ROLES, ()) if hasattr(frame, "iloc") else ()
    return replace(_survey(name, table.schema, finders, reading).table(finders), roles=roles)


@contextmanager
def _parquet(file: InputFile, **options: Any) -> Iterator[Any]:
    with file.open() as stream:
        try:
            # Buffered and not read ahead, so that memory does not grow with the file.
            yield pq.ParquetFile(
                stream, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True,
                **options,
            )  # fmt: skip
        except pa.ArrowException, OSError, UnicodeError, OverflowError:
            raise damaged(file.name) from None


def _checked(batches: Iterable[pa.RecordBatch], n_rows: int, file: InputFile) -> Iterator[Any]:
    """Arrow does not check that text is UTF-8, nor that it found every row."""
    size = 0
    for batch in batches:
        batch.validate(full=True)
        size, n_rows = size + batch.get_total_buffer_size(), n_rows - len(batch)
        check_unpacked(file.name, size, size, limits.UNPACKED_BYTES)
        yield batch
    if n_rows:
        raise damaged(file.name)


def _batch_rows(file: InputFile, metadata: Any) -> int:
    """How many rows make a batch of modest size. A row may hold lists, or long texts."""
    rows = _BATCH_CELLS
    texts = [at for at, leaf in enumerate(metadata.schema) if leaf.physical_type == "BYTE_ARRAY"]
    with _parquet(file, metadata=metadata, read_dictionary=texts) as parquet:
        for number in range(metadata.num_row_groups):
            group = metadata.row_group(number)
            if not (group.num_rows and group.num_columns):
                continue
            chunks = [group.column(at) for at in range(group.num_columns)]
            size = sum(chunk.total_uncompressed_size for chunk in chunks)
            for at in texts:
                if chunks[at].total_uncompressed_size * chunks[at].num_values > _BATCH_BYTES:
                    size += chunks[at].num_values * _longest_text(parquet, number, at)
            cells = len(chunks) * max(chunk.num_values for chunk in chunks)
            share = min(_BATCH_CELLS / max(1, cells), _BATCH_BYTES / max(1, size))
            rows = min(rows, int(share * group.num_rows))
    return max(1, rows)


def _coded_texts(schema: pa.Schema, metadata: Any) -> list[int]:
    """The text columns of a flat table that are so small that they must hold few values."""
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    if any(map(pa.types.is_nested, schema.types)) or metadata.num_columns != len(schema):
        return []
    sizes = (sum(g.column(at).total_uncompressed_size for g in groups) for at in range(len(schema)))
    return [
        at
        for at, (kind, size) in enumerate(zip(schema.types, sizes, strict=True))
        if kind in (pa.string(), pa.large_string()) and size < 2 * metadata.num_rows
    ]


def _longest_text(parquet: Any, group: int, leaf: int) -> int:
    """In a dictionary, from which a few bytes of the file can repeat it in every row."""
    first = parquet.reader.iter_batches(1, [group], [leaf], use_threads=False)
    column = next(first, pa.record_batch({"": [0]}))[0]
    while pa.types.is_nested(column.type):
        column = column.field(0) if pa.types.is_struct(column.type) else column.values
    if not pa.types.is_dictionary(column.type):
        return 0
    return int(pc.max(pc.binary_length(column.dictionary)).as_py() or 0)


def _halved(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    """Slices of modest size."""
    if len(batch) < 2 or sum(map(_size, batch.columns)) <= _BATCH_BYTES:
        yield batch
    else:
        yield from _halved(batch[: len(batch) // 2])
        yield from _halved(batch[len(batch) // 2 :])


def _size(column: pa.Array) -> int:
    """Its bytes, once each row has its own text."""
    if not pa.types.is_dictionary(column.type):
        is_view = pa.types.is_string_view(column.type)
        return int((column.cast(pa.large_string()) if is_view else column).nbytes)
    if column.type.value_type not in (pa.string(), pa.large_string(), pa.string_view()):
        return int(column.indices.nbytes)
    lengths = pc.binary_length(column.dictionary.cast(pa.large_string()))
    return int(pc.sum(lengths.take(column.indices)).as_py() or 0)


def _from_pandas(frame: Any) -> pa.Table:
    reveal_pandas()
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    columns = []
    for _, column in frame.items():
        try:
            columns.append(pa.array(column, from_pandas=True))
        except pa.ArrowException, OverflowError, TypeError:  # Mixed types, or huge integers.
            spelled = column.astype(object).map(_spell, na_action="ignore")
            columns.append(pa.array(spelled.astype("string"), from_pandas=True))
    return pa.table(columns, [str(name) for name in frame.columns])


def _spell(value: Any) -> str:
    is_float = isinstance(value, float | np.floating)
    return spelled_float(float(value), str(value)) if is_float else str(value)


def _survey(
    name: str, schema: pa.Schema, finders: Callable[[], Iterator[Finder]], reading: Reading
) -> Survey:
    """The schema tells the columns, unless there are lists."""
    if not schema.names:
        raise RecsysError(f"{name} is empty: it has no columns.")
    column_names(schema.names, name)  # Refuses too many.
    empty = _named_apart(
        pa.record_batch([pa.nulls(0, kind) for kind in schema.types], schema.names)
    )
    keys = list(flatten(empty, name)[0])
    if any(map(_has_list, schema.types)):
        return survey(name, finders, reading, keys)
    return Survey(name, keys)


def _named_apart(batch: pa.RecordBatch) -> pa.RecordBatch:
    return batch.rename_columns(column_names(batch.column_names, ""))


def _has_list(kind: pa.DataType) -> bool:
    if pa.types.is_struct(kind):
        return any(_has_list(field.type) for field in kind)
    return is_list(kind) or pa.types.is_map(kind)


def _is_coded(column: pa.Array) -> bool:
    """Few words can stay as codes. Digits are read faster as plain text."""
    if column.type != pa.dictionary(pa.int32(), pa.string()) or column.dictionary.null_count:
        return False
    return 4 * len(column.dictionary) < len(column) and not is_digits(column.dictionary)


def _finders(batches: Iterable[Any], name: str, first: int, n_rows: int) -> Iterator[Finder]:
    def find(batch: pa.RecordBatch, start: int) -> Found:
        batch = _named_apart(batch)
        is_flat = not any(map(pa.types.is_nested, batch.schema.types))
        coded = {key: batch[key] for key in batch.column_names if is_flat and _is_coded(batch[key])}
        columns, rows = flatten(batch.drop_columns(list(coded)), name)
        columns |= coded
        return Found(columns, 1 + first + start + rows, (start + len(batch)) / max(1, n_rows))

    start = 0
    for batch in batches:
        yield partial(find, batch, start)
        start += len(batch)
