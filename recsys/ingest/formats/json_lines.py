"""JSON Lines: one event on each line, or one session or order with a list of them."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.json

from recsys.core.errors import RecsysError
from recsys.ingest import limits
from recsys.ingest.formats.input_file import Block, InputFile, blocks
from recsys.ingest.formats.nested.flattening import flatten
from recsys.ingest.formats.nested.open_ended import Finder, Found, survey
from recsys.ingest.formats.nested.records import Row, rows_of
from recsys.ingest.formats.nesting import check_batch
from recsys.ingest.formats.raw_table import Broken, RawTable, column_names
from recsys.ingest.reasons import MENDS, NOT_JSON
from recsys.ingest.settings import Reading

_WIDE = 100  # Keys.


def json_table(file: InputFile, reading: Reading) -> RawTable:
    read = partial(blocks, file, reading.encoding_of(file.name), limits.JSON_LINE_CHARACTERS)
    parser = _Parser(file.name)

    def finders() -> Iterator[Finder]:
        return (partial(parser.parse, block) for block in read())

    if not parser.parse(next(read())).columns:  # This also shows the parser the usual types.
        raise RecsysError(f"{file.name} is not JSON Lines. {MENDS[NOT_JSON]}")
    return survey(file.name, finders, reading).table(finders)


class _Parser:
    """Arrow is many times quicker than Python, but reads only keys and types that it was given.

    A block that has any other is left to Python, and then its keys are given to Arrow too.
    """

    def __init__(self, source: str) -> None:
        self._source = source
        self._schema: pa.Schema | None = None
        self._keys: set[str] = set()

    def parse(self, block: Block) -> Found:
        if found := self._at_once(block):
            return found
        found = _line_by_line(block, self._source)
        if self._schema is not None or block.first_line == 1:
            self._learn(block, found)
        return found

    def _at_once(self, block: Block) -> Found | None:
        if self._schema is None or not block.data.startswith(b"{"):
            return None
        width = len(self._keys)  # Arrow gives each object a cell for every key.
        if width > _WIDE and 8 * width * block.data.count(b"{") > limits.BATCH_BYTES:
            return None
        options = pa.json.ParseOptions(self._schema, unexpected_field_behavior="error")
        try:
            table = _read(block.data, options)
        except pa.ArrowInvalid:
            return None
        if len(table) != block.n_lines:
            return None
        columns, rows = flatten(table.combine_chunks().to_batches()[0], self._source)
        return Found(columns, block.first_line + rows, block.done)

    def _learn(self, block: Block, found: Found) -> None:
        """Arrow infers types only from lines that Python has read: endless nesting crashes it."""
        self._keys.update(found.columns)
        lines = block.data.split(b"\n")
        sound = b"\n".join(lines[number - block.first_line] for number in np.unique(found.lines))
        with suppress(ValueError, pa.ArrowException):
            schema = pa.schema(_exact(pa.struct(_read(sound).schema)))
            self._schema = pa.unify_schemas([self._schema or schema, schema])


def _exact(kind: pa.DataType) -> pa.DataType:
    """The type with which Arrow reads such values without respelling them."""
    if pa.types.is_struct(kind):
        return pa.struct({field.name: _exact(field.type) for field in kind})
    if pa.types.is_list(kind) and (
        pa.types.is_struct(kind.value_type) or pa.types.is_null(kind.value_type)
    ):
        return pa.list_(_exact(kind.value_type))
    if pa.types.is_floating(kind) or pa.types.is_list(kind):
        raise ValueError
    return pa.string() if pa.types.is_timestamp(kind) else kind


def _read(data: bytes, options: pa.json.ParseOptions | None = None) -> pa.Table:
    whole = pa.json.ReadOptions(use_threads=False, block_size=len(data) + 1)
    table = pa.json.read_json(pa.py_buffer(data), whole, options)
    table.validate()
    return table


def _line_by_line(block: Block, source: str) -> Found:
    """A broken line costs only itself."""
    rows: list[Row] = []
    lines, broken, size = [], [], 0
    for number, line in enumerate(block.data.decode().split("\n"), block.first_line):
        try:
            events = rows_of(line, source) if line.strip() else []
        except ValueError, RecursionError:
            broken.append(Broken(number, NOT_JSON, line))
            continue
        if len(events) > 1:
            size += sum(sum(map(len, filter(None, row.values()))) + 30 * len(row) for row in events)
            check_batch(size, source)
        rows += events
        lines += [number] * len(events)
    keys = list(dict.fromkeys(key for row in rows for key in row))
    column_names(keys, source)  # Refuses too many, before each gets a column.
    check_batch(4 * len(keys) * len(rows), source)
    columns = {key: pa.array([row.get(key) for row in rows], pa.string()) for key in keys}
    return Found(columns, np.array(lines, np.int64), block.done, broken)
