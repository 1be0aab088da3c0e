"""Columns of any Arrow type as cells: numbers, times or text, in which no two ids become one."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.imports import reveal_pandas
from recsys.data.cells import EXACT_DOUBLES, flags, matches, text
from recsys.ingest.formats.nesting import as_json

_EXACT_FLOATS = frozendict({16: 2.0**11, 32: 2.0**24, 64: EXACT_DOUBLES})  # By their bits.


def as_cells(column: pa.Array) -> pa.Array:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return as_cells(column.dictionary).take(column.indices)
    if pa.types.is_integer(kind) or pa.types.is_timestamp(kind):
        return column
    if pa.types.is_floating(kind):
        return _floats(column)
    if pa.types.is_decimal(kind):
        return _decimals(column)
    if pa.types.is_large_string(kind):  # A slice of one keeps offsets that may be past 2 GiB.
        column = pa.concat_arrays([column])
    try:
        return column.cast(pa.string())
    except pa.ArrowInvalid, pa.ArrowNotImplementedError:  # Lists, raw bytes and the like.
        reveal_pandas()  # Only its times hold nanoseconds.
        spell = as_json if pa.types.is_nested(kind) else str
        cells = [None if value in (None, []) else spell(value) for value in column.to_pylist()]
        return pa.array(cells, pa.string())


def inexact(number: float) -> str:
    """A float too large to tell whole numbers apart. Its exponent marks an id as damaged.

    >>> inexact(2.0**60), inexact(1e20)
    ('1.152921504606847E+18', '1.0E+20')
    """
    return np.format_float_scientific(number, trim="0").upper()


def spelled_float(number: float, usual: str) -> str:
    """Its `usual` spelling, unless it has lost the last digits of a whole number."""
    return inexact(number) if EXACT_DOUBLES <= abs(number) < np.inf else usual


def _floats(column: pa.Array) -> pa.Array:
    bits = column.type.bit_width
    if bits == 64:  # `text` gives those an exponent.
        return column
    column = column.cast(pa.float32())
    is_large = pc.greater_equal(pc.abs(column), _EXACT_FLOATS[bits])
    if not (is_inexact := flags(pc.and_(is_large, pc.is_finite(column)))).any():
        return column
    coded = column.filter(is_inexact).dictionary_encode()
    spelled = pa.array(map(inexact, coded.dictionary.to_numpy()), pa.string())
    return pc.replace_with_mask(text(column), is_inexact, spelled.take(coded.indices))


def _decimals(column: pa.Array) -> pa.Array:
    """
    >>> _decimals(pa.array(["120", "0", "2.5"]).cast(pa.decimal128(38, 9))).to_pylist()
    ['120', '0', '2.5']
    """
    cells = column.cast(pa.string())
    if (has_exponent := matches(cells, "E")).any():
        plain = [f"{number:f}" for number in column.filter(has_exponent).to_pylist()]
        cells = pc.replace_with_mask(cells, has_exponent, pa.array(plain, pa.string()))
    return pc.utf8_rtrim(pc.utf8_rtrim(cells, "0"), ".") if column.type.scale > 0 else cells
