"""Sessions that a user types, or a program passes, as ids and names."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from numbers import Integral, Real

import pyarrow as pa

from recsys.core.errors import RecsysError
from recsys.data.cells import as_ids

type Items = Iterable[object] | str | int | float
"""Item ids, oldest first; or one id."""

type Types = Iterable[str] | str
"""An event type for each item; or one for all; or none."""


def is_single(items: Items) -> bool:
    return isinstance(items, str | bytes) or not isinstance(items, Iterable)


def spelled(item: object) -> str:
    """An id as a log spells it.

    >>> spelled(1002.0), spelled(" 1002.00"), spelled("007")
    ('1002', '1002', '007')
    """
    if isinstance(item, str | Real | Decimal) and not isinstance(item, bool):
        cell = str(item) if isinstance(item, str | Integral | Decimal) else float(item)
        if id_ := as_ids(pa.array([cell]))[0].as_py():
            return str(id_)
    raise RecsysError(f"{item!r:.60} is not an item id. Give ids as text or numbers.")


def position_in(names: Sequence[str], name: object) -> int:
    """Of a type or target, in the singular or the plural."""
    wanted = str(name).strip().lower().removesuffix("s")
    for position, known in enumerate(names):
        if wanted == known.removesuffix("s"):
            return position
    raise RecsysError(f"'{name}' is not one of: {', '.join(names)}.")
