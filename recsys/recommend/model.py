"""A fitted recipe."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Flags, Ints
from recsys.core.errors import RecsysError
from recsys.core.memory import require_memory
from recsys.core.progress import Progress, silent
from recsys.core.threads import chunks_of, in_threads
from recsys.data.catalogue import Catalogue
from recsys.data.cells import as_ids
from recsys.data.lists import Lists
from recsys.data.log import EventArrays, EventLog
from recsys.data.stats import stats_of
from recsys.data.types import EVENT_TYPES, MICROSECONDS, TARGETS
from recsys.recommend.matrices import learning_log, sampled, scorer_of
from recsys.recommend.recipes import load_recipe
from recsys.recommend.reranking.features import MOST_DESCRIBED_AT_ONCE, candidates_of
from recsys.recommend.reranking.reranker import Reranker, learn_reranker, rerank
from recsys.recommend.scorers.history_kernel import TopItems, count_shortfalls
from recsys.recommend.scorers.scorer import NOTHING_EXCLUDED, Scorer, new_top_items
from recsys.recommend.scorers.shortfalls import NothingToCount, why_no_neighbours
from recsys.recommend.settings import Recipe
from recsys.recommend.typed import Items, Types, is_single, position_in, spelled
from recsys.scoring.settings import LIST_SIZE
lazy from recsys.recommend.store import save_model


@dataclass(frozen=True, eq=False)
class Model:
    """Make one with `fit` or `load_model`."""

    scorer: Scorer
    catalogue: Catalogue
    reranker: Reranker | None = None

    @property
    def recipe(self) -> Recipe:
        return self.scorer.recipe

    @property
    def nbytes(self) -> int:
        return sum(matrix.nbytes for matrix in self.scorer.by_position.values())

    def recommend(
        self, sessions: EventLog, progress: Progress = silent, *, excluded: Flags = NOTHING_EXCLUDED
    ) -> Lists:
        """Three lists for every session. `barred` flags items of the lists' catalogue to skip."""
        # Where the three lists are alike, one array serves them all.
        shape = (len(TARGETS) if any(self._first_alike) else 1, sessions.n_sessions, LIST_SIZE)
        require_memory(8 * math.prod(shape), "These lists", "Recommend for fewer sessions.")
        catalogue, codes = self.catalogue.joined(Catalogue.of(sessions))
        is_recoded = (codes != np.arange(len(codes))).any()
        item, score = np.empty(shape, np.int32), np.zeros(shape, np.float32)

        def run(chunk: slice) -> tuple[int, int]:
            events = self.scorer.events_of(sessions.session_range(chunk.start, chunk.stop))
            if is_recoded:
                events = recoded(events, codes)
            item[:, chunk] = -1
            for target, alike in enumerate(self._first_alike[: len(item)]):
                out = TopItems(item[target, chunk], score[target, chunk])
                if alike == target:
                    self.fill(events, target, len(catalogue), out, excluded)
                else:
                    out.item[:], out.score[:] = item[alike, chunk], score[alike, chunk]
            return count_shortfalls(
                events, self._has_neighbours, np.ascontiguousarray(item[:, chunk])
            )

        size = self.recipe.chunk_size
        chunks = chunks_of(shape[1], min(size, MOST_DESCRIBED_AT_ONCE) if self.reranker else size)
        counts = np.sum(list(in_threads(run, chunks, "Making lists", progress)), axis=0)
        whole = (len(TARGETS), *shape[1:])
        lists = np.broadcast_to(item, whole), np.broadcast_to(score, whole)
        made = Lists(sessions.session_ids, catalogue, *lists, *counts.tolist())
        if sessions.empty_sessions is None:
            return made
        return made.with_empty_sessions(
            sessions.empty_sessions, self.scorer.profile.popular, excluded
        )

    def recommend_one(self, items: Items, types: Types = (), target: str = "clicks") -> list[str]:
        """The ids to recommend after a session of these item ids, oldest first.

        An id that the model does not know has no neighbours, and is never listed.
        """
        # Text that is no id may be several, which only the caller can tell apart.
        ids = self._known_ids(items) if is_single(items) else self._ids_of(items)
        known = len(self.catalogue)
        codes = [self._code_of.get(id_, known) for id_ in ids]
        if self.scorer.profile.is_baskets:
            session = self._session(ids, types)
            codes = [self._code_of.get(id_, known) for id_ in session.item_ids.to_pylist()]
            events = recoded(self.scorer.events_of(session), np.array(codes))
        else:
            events = EventArrays(*(_frozen(array) for array in self._typed_arrays(codes, types)))
        excluded = self._unknown_barred if known in codes else NOTHING_EXCLUDED
        out = new_top_items(1, LIST_SIZE)
        self.fill(events, position_in(TARGETS, target), known + 1, out, excluded)
        return [self._ids[code] for code in out.item[0].tolist() if code >= 0]

    def typed_session(self, items: Items, types: Types = ()) -> EventLog:
        """A log of one session of these item ids, oldest first. The model must know each."""
        return self._session(self._known_ids(items), types)

    def knows(self, item: object) -> bool:
        return self._ids_of(item)[0] in self._code_of

    def save(self, path: str | Path) -> None:
        """Write the model as plain arrays, which `load_model` reads."""
        save_model(self, Path(path))

    def fill(
        self,
        events: EventArrays,
        target: int,
        n_items: int,
        out: TopItems,
        excluded: Flags = NOTHING_EXCLUDED,
    ) -> None:
        """Fill `out` with one target's lists, for events whose codes are this model's."""
        if self.reranker and (ranker := self.reranker.ranker_for(self.scorer, target)):
            context = self.reranker.context
            rerank(
                ranker, *candidates_of(self.scorer, context, events, target, n_items, excluded), out
            )
        else:
            self.scorer.run(events, target, n_items, out, excluded)

    def _ids_of(self, items: Any) -> list[str]:
        """The model's own spelling of each id that it knows."""
        known = self._code_of
        listed = [items] if is_single(items) else items
        ids = (str(item) if str(item) in known else spelled(item) for item in listed)
        return [self._ids[known[id_]] if id_ in known else id_ for id_ in ids]

    def _known_ids(self, items: Items) -> list[str]:
        ids = self._ids_of(items)
        if unknown := [id_ for id_ in ids if id_ not in self._code_of]:
            raise RecsysError(
                f"The model has no item {unknown[0]!r:.60}. "
                "Give a list of ids that its log holds, one for each event."
            )
        return ids

    def _session(self, ids: list[str], types: Types) -> EventLog:
        coded = pa.array(ids, pa.string()).dictionary_encode()
        events = self._typed_arrays(coded.indices.to_pylist(), types)
        return EventLog(*events, pa.array(["typed"]), coded.dictionary, has_time=False)

    def _typed_arrays(self, codes: Sequence[int], types: Types) -> EventArrays:
        names = [types] * len(codes) if isinstance(types, str) else list(types)
        if not codes or len(names) not in (0, len(codes)):
            raise RecsysError(
                "A session needs at least one item, and a type for each, one for all, or none."
            )
        profile = self.scorer.profile
        kinds = [position_in(EVENT_TYPES, name) for name in names]
        kinds = kinds or [profile.stand_ins[0]] * len(codes)
        pause = 0 if profile.is_baskets else 30 * MICROSECONDS
        return EventArrays(
            np.array([0, len(codes)], np.int64),
            np.array(codes, np.int32),
            np.arange(len(codes), dtype=np.int64) * pause,
            np.array(kinds, np.int8),
        )

    @cached_property
    def _first_alike(self) -> list[int]:
        stand_ins = self.scorer.profile.stand_ins.tolist()
        return (
            [stand_ins.index(at) for at in stand_ins] if self.reranker else self.scorer.first_alike
        )

    @cached_property
    def _has_neighbours(self) -> Flags:
        """Per item, and last of all for every unknown one."""
        flags = np.zeros(len(self.catalogue) + 1, bool)
        for matrix in self.scorer.by_position.values():
            flags[:-1] |= np.diff(matrix.starts) > 0
        return flags

    @cached_property
    def _ids(self) -> list[str]:
        return list(self.catalogue.ids.to_pylist())

    @cached_property
    def _code_of(self) -> dict[str, int]:
        """A saved model may spell an id as 17850.0, which then answers to 17850 too."""
        spellings = as_ids(self.catalogue.ids).to_pylist(), self._ids
        return {id_: code for ids in spellings for code, id_ in enumerate(ids)}

    @cached_property
    def _unknown_barred(self) -> Flags:
        return np.append(np.zeros(len(self.catalogue), bool), True)


