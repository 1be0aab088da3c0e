"""What the selectors ask of every list, and how it is met."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Flags, Floats, Ints, frozen, last_flagged, offsets_of
from recsys.recommend.list_rules.selection_kernel import PINNED, Limits, OwnItems, choose

_LEAST_DEPTH = 100
_SPARE_FILLERS = 1000


class Selected(NamedTuple):
    """queries × places. An unused place holds the item -1."""

    item: Ints
    score: Floats
    origin: Ints  # the candidate's place, or else FILLED or PINNED


@dataclass(frozen=True, eq=False)
class ListSelection:
    """It is false if it would change no list."""

    excluded: Flags  # per item; no pin overrules it
    caps: tuple[tuple[Ints, int], ...] = ()  # each item's group or -1, and the most per group
    pins: tuple[tuple[int, int], ...] = ()  # an item, and the one that it stands beside or ALWAYS
    factors: Floats | None = None  # per item

    def __bool__(self) -> bool:
        return bool(self.caps or self.pins) or self.factors is not None

    def depth(self, k: int) -> int:
        """How many candidates a list of `k` is chosen from."""
        return max(_LEAST_DEPTH, 2 * k) if self else k

    def fillers(self, popular: Ints) -> Ints:
        """Of the allowed `popular` items, those that a list within the caps may come to need.

        Without this, a list that the caps keep short would try the whole catalogue.
        """
        if not self.caps:
            return popular[:0]
        groups = self._limits.group[:, popular]
        order = np.lexsort(groups)
        is_first = np.diff(groups[:, order], prepend=-2).any(axis=0)
        place = np.empty(len(popular), np.int64)
        place[order] = np.arange(len(popular)) - last_flagged(is_first)
        return popular[(place < _SPARE_FILLERS) | (groups < 0).all(axis=0)]

    def apply(self, item: Ints, score: Floats, own: OwnItems, fillers: Ints, k: int) -> Selected:
        """Lists of `k` from each query's ranked candidates.

        A pin takes its list's highest score, and a filler the lowest.
        """
        rows, is_used = np.arange(len(item))[:, None], item >= 0
        order = np.broadcast_to(np.arange(item.shape[1]), item.shape)
        if self.factors is not None:
            factor, falling = self.factors[item], np.minimum.accumulate(score, axis=1)
            factor = np.where(falling < 0, 1 / factor, factor)
            order = np.argsort(np.where(is_used, -falling * factor, np.inf), axis=1, kind="stable")
            item, score = item[rows, order], (score * factor)[rows, order]
        chosen, origin = self._choose(item, own, fillers, k)
        last = np.maximum(is_used.sum(axis=1, keepdims=True) - 1, 0)
        place = np.where(origin >= 0, origin, np.where(origin == PINNED, 0, last))
        origin = np.where(origin >= 0, order[rows, place], origin)
        return Selected(chosen, score[rows, place] * (chosen >= 0), origin)

    def pinned(self, own: OwnItems, k: int) -> Flags:
        """Which places of those lists are pins."""
        none = np.empty((len(own.offsets) - 1, 0), np.int32)
        if not self.pins:
            return np.zeros((len(none), k), bool)
        return np.asarray(self._choose(none, own, none.ravel(), k)[1] == PINNED)

    def _choose(self, item: Ints, own: OwnItems, fillers: Ints, k: int) -> tuple[Ints, Ints]:
        own = OwnItems(frozen(own.offsets), frozen(own.item), own.use)
        return choose(frozen(np.ascontiguousarray(item)), own, frozen(fillers), self._limits, k)

    @cached_property
    def _limits(self) -> Limits:
        sizes = np.array([groups.max() + 1 for groups, _ in self.caps], np.int64)
        group = np.full((len(self.caps), len(self.excluded)), -1, np.int32)
        for row, (groups, _), first in zip(group, self.caps, offsets_of(sizes), strict=False):
            row[: len(groups)] = np.where(groups < 0, -1, groups + first)
        most = np.repeat(np.array([most for _, most in self.caps], np.int32), sizes)
        pinned, beside = np.array(self.pins, np.int32).reshape(-1, 2).T.copy()
        return Limits(group, most, pinned, beside, self.excluded)
