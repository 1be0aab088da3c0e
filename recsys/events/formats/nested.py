"""Typed and nested Arrow columns as flat ones, with a row for each element of a list."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.arrays import Ints

EVENT_LISTS = ("events", "items")
"""The lists whose elements are events, in OTTO's layout and GA4's. Other lists stay one cell."""


def flatten(batch: pa.RecordBatch) -> tuple[dict[str, pa.Array], Ints]:
    """Flat columns by name, and the row of `batch` from which each of their rows comes."""
    columns = dict(zip(batch.column_names, batch.columns, strict=True))
    rows = np.arange(len(batch))
    if name := next((name for name in EVENT_LISTS if _holds_records(columns.get(name))), None):
        lists = columns.pop(name)
        lengths = np.asarray(pc.list_value_length(lists).fill_null(0), np.int64)
        elements = lists.flatten()
        rows = np.repeat(rows, np.maximum(lengths, 1))
        if not lengths.all():  # An empty list keeps a row, so that it is counted.
            is_real = lengths[rows] > 0
            elements = elements.take(pa.array(np.cumsum(is_real) - 1, mask=~is_real))
        columns = {outer: column.take(rows) for outer, column in columns.items()}
        for field, column in zip(elements.type, elements.flatten(), strict=True):
            columns[inner_name(name, field.name, field.name in columns)] = column
    return {name: leaf for entry in columns.items() for name, leaf in _leaves(*entry)}, rows


def inner_name(outer: str, inner: str, is_taken: bool) -> str:
    return f"{outer}.{inner}" if is_taken else inner


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _holds_records(column: pa.Array | None) -> bool:
    if column is None or not (pa.types.is_list(column.type) or pa.types.is_large_list(column.type)):
        return False
    return bool(pa.types.is_struct(column.type.value_type))


def _leaves(name: str, column: pa.Array) -> list[tuple[str, pa.Array]]:
    kind = column.type
    if pa.types.is_struct(kind):
        children = zip(kind, column.flatten(), strict=True)
        return [
            leaf for field, child in children for leaf in _leaves(f"{name}.{field.name}", child)
        ]
    if pa.types.is_dictionary(kind):
        return _leaves(name, column.dictionary_decode())
    is_typed = pa.types.is_integer(kind) or pa.types.is_floating(kind)
    if is_typed or pa.types.is_timestamp(kind):
        return [(name, column)]
    try:
        return [(name, column.cast(pa.string()))]
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:  # Lists, raw bytes and the like.
        spell = as_json if pa.types.is_nested(kind) else str
        cells = [None if value is None else spell(value) for value in column.to_pylist()]
        return [(name, pa.array(cells, pa.string()))]
