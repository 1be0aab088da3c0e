"""Small operations on columns of cells, which are text in some formats and typed in others."""

import unicodedata
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Array, Flags, Ints
from recsys.core.files import expect

EXACT_DOUBLES = 2.0**53
_BLANK_WORDS = pa.array(
    ["na", "n/a", "nan", "<na>", "nat", "null", "(null)", "none", "undefined", "\\n", "(not set)"]
)


def text(cells: pa.Array) -> pa.Array:
    """Cells as text without surrounding space. An empty cell is null.

    >>> text(pa.array([17850.0, 2.5, float("nan")])).to_pylist()
    ['17850', '2.5', None]
    """
    if isinstance(cells, pa.DictionaryArray) and len(cells.dictionary) < len(cells):
        return text(cells.dictionary.cast(pa.string())).take(cells.indices)
    if pa.types.is_floating(cells.type):
        cells = _spell_floats(cells)
    elif pa.types.is_string(cells.type) and _is_trimmed(cells):
        return cells
    trimmed = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    is_empty = pc.equal(trimmed, "")
    return pc.if_else(is_empty, None, trimmed) if is_empty.true_count else trimmed


def as_ids(cells: pa.Array) -> pa.Array:
    """`text`, in which a whole number has one spelling whether or not it was saved as a decimal.

    >>> as_ids(pa.array(["17850.0", "12.000", "2.50", "007", "v1.0"])).to_pylist()
    ['17850', '12', '2.50', '007', 'v1.0']
    """
    ids = text(cells)
    if not (bytes_of(ids)[1] == ord(".")).any():
        return ids
    return pc.replace_substring_regex(ids, r"^(0|-?[1-9]\d*)\.0+$", r"\1")


def without_blank_words(cells: pa.Array) -> pa.Array:
    """Text, with null where a tool wrote a word such as NULL or NaN for an empty cell."""
    is_blank = pc.is_in(pc.ascii_lower(cells), _BLANK_WORDS)
    return pc.if_else(is_blank, None, cells) if is_blank.true_count else cells


def composed(names: pa.Array) -> pa.Array:
    """Accents and Hangul joined as a keyboard types them; macOS may store them apart."""
    is_apart = matches(names, r"[\pM\x{1100}-\x{11FF}]")
    joined = [unicodedata.normalize("NFC", name) for name in names.filter(is_apart).to_pylist()]
    return pc.replace_with_mask(names, is_apart, pa.array(joined, pa.string()))


def flags(values: pa.Array) -> Flags:
    """Arrow's booleans as NumPy's. Null is false."""
    return np.asarray(values.fill_null(False) if values.null_count else values, np.bool_)


def matches(cells: pa.Array, pattern: str) -> Flags:
    return flags(pc.match_substring_regex(cells, pattern))


def missing(cells: pa.Array) -> Flags:
    return flags(cells.is_null()) if cells.null_count else np.zeros(len(cells), np.bool_)


def by_distinct(cells: pa.Array) -> pa.DictionaryArray:
    """Cells as positions among the values that occur. Null is a value too."""
    if not pa.types.is_dictionary(cells.type):
        return cells.dictionary_encode(null_encoding="encode")
    used = by_distinct(cells.indices)
    values = cells.dictionary.take(used.dictionary)
    return pa.DictionaryArray.from_arrays(used.indices, values, safe=False)


def tally(cells: pa.Array) -> Counter[str]:
    """How often each value occurs."""
    values, counts = pc.value_counts(cells).flatten()
    return Counter(dict(zip(values.to_pylist(), counts.to_pylist(), strict=True)))


def is_digits(cells: pa.Array) -> bool:
    """Whether every cell is a whole number: the mark of a column that needs no cleaning."""
    if pa.types.is_integer(cells.type):
        return not cells.null_count
    if not pa.types.is_string(cells.type) or cells.null_count:
        return False
    offsets, data = bytes_of(cells)
    lowest, highest = data.min(initial=ord("0")), data.max(initial=ord("9"))
    return bool(lowest == ord("0") and highest == ord("9") and np.diff(offsets).all())


def bytes_of(cells: pa.Array) -> tuple[Ints, Array]:
    """Where each text cell starts, and their bytes: NumPy scans those far faster than cells.

    >>> bytes_of(pa.array(["skipped", "10", "", "7"])[1:])
    (array([0, 2, 2, 3], dtype=int32), array([49, 48, 55], dtype=uint8))
    """
    if not len(cells):
        return np.zeros(1, np.int32), np.empty(0, np.uint8)
    _, offsets, data = cells.buffers()
    starts = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    first, end = starts[0], starts[-1]
    used = np.frombuffer(data or b"", np.uint8)[first:end]
    return (starts - first if first else starts), used


def expect_text(cells: pa.Array, size: int | None = None, *, may_lack: bool = True) -> None:
    """State, inside `damage_as`, that a stored column is sound text."""
    cells.validate(full=True)
    expect(getattr(cells.type, "value_type", cells.type) in (pa.string(), pa.large_string()))
    expect(size in (None, len(cells)), may_lack or not cells.null_count)


def _is_trimmed(cells: pa.Array) -> bool:
    """Whether every cell starts and ends with visible ASCII."""
    starts, data = bytes_of(cells)
    if not np.diff(starts).all():
        return False
    signed = data.view(np.int8)  # So that what is not ASCII lies below the space too.
    ends = (signed.take(at) for at in (starts[:-1], starts[1:] - 1))
    return bool(signed.min(initial=127) > 32 or all(each.min() > 32 for each in ends))


def _spell_floats(cells: pa.Array) -> pa.Array:
    """Whole numbers in full, because a missing id turns a frame's integer column into floats."""
    numbers = np.asarray(cells.cast(pa.float64()).fill_null(np.nan))
    is_whole = (np.abs(numbers) < EXACT_DOUBLES) & (numbers == np.floor(numbers))
    whole = pa.array(np.where(is_whole, numbers, 0).astype(np.int64)).cast(pa.string())
    spelled = pc.if_else(is_whole, whole, cells.cast(pa.string()))
    return pc.if_else(np.isnan(numbers), None, spelled)
