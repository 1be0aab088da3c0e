"""The reasons behind a scorer's scores: every one for a session, or the main one in bulk."""

from dataclasses import dataclass
from typing import Literal, cast

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Array, Ints
from recsys.data.catalogue import Catalogue
from recsys.data.types import CART, CLICK, LIKE, ORDER
from recsys.recommend.scorers.amounts_kernel import BOUGHT
from recsys.recommend.scorers.history_kernel import TopItems
from recsys.recommend.scorers.parts_kernel import (
    BY_HABIT,
    HABIT,
    KIND_BITS,
    NEIGHBOUR,
    POPULAR,
    SEEN,
    SESSION,
    SOURCE_BITS,
    TWO_HOPS,
    Parts,
    parts_of_sums,
    parts_of_votes,
)
from recsys.recommend.scorers.scorer import Batch, Scorer
from recsys.sources.base import QuerySource, Source
from recsys.sources.customers.habits import in_words

type Kind = Literal[
    "seen",
    "neighbour",
    "two hops",
    "session",
    "popular",
    "feature",
    "pin",
    "rule",
    "customer",
    "customer's item",
]

PINNED = (1 << KIND_BITS) - 1

_KINDS: dict[int, Kind] = {
    POPULAR: "popular",
    SEEN: "seen",
    NEIGHBOUR: "neighbour",
    TWO_HOPS: "two hops",
    SESSION: "session",
    HABIT: "customer",
    BY_HABIT: "customer's item",
    PINNED: "pin",
}
_WORDS = {
    "seen": "Seen earlier",
    "neighbour": "Neighbour of {0} ({1})",
    "two hops": "Two hops, by way of {0} ({1})",
    "session": "{0} ({1})",
    "customer": "{0}",
    "customer's item": "Goes with the customer's {0}",
    "popular": "Popular",
    "feature": "Reranker: {0}",
    "pin": "Pinned",
    "rule": "List rules",
}
_VERBS = {CLICK: "Viewed", CART: "Carted", ORDER: "Bought", LIKE: "Liked"}
_NO_ROOM = np.empty((0, 3))


@dataclass(frozen=True)
class Reason:
    kind: Kind
    amount: float
    source: str = ""  # the item whose neighbour it is, a habit or source in words, or a feature
    matrix: str = ""  # the name of the recipe's source

    def __str__(self) -> str:
        return _WORDS[self.kind].format(self.source, self.matrix)


@dataclass(frozen=True, eq=False)
class Wording:
    """Turns the kernels' codes into reasons."""

    sources: tuple[Source, ...]
    catalogue: Catalogue
    bought_type: int = ORDER

    def reasons(self, codes: list[int], amounts: list[float]) -> list[Reason]:
        spelled = zip(map(self._spelled, codes), amounts, strict=True)
        return [Reason(kind, amount, source, matrix) for (kind, source, matrix), amount in spelled]

    def texts(self, codes: list[int]) -> list[str]:
        text_of = {}
        for code in set(codes):
            kind, source, matrix = self._spelled(code)
            text_of[code] = _WORDS[kind].format(source, matrix)
        return [text_of[code] for code in codes]

    def cells(self, codes: Array) -> pa.Array:
        """For many places, of which most share a reason with others."""
        coded = pa.array(codes).dictionary_encode()
        return pa.array(self.texts(coded.dictionary.to_pylist()), pa.string()).take(coded.indices)

    def _spelled(self, code: int) -> tuple[Kind, str, str]:
        """A reason's kind, source and matrix."""
        kind, origin = _KINDS[code % (1 << KIND_BITS)], code >> KIND_BITS + SOURCE_BITS
        if kind in ("popular", "seen", "pin"):
            return kind, "", ""
        if kind == "customer":
            return kind, in_words(origin, _VERBS[self.bought_type]), ""
        source = self.sources[(code >> KIND_BITS) % (1 << SOURCE_BITS)]
        if kind == "session":
            return kind, cast(QuerySource, source).reason, source.name
        return kind, self.catalogue.label(origin), source.name


def main_parts(scorer: Scorer, batch: Batch, target: int, listed: TopItems) -> Ints:
    """For each place, the code of the largest part of what the scorer gives its item."""
    return _take_apart(scorer, batch, target, listed, _NO_ROOM)[0].main


def reasons_by_place(
    scorer: Scorer, batch: Batch, target: int, listed: TopItems, wording: Wording
) -> list[tuple[Reason, list[Reason]]]:
    """For each place of one session's list, its main reason and all of them."""
    room = np.empty((_take_apart(scorer, batch, target, listed, _NO_ROOM)[1], 3))
    parts = _take_apart(scorer, batch, target, listed, room)[0]
    mains = wording.reasons(parts.main[0].tolist(), np.nan_to_num(parts.largest, neginf=0).tolist())
    by_place: list[tuple[Reason, list[Reason]]] = [(main, []) for main in mains]
    places, codes = room[:, :2].T.astype(int).tolist()
    for place, reason in zip(places, wording.reasons(codes, room[:, 2].tolist()), strict=True):
        by_place[place][1].append(reason)
    return by_place


def _take_apart(
    scorer: Scorer, batch: Batch, target: int, listed: TopItems, room: Array
) -> tuple[Parts, int]:
    size = listed.item.shape[1]
    main = np.empty(listed.item.shape, np.int64)
    parts = Parts(main, np.empty(size), np.empty(size), room, scorer.allowed == BOUGHT)
    kernel = parts_of_votes if scorer.recipe.scorer == "votes" else parts_of_sums
    return parts, kernel(*batch, scorer.scoring(target), scorer.buffers(), listed, parts)
