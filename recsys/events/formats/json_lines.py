"""JSON Lines: one event on each line, or one session with a list of events."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from recsys.errors import RecsysError
from recsys.events import limits
from recsys.events.formats.blob import Blob, Block, blocks
from recsys.events.formats.nested import EVENT_LISTS, as_json, flatten, inner_name
from recsys.events.formats.sheet import Broken, Piece, Rows, Sheet, column_names
from recsys.events.reasons import MENDS, NOT_JSON

_Parsed = tuple[dict[str, pa.Array], Any, list[Broken]]  # Columns, their lines, and the rest.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def json_sheet(blob: Blob, encoding: str) -> Sheet:
    """The keys of the first block are the sheet's columns."""
    read = partial(blocks, blob, encoding, limits.JSON_LINE_CHARACTERS)
    keys = list(_line_by_line(next(read()), blob.name)[0])
    if not keys:
        raise RecsysError(f"{blob.name} is not JSON Lines. {MENDS[NOT_JSON]}")
    columns = column_names(keys, blob.name)

    def parse(block: Block) -> Rows:
        found, lines, broken = _at_once(block) or _line_by_line(block, blob.name)
        absent = pa.nulls(len(lines), pa.string())
        cells = pa.record_batch([found.get(key, absent) for key in keys], columns)
        return Rows(cells, lines, block.done, broken)

    def pieces() -> Iterator[Piece]:
        return (partial(parse, block) for block in read())

    return Sheet(blob.name, columns, pieces)


def _at_once(block: Block) -> _Parsed | None:
    """Arrow's reading of a block, unless it fails or may have respelled a value."""
    # Arrow's parser recurses, so it never sees a run of brackets that could nest deeply.
    if not block.data.startswith(b"{") or b"[[" in block.data:
        return None
    options = pa.json.ReadOptions(use_threads=False, block_size=len(block.data) + 1)
    try:
        table = pa.json.read_json(pa.py_buffer(block.data), options)
    except pa.ArrowException:
        return None
    if len(table) != block.n_lines or not all(map(_is_exact, table.schema.types)):
        return None
    columns, rows = flatten(table.combine_chunks().to_batches()[0])
    return columns, block.first_line + rows, []


def _is_exact(kind: pa.DataType) -> bool:
    if pa.types.is_list(kind):
        return pa.types.is_struct(kind.value_type) and _is_exact(kind.value_type)
    if pa.types.is_struct(kind):
        return all(_is_exact(field.type) for field in kind)
    return not (pa.types.is_floating(kind) or pa.types.is_timestamp(kind))


def _line_by_line(block: Block, source: str) -> _Parsed:
    """Numbers keep their spelling, and a broken line costs only itself."""
    rows, lines, broken = [], [], []
    for number, line in enumerate(block.data.decode().split("\n"), block.first_line):
        try:
            events = _events(_DECODER.decode(line)) if line.strip() else []
        except (ValueError, RecursionError):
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
