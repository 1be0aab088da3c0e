"""The kinds of event, and their codes in an `EventLog`."""

from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from recsys.core.errors import RecsysError

EventType = Literal["click", "cart", "order", "like"]
EVENT_TYPES: tuple[EventType, ...] = get_args(EventType)
CLICK, CART, ORDER, LIKE = range(4)

Target = Literal["clicks", "carts", "orders"]
TARGETS: tuple[Target, ...] = get_args(Target)
"""What a list predicts. A target's position is the code of its event type."""

MICROSECONDS = 1_000_000
"""Ticks of `EventLog.time` in a second."""


def position_in(names: Sequence[str], name: object) -> int:
    """Of a type or target, in the singular or the plural."""
    if isinstance(name, str) and name in names:
        return names.index(name)
    wanted = str(name).strip().lower().removesuffix("s")
    for position, known in enumerate(names):
        if wanted == known.removesuffix("s"):
            return position
    raise RecsysError(f"'{name}' is not one of: {', '.join(names)}.")


def bought_type(type_counts: Iterable[int]) -> int:
    """What counts as buying in a log: its orders, or else the nearest thing that it has."""
    present = {code for code, count in enumerate(type_counts) if count}
    return next((code for code in (ORDER, CART, CLICK) if code in present), LIKE)
