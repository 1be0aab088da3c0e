"""Caches that share one memory budget, so that a change recomputes only what it touches."""

import gc
import itertools
import os
import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from functools import cache
from types import FrameType, FunctionType, ModuleType
from typing import Any, NamedTuple, cast
from weakref import WeakSet

import numpy as np

from recsys.core import memory
from recsys.core.errors import RecsysError

_SMALL_BYTES, _SMALL_SHARE = 16_384, 32
_ENTRY_BYTES = 1024  # For the key and the bookkeeping.
_RELEASE_BYTES = 50_000_000

_memos: WeakSet[Memo] = WeakSet()
_lock = threading.RLock()
_clock = itertools.count()
_unreleased = 0


class _Entry(NamedTuple):
    value: Any
    size: int
    used: int


class _Shelf:
    """Entries from the least to the most recently used."""

    def __init__(self) -> None:
        self.entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self.size = 0

    def put(self, key: Hashable, value: Any, size: int) -> None:
        self.entries[key] = _Entry(value, size, next(_clock))
        self.size += size

    def take(self, key: Hashable) -> _Entry:
        entry = self.entries.pop(key)
        self.size -= entry.size
        return entry


class Memo:
    """Values by key. When the budget is spent, those of any memo that were used longest ago go.

    Small values have a share of the budget to themselves, so they never push out a large one.
    """

    def __init__(self) -> None:
        self._shelves = _Shelf(), _Shelf()  # large, small
        with _lock:
            _memos.add(self)

    def get[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        if entry := self._use(key):
            return cast(Value, entry.value)
        return self.keep(key, compute())

    def find(self, key: Hashable) -> Any:
        """None if it is not there."""
        return entry.value if (entry := self._use(key)) else None

    def keep[Value](self, key: Hashable, value: Value, *, is_free: bool = False) -> Value:
        """Return the key's value, which is this one unless another thread was first.

        One that `is_free` takes memory that the memo's owner holds anyway.
        """
        size = _ENTRY_BYTES + (0 if is_free else bytes_held(value))
        is_small = size < _SMALL_BYTES
        room = _room(is_small)
        with _lock:
            if entry := self._use(key):
                return cast(Value, entry.value)
            if size > room:
                return value
            self._shelves[is_small].put(key, value, size)
            freed = _shrink(is_small, room)
        _note_freed(freed)
        return value

    def renew(self, key: Hashable, value: object) -> None:
        """Put a value in the place of the key's last one."""
        self.forget(lambda other: other == key)
        self.keep(key, value)

    def forget(self, is_doomed: Callable[[Hashable], bool]) -> None:
        with _lock:
            for shelf in self._shelves:
                for key in [key for key in shelf.entries if is_doomed(key)]:
                    shelf.take(key)

    def _use(self, key: Hashable) -> _Entry | None:
        with _lock:
            for shelf in self._shelves:
                if key in shelf.entries:
                    entry = shelf.take(key)
                    shelf.put(key, entry.value, entry.size)
                    return entry
        return None


@cache
def cache_budget() -> int:
    """The bytes that all caches may hold together."""
    if not (text := os.environ.get("RECSYS_CACHE_MB", "").strip()):
        return min(memory.available_memory() // 3, 4_000_000_000)
    if not text.isdecimal():
        raise RecsysError(f"RECSYS_CACHE_MB is '{text}'. Set it to whole megabytes, such as 2000.")
    return int(text) * 1_000_000


def fits_cache(size: float) -> bool:
    return size <= _room(is_small=False)


def _room(is_small: bool) -> int:
    share = cache_budget() // _SMALL_SHARE
    return share if is_small else cache_budget() - share


def forget_everywhere(is_doomed: Callable[[Hashable], bool]) -> None:
    with _lock:
        for memo in list(_memos):
            memo.forget(is_doomed)
    _release()


def _note_freed(size: int) -> None:
    """Hand memory back to the system once enough is free to be worth the time."""
    global _unreleased
    _unreleased += size
    if _unreleased > _RELEASE_BYTES:
        _unreleased = 0
        _release()


def bytes_held(value: object) -> int:
    """The memory of a value and of all that it refers to, but for mapped arrays and other memos.

    >>> numbers = np.zeros(1_000_000, np.int8)
    >>> bytes_held({"whole": numbers, "views": [numbers[5:], numbers[:9]]}) // 10_000
    100
    """
    total, viewed = 0, dict[int, int]()
    for part in _parts(value):
        if not isinstance(part, np.ndarray):
            total += sys.getsizeof(part)
            continue
        owner = part
        while isinstance(owner.base, np.ndarray):
            owner = owner.base
        if not isinstance(owner, np.memmap):
            viewed[id(owner)] = min(owner.nbytes, viewed.get(id(owner), 0) + part.nbytes)
    return total + sum(viewed.values())


def _parts(value: object) -> Iterator[object]:
    waiting, seen = [value], set()
    while waiting:
        part = waiting.pop()
        if id(part) in seen or isinstance(part, (Memo, type, ModuleType, FunctionType, FrameType)):
            continue
        seen.add(id(part))
        yield part
        if not type(part).__module__.startswith(("pandas", "pyarrow")):  # These count their parts.
            waiting += gc.get_referents(part)


def _shrink(is_small: bool, room: float) -> int:
    """Drop the entries that were used longest ago until the rest fit. Return the bytes freed."""
    shelves = [memo._shelves[is_small] for memo in _memos]
    excess, freed = sum(shelf.size for shelf in shelves) - room, 0
    while freed < excess:
        stalest = min(
            (shelf for shelf in shelves if shelf.entries),
            key=lambda shelf: next(iter(shelf.entries.values())).used,
        )
        freed += stalest.take(next(iter(stalest.entries))).size
    return freed


def _reclaim(size: float) -> None:
    """Cached results give way to work that would otherwise be refused."""
    with _lock:
        held = sum(memo._shelves[0].size for memo in _memos)
        if size <= held:
            _shrink(False, max(0, held - 2 * size))  # Some of it is still in use elsewhere.
    _release()


def _release() -> None:
    gc.collect()  # A log and the results in its memo refer to each other.
    memory.release_memory()


memory.reclaimers.append(_reclaim)