def fit(
    log: EventLog,
    recipe: Recipe | str | Path = "blend",
    *,
    test: EventLog | None = None,
    progress: Progress = silent,
    **controls: Any,
) -> Model:
    """Learn a recipe from a log. `test` is seen only by a recipe that learns from test events."""
    model, shortfall = fit_regardless(log, load_recipe(recipe, **controls), test, progress)
    if shortfall:
        raise NothingToCount(shortfall)
    return model


def fit_regardless(
    log: EventLog, recipe: Recipe, test: EventLog | None, progress: Progress
) -> tuple[Model, str]:
    """The model, and why its settings leave nothing to count, if they do."""
    learned = learning_log(log, recipe, test)
    scorer, reranker = scorer_of(learned, recipe, progress), None
    shortfall = why_no_neighbours(scorer, stats_of(learned))
    if recipe.reranks:
        reranker = learn_reranker(sampled(log, recipe), learned, scorer, progress)
    return Model(scorer, Catalogue.of(learned), reranker), shortfall


def recoded(events: EventArrays, codes: Ints) -> EventArrays:
    return events._replace(item=_frozen(codes.take(events.item).astype(np.int32, copy=False)))


def _frozen(array: Any) -> Any:
    array.flags.writeable = False  # As a log's arrays are, so the kernels compile once.
    return array
