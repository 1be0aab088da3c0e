"""Ids as they were spelled: Arrow text arrays, in which a position is a code."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Real

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Array, Ints
from recsys.core.errors import RecsysError

type Items = Iterable[object] | str | int | float
"""Item ids; or one id."""


def id_order(ids: pa.Array) -> Ints:
    """The positions that sort ids: by value when all are integers of any length, else as text.

    >>> id_order(pa.array(["10", "7", "007", "-3"]))
    array([3, 2, 1, 0])
    """
    keys, order = {"text": ids}, []
    if pc.all(pc.match_substring_regex(ids, r"^-?[0-9]+$")).as_py():
        # Rounding to a float keeps the order, and the digits settle what it merges.
        keys["value"] = pc.cast(ids, pa.float64())
        keys["digits"] = pc.ascii_ltrim(ids, "-0")
        order = [("value", "ascending"), ("digits", "ascending")]
    positions = pc.sort_indices(pa.table(keys), [*order, ("text", "ascending")])
    return np.asarray(positions, np.int64)


def in_id_order(ids: pa.Array) -> tuple[pa.Array, Ints]:
    """Distinct ids in `id_order`, and the code that each of them has there."""
    order = id_order(ids)
    rank = np.empty(len(order), np.int32)
    rank[order] = np.arange(len(order))
    return ids.take(order), rank


def codes_in(ids: pa.Array, wanted: pa.Array) -> Ints:
    """The code of each wanted id, or -1 where `ids` lacks it."""
    if 100 * len(wanted) < len(ids):  # Scanning many ids is far quicker than hashing them.
        found = np.flatnonzero(pc.is_in(ids, wanted))
        return np.append(found, -1).astype(np.int32)[_positions(wanted, ids.take(found))]
    return _positions(wanted, ids)


def _positions(wanted: pa.Array, ids: pa.Array) -> Ints:
    return np.asarray(pc.index_in(wanted, ids).fill_null(-1), np.int32)


def extended(ids: pa.Array, others: pa.Array) -> tuple[pa.Array, Ints]:
    """`ids` followed by the distinct `others` that it lacks, and the codes of `others` in that."""
    if others is ids:
        return ids, np.arange(len(ids), dtype=np.int32)
    codes = codes_in(ids, others).copy()
    is_new = codes < 0
    codes[is_new] = len(ids) + np.arange(is_new.sum())
    return (pa.concat_arrays([ids, others.filter(is_new)]) if is_new.any() else ids), codes


def united(spaces: Sequence[pa.Array]) -> tuple[pa.Array, list[Ints]]:
    """The distinct ids of several arrays in `id_order`, and each array's codes in those."""
    coded = pa.concat_arrays(spaces).dictionary_encode()
    ids, rank = in_id_order(coded.dictionary)
    ends = np.cumsum([len(space) for space in spaces])
    return ids, list(np.split(rank[np.asarray(coded.indices)], ends[:-1]))


def coded(cells: pa.Array) -> tuple[pa.Array, Ints]:
    """The distinct ids of a column in `id_order`, and each cell's code: -1 where it is null."""
    encoded = cells.dictionary_encode()
    ids, [ranks] = united([encoded.dictionary])
    return ids, recoded(np.asarray(encoded.indices.fill_null(-1)), ranks)


def recoded(codes: Ints, new_codes: Ints) -> Ints:
    """`new_codes[codes]`, in which -1 stays -1."""
    return np.append(new_codes, -1).astype(np.int32)[codes]


def nullable(codes: Ints) -> pa.Array:
    """Codes for Arrow's `take`, which then gives null for -1."""
    return pa.array(codes, mask=codes < 0)


def pack(ids: pa.Array) -> Array:
    """Text as bytes, for an npz file."""
    return np.frombuffer(pa.record_batch({"id": ids.cast(pa.string())}).serialize(), np.uint8)


def unpack(packed: Array) -> pa.Array:
    batch = pa.ipc.read_record_batch(pa.py_buffer(packed), pa.schema({"id": pa.string()}))
    batch.validate(full=True)
    return batch["id"]


def id_texts(items: Items) -> tuple[str, ...]:
    """
    >>> id_texts(1002.0), id_texts(["007", np.int64(7)])
    (('1002.0',), ('007', '7'))
    """
    if isinstance(items, Mapping) or hasattr(items, "columns"):  # These would give their keys.
        raise RecsysError(f"Give item ids as a list or one column, not a {type(items).__name__}.")
    listed = [items] if is_single(items) else list(items)  # type: ignore[arg-type]
    for item in listed:
        if type(item) is str and item:  # The usual case, which a service must pass quickly.
            continue
        is_id = isinstance(item, str | Real | Decimal) and not isinstance(item, bool)
        if not is_id or item != item or item == "":
            raise RecsysError(f"{item!r:.60} is not an item id. Give ids as text or numbers.")
    return tuple(map(str, listed))


def is_single(items: Items) -> bool:
    return isinstance(items, str | bytes) or not isinstance(items, Iterable)
