"""Nested Arrow columns as flat ones, by the rules of `nesting`."""

from collections.abc import Iterable, Iterator
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Ints
from recsys.data.cells import missing, text
from recsys.ingest.formats import nesting
from recsys.ingest.formats.raw_table import column_names
from recsys.ingest.formats.typed import as_cells

type FlatColumns = dict[str, pa.Array]


def flatten(batch: pa.RecordBatch, source: str) -> tuple[FlatColumns, Ints]:
    """Flat columns by name, and the row of `batch` from which each of their rows comes."""
    return _flatten(zip(batch.column_names, batch.columns, strict=True), len(batch), source)


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _flatten(
    fields: Iterable[tuple[str, pa.Array]], n_rows: int, source: str
) -> tuple[FlatColumns, Ints]:
    columns: FlatColumns = {}
    lists: FlatColumns = {}
    for field in fields:
        for name, leaf in _leaves(*field, source):
            if is_list(leaf.type):
                lists[name] = leaf
            else:
                _add(columns, name, leaf)
    if not lists:
        return columns, np.arange(n_rows)

    counts, inner = np.zeros(n_rows, np.int64), {}
    for path in nesting.in_order_of_choice(lists):
        column, is_chosen = lists[path], counts == 0
        for key in nesting.own_item_keys(path, columns):
            is_chosen &= missing(columns[key])
        if not is_chosen.all():
            is_left = ~is_chosen & (_lengths(column) > 0)
            columns[path] = as_cells(column.take(pa.array(np.arange(n_rows), mask=~is_left)))
            column = column.take(pa.array(np.arange(n_rows), mask=~is_chosen))
        inner[path] = _elements(path, column, source)
        counts += inner[path][1]

    repeats = np.maximum(counts, 1)  # An empty list keeps a row, so that it is counted.
    _check_repeats(columns, repeats, source)
    rows = np.repeat(np.arange(n_rows), repeats)
    columns = {name: column.take(rows) for name, column in columns.items()}
    for path, (cells, lengths) in inner.items():
        if not lengths.all():
            is_real = lengths[rows] > 0
            places = pa.array(np.cumsum(is_real) - 1, mask=~is_real)
            cells = {key: column.take(places) for key, column in cells.items()}
        for key, column in cells.items():
            if (name := nesting.beside(path, key)) in columns:
                displaced = pc.if_else(columns[name].is_valid(), column, None)
                if displaced.null_count < len(displaced):
                    _add(columns, f"{path}.{key}", displaced)
            _add(columns, name, column)
    return columns, rows


def _elements(path: str, lists: pa.Array, source: str) -> tuple[FlatColumns, Ints]:
    """The flat columns of the lists' elements, and how many of their rows each list has."""
    elements, lengths = lists.flatten(), _lengths(lists)
    if pa.types.is_null(elements.type):
        return {}, np.zeros(len(lists), np.int64)
    is_records = pa.types.is_struct(elements.type)
    fields = _fields(elements).items() if is_records else [(nesting.element_key(path), elements)]
    columns, rows = _flatten(fields, len(elements), source)
    if len(rows) > len(elements):  # They hold lists of their own.
        owners = np.repeat(np.arange(len(lists)), lengths)
        lengths = np.bincount(owners[rows], minlength=len(lists))
    return columns, lengths


def _leaves(name: str, column: pa.Array, source: str) -> Iterator[tuple[str, pa.Array]]:
    """FlatColumns of cells, and the lists that may become rows."""
    kind = column.type
    if pa.types.is_map(kind):
        pair = pa.struct([("key", kind.key_type), ("value", kind.item_type)])
        yield from _leaves(name, column.cast(pa.list_(pair)), source)
    elif pa.types.is_struct(kind):
        for key, child in _fields(column).items():
            yield from _leaves(f"{name}.{key}", child, source)
    elif not is_list(kind):
        yield name, as_cells(column)
    elif pa.types.is_struct(kind.value_type) and (keys := nesting.pair_keys(kind.value_type.names)):
        yield from _pairs(name, column, keys, source)
    elif nesting.is_row_list(name):
        yield name, column
    else:
        yield name, as_cells(column)


def _pairs(
    name: str, lists: pa.Array, fields: list[str], source: str
) -> Iterator[tuple[str, pa.Array]]:
    keys, values = map(_fields(lists.flatten()).__getitem__, fields)
    if pa.types.is_struct(values.type) and (typed := nesting.typed_values(values.type.names)):
        values = reduce(pc.coalesce, [_text(_fields(values)[key]) for key in typed])
    values, owners = _text(values), np.repeat(np.arange(len(lists)), _lengths(lists))
    coded = _text(keys).fill_null("").dictionary_encode()
    column_names(coded.dictionary, source)  # Refuses too many, before each gets a column.
    nesting.check_batch(4 * len(coded.dictionary) * len(lists), source)
    codes = np.where(missing(values), -1, np.asarray(coded.indices))
    for code, key in enumerate(coded.dictionary.to_pylist()):
        found = np.flatnonzero(codes == code)
        counts = np.bincount(owners[found], minlength=len(lists))
        offsets = np.append(0, np.cumsum(counts)).astype(np.int32)
        each = pa.ListArray.from_arrays(offsets, values.take(found), mask=pa.array(counts == 0))
        yield f"{name}.{key}", pc.binary_join(each, ",")


def _add(columns: FlatColumns, name: str, cells: pa.Array) -> None:
    """Where there is such a column already, this fills its gaps."""
    if (held := columns.get(name)) is None or held.null_count == len(held):
        columns[name] = cells
    elif held.null_count and cells.null_count < len(cells):
        both = (held, cells) if held.type == cells.type else (_text(held), _text(cells))
        columns[name] = pc.coalesce(*both)


def _check_repeats(columns: FlatColumns, repeats: Ints, source: str) -> None:
    texts = [column for column in columns.values() if pa.types.is_string(column.type)]
    sizes = sum(np.asarray(pc.binary_length(column).fill_null(0), np.int64) for column in texts)
    nesting.check_batch(int(((sizes + 4 * len(columns)) * repeats).sum()), source)


def _fields(records: pa.Array) -> FlatColumns:
    return dict(zip(records.type.names, records.flatten(), strict=True))


def _lengths(lists: pa.Array) -> Ints:
    return np.asarray(pc.list_value_length(lists).fill_null(0), np.int64)


def _text(column: pa.Array) -> pa.Array:
    cells = as_cells(column)
    return cells if pa.types.is_string(cells.type) else text(cells)
