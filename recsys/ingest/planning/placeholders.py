"""Ids that stand for nobody. Taken as real, they would join strangers."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.data.cells import flags, matches, missing, without_blank_words

_NOBODY = (
    r"(?i)^(?:-1|[-?.]+|\(?(?:unknown|guest|anonymous|anon|none|nil|empty|missing|not.?set|"
    r"invit[eé]|gast|redacted|deleted)\)?|"
    r"비회원|게스트|익명|없음|0{5}[-0]*)$|\*\*"  # Stars mask a name.
)


def without_placeholders(ids: pa.Array, others: Sequence[str] = ()) -> pa.Array:
    """Text ids of users, sessions or orders, with null for nobody and for `others`.

    >>> without_placeholders(pa.array(["-1", "Guest", "ab***", "0", "7"]), ["7"]).to_pylist()
    [None, None, None, '0', None]
    """
    coded = ids.dictionary_encode(null_encoding="encode")
    distinct = without_blank_words(coded.dictionary)
    is_listed = flags(pc.is_in(distinct, pa.array(others, pa.string())))
    is_nobody = missing(distinct) | matches(distinct, _NOBODY) | is_listed
    return pc.if_else(is_nobody[np.asarray(coded.indices)], None, ids) if is_nobody.any() else ids


def is_zero_nobody(ids: pa.Array, outlier: float = 3) -> bool:
    """0 is a real id where ids count from it, unless it has `outlier` times any other's rows.

    >>> [is_zero_nobody(pa.array(ids.split())) for ids in ("0 0 1 2", "0 0 a", "0 0 501 502")]
    [False, True, True]
    """
    is_zero = matches(ids, "^0$")
    others = pc.value_counts(ids.filter(~is_zero).drop_null())
    if is_zero.sum() < 2 or not len(others):
        return False
    is_number = matches(others.field("values"), r"^\d+$")
    if is_number.mean() < 0.5:
        return True
    numbers = np.asarray(others.field("values").filter(is_number).cast(pa.float64()))
    is_apart = numbers.min() > max(10, 10 * np.ptp(numbers) / len(numbers))
    return bool(is_apart or is_zero.sum() > outlier * pc.max(others.field("counts")).as_py())
