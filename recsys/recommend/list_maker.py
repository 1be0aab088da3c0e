"""The one path from sessions to lists: sources, scorer, list rules, reranker."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Flags, Ints, offsets_of
from recsys.core.errors import RecsysError
from recsys.core.memory import require_memory
from recsys.core.progress import Progress
from recsys.core.threads import chunks_of, in_threads, worthwhile
from recsys.data.catalogue import Catalogue
from recsys.data.lists import Detail, Lists, Query
from recsys.data.log import EventLog
from recsys.data.types import ORDER, TARGETS
from recsys.recommend.list_rules.selection import ListSelection
from recsys.recommend.list_rules.selection_kernel import BARRED, FREE, REQUIRED, OwnItems
from recsys.recommend.reranking.features import MOST_DESCRIBED_AT_ONCE
from recsys.recommend.reranking.reranker import Reranker
from recsys.recommend.scorers.amounts_kernel import ANY, BOUGHT, NOT_BOUGHT
from recsys.recommend.scorers.history_kernel import TopItems, count_shortfalls
from recsys.recommend.scorers.parts import PINNED, Wording, main_parts
from recsys.recommend.scorers.parts_kernel import POPULAR
from recsys.recommend.scorers.scorer import (
    Batch,
    Scorer,
    are_few,
    new_top_items,
    queries_of,
    user_queries,
)
from recsys.recommend.scorers.weights import NEXT_ORDER
from recsys.sources.base import Queries
from recsys.sources.customers.histories import BOUGHT_TYPE

LONGEST_LIST = 10_000

_MOST_SUMMED_AT_ONCE = 2000
_USES = {ANY: FREE, BOUGHT: REQUIRED, NOT_BOUGHT: BARRED}
_NOBODY = OwnItems(np.zeros(2, np.int64), np.zeros(0, np.int32))


@dataclass(frozen=True, eq=False)
class ListMaker:
    """A model, set up for some sessions' items. Its scorer skips what the list rules exclude."""

    scorer: Scorer
    reranker: Reranker | None
    catalogue: Catalogue  # the model's items, then those that only the sessions hold
    selection: ListSelection
    item_codes: Ints | None = None  # in that, of the sessions' own items, unless they are equal
    user_codes: Ints | None = None  # the model's, of the sessions' users, if any source asks

    def queries(self, sessions: EventLog) -> Queries:
        return queries_of(sessions, self.scorer.recipe, self.item_codes, self.user_codes)

    def top(self, batch: Batch, target: int, k: int, out: TopItems | None = None) -> TopItems:
        """One target's lists."""
        n_queries = len(batch.events.offsets) - 1
        out = out or new_top_items(n_queries, checked_length(k))
        if not self.selection:
            return self._ranked(batch, target, out)
        deep = self._ranked(batch, target, new_top_items(n_queries, self.selection.depth(k)))
        own = self._own_items(batch, target)
        out.item[:], out.score[:], _ = self.selection.apply(*deep, own, self._fillers, k)
        return out

    def places(self, queries: Queries, target: int, k: int, reasons: bool) -> list[Any]:
        """One query's list as (id, score), or as (id, score, main reason)."""
        batch, ids = self.scorer.batch(queries), self.catalogue.id_list
        top = self.top(batch, target, k)
        columns = [[ids[code] for code in top.item[0].tolist() if code >= 0], top.score[0].tolist()]
        if reasons:
            columns.append(self.wording.texts(self.main_reasons(batch, target, top)[0].tolist()))
        return list(zip(*columns, strict=False))

    def user_places(self, user: int, k: int) -> list[tuple[str, float, str]]:
        return self.places(user_queries(np.array([user])), NEXT_ORDER, k, reasons=True)

    def pinned(self, batch: Batch, target: int, k: int) -> Flags:
        """Which places of those lists are pins."""
        return self.selection.pinned(self._own_items(batch, target), k)

    def _own_items(self, batch: Batch, target: int) -> OwnItems:
        """A session's items, or what a user has bought."""
        events, habits = batch.events, batch.matrices.habits
        if target != NEXT_ORDER:
            return OwnItems(events.offsets, events.item)
        starts = habits.starts if len(habits.starts) else np.zeros_like(events.offsets)
        bought = offsets_of(habits.is_bought)[starts], habits.item[habits.is_bought]
        return OwnItems(*bought, _USES[self.scorer.allowed])

    def fallback(self, k: int) -> Ints:
        """The popular items under the list rules, for a session without events."""
        popular = self.scorer.popular[None, : self.selection.depth(k)]
        if not self.selection:
            return popular.ravel()
        item = np.append(popular, np.int32(-1))[None]  # Pins need no popular item to be left.
        score = 1 / (np.arange(item.size)[None] + 2)
        listed = self.selection.apply(item, score, _NOBODY, self._fillers, k).item
        return listed[listed >= 0]

    def fallback_places(self, k: int) -> list[tuple[str, float, str]]:
        """That list as ids, scores and reasons."""
        listed, is_pinned = self.fallback(k), self.selection.pinned(_NOBODY, k)[0]
        reasons = self.wording.texts(np.where(is_pinned, PINNED, POPULAR).tolist())
        ids = self.catalogue.id_list
        return [(ids[code], 1 / (at + 2), reasons[at]) for at, code in enumerate(listed.tolist())]

    @cached_property
    def _fillers(self) -> Ints:
        return self.selection.fillers(self.scorer.popular[: None if self.scorer.recipe.fill else 0])

    def _ranked(self, batch: Batch, target: int, out: TopItems) -> TopItems:
        if self.reranker:
            self.reranker.rerank(self.scorer, batch, target, out)
        else:
            self.scorer.run(batch, target, out)
        return out

    def lists(self, sessions: EventLog, k: int, progress: Progress, reasons: bool = False) -> Lists:
        """Every target's lists."""

        def queries_in(chunk: slice) -> Queries:
            return self.queries(sessions.session_range(chunk.start, chunk.stop))

        return self._lists("session", sessions.session_ids, queries_in, k, progress, reasons)

    def user_lists(
        self, ids: pa.Array, codes: Ints, k: int, progress: Progress, reasons: bool
    ) -> Lists:
        """A list for each user. One with the code -1 gets what anyone would."""
        return self._lists(
            "user", ids, lambda chunk: user_queries(codes[chunk]), k, progress, reasons
        )

    def _lists(
        self,
        query: Query,
        ids: pa.Array,
        queries_in: Callable[[slice], Queries],
        k: int,
        progress: Progress,
        reasons: bool,
    ) -> Lists:
        chunks = self._chunks(len(ids), checked_length(k))
        if self.scorer.log is not None:
            if are_few(len(ids), self.scorer.n_items):
                ready = self.scorer.ready_for(list(map(queries_in, chunks)), progress)
            else:
                ready = self.scorer.whole(progress)
            return replace(self, scorer=ready)._lists(query, ids, queries_in, k, progress, reasons)
        first_alike, first = ([0], NEXT_ORDER) if query == "user" else (self._first_alike, 0)
        # Where the three lists are alike, one array serves them all.
        shape = (len(TARGETS) if any(first_alike) else 1, len(ids), k)
        needed = (16 if reasons else 8) * math.prod(shape)
        require_memory(needed, "These lists", "Recommend for fewer sessions.")
        item, score = np.empty(shape, np.int32), np.zeros(shape, np.float32)
        why = np.empty(shape if reasons else (*shape[:2], 0), np.int64)

        def run(chunk: slice) -> tuple[int, int]:
            batch = self.scorer.batch(queries_in(chunk))
            item[:, chunk] = -1
            for target, alike in enumerate(first_alike[: len(item)]):
                out = TopItems(item[target, chunk], score[target, chunk])
                if alike == target:
                    self.top(batch, first + target, k, out)
                    if reasons:
                        why[target, chunk] = self.main_reasons(batch, first + target, out)
                else:
                    out.item[:], out.score[:] = item[alike, chunk], score[alike, chunk]
                    why[target, chunk] = why[alike, chunk]
            made = np.ascontiguousarray(item[:, chunk])
            return count_shortfalls(*batch, self._has_neighbours, made)

        counts = np.sum(list(in_threads(run, chunks, "Making lists", progress)), axis=0)
        whole = (len(first_alike), *shape[1:])
        arrays = np.broadcast_to(item, whole), np.broadcast_to(score, whole)
        made = Lists(query, ids, self.catalogue, *arrays, *counts.tolist())
        if not reasons:
            return made
        detail = Detail(np.broadcast_to(why, whole), self.wording.cells)
        return replace(made, details={"reason": detail})

    def _chunks(self, n_queries: int, k: int) -> list[slice]:
        """Slower lists go in smaller chunks, so that they can be stopped at once."""
        recipe = self.scorer.recipe
        size = worthwhile(recipe.chunk_size, n_queries)
        if recipe.scorer == "sum" or self.selection:
            most = MOST_DESCRIBED_AT_ONCE if self.reranker else _MOST_SUMMED_AT_ONCE
            size = min(size, max(1, most * 100 // max(100, k)))
        return chunks_of(n_queries, size)

    def main_reasons(self, batch: Batch, target: int, listed: TopItems) -> Ints:
        """A code for each place, which `wording` spells."""
        codes = main_parts(self.scorer, batch, target, listed)
        if self.selection:
            codes[self.pinned(batch, target, codes.shape[1])] = PINNED
        return codes

    @cached_property
    def wording(self) -> Wording:
        histories = self.scorer.histories
        bought = int(histories.facts[BOUGHT_TYPE]) if histories else ORDER
        return Wording(self.scorer.recipe.all_sources, self.catalogue, bought)

    @property
    def _first_alike(self) -> list[int]:
        if not self.reranker:
            return self.scorer.first_alike
        targets = self.scorer.priors.fallback_targets.tolist()
        return [targets.index(at) for at in targets]

    @cached_property
    def _has_neighbours(self) -> Flags:
        """Per item, and last of all for every unknown one."""
        flags = np.zeros(self.scorer.n_items + 1, bool)
        for matrix in self.scorer.neighbours.values():
            flags[:-1] |= np.diff(matrix.starts) > 0
        return flags


def checked_length(k: int) -> int:
    if not isinstance(k, int | np.integer) or not 1 <= k <= LONGEST_LIST:
        raise RecsysError(
            f"Cannot use k = {k!r:.60}: give a whole number from 1 to {LONGEST_LIST:,}."
        )
    return k
