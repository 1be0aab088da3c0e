"""A bounded store of results, so that a changed setting recomputes only what it touches."""

import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import Any, cast

from cachetools import LRUCache

_MOST_ENTRIES = 64


class Memo:
    """Keeps the most recently used values that fit in a budget, sized by their `nbytes`."""

    def __init__(self, budget: int) -> None:
        least = budget // _MOST_ENTRIES
        self._values: LRUCache[Hashable, Any] = LRUCache(
            budget, lambda value: max(least, getattr(value, "nbytes", 0))
        )
        self._lock = threading.Lock()

    def get[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._lock:
            if key in self._values:
                return cast(Value, self._values[key])
        value = compute()
        with self._lock, suppress(ValueError):  # A value above the whole budget is not kept.
            value = self._values.setdefault(key, value)
        return value
