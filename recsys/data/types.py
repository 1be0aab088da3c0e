"""The kinds of event, and their codes in an `EventLog`."""

from typing import Literal, get_args

EventType = Literal["click", "cart", "order", "like"]
EVENT_TYPES: tuple[EventType, ...] = get_args(EventType)
CLICK, CART, ORDER, LIKE = range(4)

Target = Literal["clicks", "carts", "orders"]
TARGETS: tuple[Target, ...] = get_args(Target)
"""What a list predicts. A target's position is the code of its event type."""

MICROSECONDS = 1_000_000
"""Ticks of `EventLog.time` in a second."""
