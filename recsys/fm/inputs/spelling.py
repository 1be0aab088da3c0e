"""One spelling of a value, whichever tool saved it."""

import pyarrow as pa
import pyarrow.compute as pc

from recsys.data.cells import as_ids, composed, is_digits, matches, text, without_blank_words

_FRACTION = r"^[-+]?((0|[1-9]\d{0,14})?\.\d+|\d(\.\d+)?[eE][-+]\d\d?)$"
_LONGEST_FRACTION = 24  # A float's longest spelling. Anything longer may be an id.


def spelled(values: pa.Array) -> pa.Array:
    """Text in which equal numbers, flags and dates are equal, and NULL and the like are null.

    >>> spelled(pa.array(["TRUE", "True", "2.0", "+2", "0.50", "1E-05", "007", "NULL"])).tolist()
    ['true', 'true', '2', '2', '0.5', '0.00001', '007', None]
    """
    if is_digits(values.drop_null()):
        return values
    values = spelled_ids(values)
    lower = pc.ascii_lower(values)
    values = pc.if_else(pc.is_in(lower, pa.array(["true", "false"])), lower, values)
    values = pc.replace_substring_regex(values, r"^\+([1-9]\d{0,5})$", r"\1")
    values = pc.replace_substring_regex(values, r"^([\d-]{10})[ T]00:00:00(\.0+)?$", r"\1")
    is_fraction = matches(values, _FRACTION) & ~matches(values, f".{{{_LONGEST_FRACTION}}}.")
    numbers = values.filter(is_fraction).cast(pa.float64())
    return pc.replace_with_mask(values, is_fraction, text(numbers))


def spelled_ids(values: pa.Array) -> pa.Array:
    """`spelled`, for ids: 1.10 is not 1.1.

    >>> spelled_ids(pa.array(["17850.0", "1.10", "None", "none"])).tolist()
    ['17850', '1.10', None, 'none']
    """
    if is_digits(values.drop_null()):
        return values
    ids = composed(as_ids(values))
    # No tool writes "none" for an empty cell, and people do write it as an answer.
    return pc.if_else(pc.equal(ids, "none"), ids, without_blank_words(ids))
