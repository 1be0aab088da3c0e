"""The kinds of event, and their codes in an `EventLog`."""

from collections.abc import Sequence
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
    wanted = str(name).strip().lower().removesuffix("s")
    for position, known in enumerate(names):
        if wanted == known.removesuffix("s"):
            return position
    raise RecsysError(f"'{name}' is not one of: {', '.join(names)}.")
