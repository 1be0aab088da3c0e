"""JSON Lines: one event on each line, or one session with a list of events."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from recsys.arrays import Ints
from recsys.errors import RecsysError
from recsys.events import limits
from recsys.events.formats.blob import Blob, Block, blocks
from recsys.events.formats.nested import EVENT_LISTS, as_json, flatten, inner_name
from recsys.events.formats.sheet import Broken, Piece, Rows, Sheet, column_names
from recsys.events.reasons import MENDS, NOT_JSON

_Parsed = tuple[dict[str, pa.Array], Ints, list[Broken]]  # Columns, their lines, and the rest.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def json_sheet(blob: Blob, encoding: str) -> Sheet:
    """The keys in the first block are the sheet's columns."""
    read = partial(blocks, blob, encoding, limits.JSON_LINE_CHARACTERS)
    first = next(read())
    found, sound_lines, _ = _line_by_line(first, blob.name)
    if not (keys := list(found)):
        raise RecsysError(f"{blob.name} is not JSON Lines. {MENDS[NOT_JSON]}")
    columns = column_names(keys, blob.name)
    every_line = first.data.split(b"\n")
    schema = _exact_schema(b"\n".join(every_line[n - 1] for n in np.unique(sound_lines)))

    def parse(block: Block) -> Rows:
        found, lines, broken = _at_once(block, schema) or _line_by_line(block, blob.name)
        absent = pa.nulls(len(lines), pa.string())
        cells = pa.record_batch([found.get(key, absent) for key in keys], columns)
        return Rows(cells, lines, block.done, broken)

    def pieces() -> Iterator[Piece]:
        return (partial(parse, block) for block in read())

    return Sheet(blob.name, columns, pieces)


def _exact_schema(sound_lines: bytes) -> pa.Schema | None:
    """The types with which Arrow reads lines like these without respelling a value, if any.

    Arrow infers types only from lines that Python could read: endless nesting would crash it.
    """
    try:
        return pa.schema(_exact(pa.struct(_read(sound_lines).schema)))
    except ValueError, RecursionError:
        return None


def _exact(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct({field.name: _exact(field.type) for field in kind})
    if pa.types.is_list(kind) and pa.types.is_struct(kind.value_type):
        return pa.list_(_exact(kind.value_type))
    if pa.types.is_floating(kind) or pa.types.is_list(kind):
        raise ValueError
    return pa.string() if pa.types.is_timestamp(kind) or pa.types.is_null(kind) else kind


def _read(data: bytes, options: pa.json.ParseOptions | None = None) -> pa.Table:
    whole = pa.json.ReadOptions(use_threads=False, block_size=len(data) + 1)
    return pa.json.read_json(pa.py_buffer(data), whole, options)


def _at_once(block: Block, schema: pa.Schema | None) -> _Parsed | None:
    """Arrow's reading, which is many times quicker, if every line fits the schema."""
    if schema is None or not block.data.startswith(b"{"):
        return None
    options = pa.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore")
    try:
        table = _read(block.data, options)
    except pa.ArrowInvalid:
        return None
    if len(table) != block.n_lines:
        return None
    columns, rows = flatten(table.combine_chunks().to_batches()[0])
    return columns, block.first_line + rows, []


def _line_by_line(block: Block, source: str) -> _Parsed:
    """Numbers keep their spelling, and a broken line costs only itself."""
    rows, lines, broken = [], [], []
    for number, line in enumerate(block.data.decode().split("\n"), block.first_line):
        try:
            events = _events(_DECODER.decode(line)) if line.strip() else []
        except ValueError, RecursionError:
            broken.append(Broken(number, NOT_JSON, line))
            continue
        rows += events
        lines += [number] * len(events)
    keys = list(dict.fromkeys(key for row in rows for key in row))
    column_names(keys, source)  # Refuses too many, before each gets a column.
    columns = {key: pa.array([row.get(key) for row in rows], pa.string()) for key in keys}
    return columns, np.array(lines, np.int64), broken


def _events(record: Any) -> list[dict[str, bytes | None]]:
    """The rows that `flatten` would make of one record."""
    if not isinstance(record, dict):
        raise ValueError
    for name in EVENT_LISTS:
        events = record.get(name)
        if isinstance(events, list) and all(isinstance(event, dict) for event in events):
            del record[name]
            outer = _cells(record)
            return [
                outer | _cells({inner_name(name, k, k in record): v for k, v in event.items()})
                for event in events or [{}]
            ]
    return [_cells(record)]


def _cells(record: dict[str, Any], prefix: str = "") -> dict[str, bytes | None]:
    """Encoding raises on half a surrogate pair, which JSON can hold and Arrow cannot."""
    cells: dict[str, bytes | None] = {}
    for key, value in record.items():
        name = (prefix + key).encode().decode()
        if isinstance(value, dict):
            cells |= _cells(value, f"{name}.")
        elif value is None:
            cells[name] = None
        else:
            cells[name] = (value if isinstance(value, str) else as_json(value)).encode()
    return cells
