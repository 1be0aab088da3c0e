"""A fitted recipe."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from recsys.arrays import Flags, Ints
from recsys.covisit.index_kernel import Events
from recsys.errors import RecsysError
from recsys.events.catalogue import Catalogue
from recsys.events.log import EventLog
from recsys.events.types import EVENT_TYPES, MICROSECONDS, TARGETS
from recsys.memory import require_memory
from recsys.progress import Progress, silent
from recsys.recommend.features import MOST_DESCRIBED_AT_ONCE, candidates_of
from recsys.recommend.history_kernel import Output, count_shortfalls
from recsys.recommend.lists import Lists
from recsys.recommend.matrices import learning_log, rules_of, sampled
from recsys.recommend.recipes import load_recipe
from recsys.recommend.reranker import Reranker, learn_reranker, rerank
from recsys.recommend.rules import NOTHING_BARRED, Rules, new_output
from recsys.recommend.settings import Recipe
from recsys.scoring.settings import LIST_SIZE
from recsys.threads import chunks_of, in_threads
lazy from recsys.recommend.store import save_model


@dataclass(frozen=True, eq=False)
class Model:
    """Make one with `fit` or `load_model`."""

    rules: Rules
    catalogue: Catalogue
    reranker: Reranker | None = None

    @property
    def recipe(self) -> Recipe:
        return self.rules.recipe

    @property
    def nbytes(self) -> int:
        return sum(matrix.nbytes for matrix in self.rules.by_position.values())

    def recommend(
        self, sessions: EventLog, progress: Progress = silent, *, barred: Flags = NOTHING_BARRED
    ) -> Lists:
        """Three lists for every session. `barred` flags items of the lists' catalogue to skip."""
        # Where the three lists are alike, one array serves them all.
        shape = (len(TARGETS) if any(self._first_alike) else 1, sessions.n_sessions, LIST_SIZE)
        require_memory(8 * math.prod(shape), "These lists", "Recommend for fewer sessions.")
        catalogue, codes = self.catalogue.joined(Catalogue.of(sessions))
        is_recoded = (codes != np.arange(len(codes))).any()
        item, score = np.empty(shape, np.int32), np.zeros(shape, np.float32)

        def run(chunk: slice) -> tuple[int, int]:
            events = self.rules.events_of(sessions.session_range(chunk.start, chunk.stop))
            if is_recoded:
                events = recoded(events, codes)
            item[:, chunk] = -1
            for target, alike in enumerate(self._first_alike[: len(item)]):
                out = Output(item[target, chunk], score[target, chunk])
                if alike == target:
                    self.fill(events, target, len(catalogue), out, barred)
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
        return Lists(sessions.session_ids, catalogue, *lists, *counts.tolist())

    def recommend_one(
        self, items: Sequence[object], types: Sequence[str] = (), target: str = "clicks"
    ) -> list[str]:
        """The ids to recommend after a session of these item ids, oldest first."""
        known, ids = self._code_of, [str(item) for item in items]
        unknown = [id_ for id_ in dict.fromkeys(ids) if id_ not in known]
        codes = [known[id_] if id_ in known else len(known) + unknown.index(id_) for id_ in ids]
        events = Events(*(_frozen(array) for array in self._typed_arrays(codes, types)))
        out = new_output(1, LIST_SIZE)
        self.fill(events, _position(target, TARGETS), len(known) + len(unknown), out)
        listed = [code for code in out.item[0].tolist() if code >= 0]
        return [self._ids[at] if at < len(known) else unknown[at - len(known)] for at in listed]

    def typed_session(self, items: Sequence[str], types: Sequence[str] = ()) -> EventLog:
        """A log of one session of these item ids, oldest first."""
        ids = pa.array(items, pa.string()).dictionary_encode()
        offsets, item, time, kind = self._typed_arrays(ids.indices.to_pylist(), types)
        return EventLog(
            offsets, item, time, kind, pa.array(["typed"]), ids.dictionary, has_time=False
        )

    def save(self, path: str | Path) -> None:
        """Write the model as plain arrays, which `load_model` reads."""
        save_model(self, Path(path))

    def fill(
        self, events: Events, target: int, n_items: int, out: Output, barred: Flags = NOTHING_BARRED
    ) -> None:
        """Fill `out` with one target's lists, for events whose codes are this model's."""
        if self.reranker and (ranker := self.reranker.ranker_for(self.rules, target)):
            context = self.reranker.context
            rerank(
                ranker, *candidates_of(self.rules, context, events, target, n_items, barred), out
            )
        else:
            self.rules.run(events, target, n_items, out, barred)

    def _typed_arrays(self, codes: Sequence[int], types: Sequence[str]) -> Events:
        if not codes or len(types) not in (0, len(codes)):
            raise RecsysError("A session needs at least one item, and one type for each or none.")
        profile = self.rules.profile
        kinds = [_position(name, EVENT_TYPES) for name in types] or [profile.stand_ins[0]] * len(
            codes
        )
        pause = 0 if profile.is_baskets else 30 * MICROSECONDS
        return Events(
            np.array([0, len(codes)], np.int64),
            np.array(codes, np.int32),
            np.arange(len(codes), dtype=np.int64) * pause,
            np.array(kinds, np.int8),
        )

    @cached_property
    def _first_alike(self) -> list[int]:
        stand_ins = self.rules.profile.stand_ins.tolist()
        return (
            [stand_ins.index(at) for at in stand_ins] if self.reranker else self.rules.first_alike
        )

    @cached_property
    def _has_neighbours(self) -> Flags:
        """Per item, and last of all for every unknown one."""
        flags = np.zeros(len(self.catalogue) + 1, bool)
        for matrix in self.rules.by_position.values():
            flags[:-1] |= np.diff(matrix.starts) > 0
        return flags

    @cached_property
    def _ids(self) -> list[str]:
        return list(self.catalogue.ids.to_pylist())

    @cached_property
    def _code_of(self) -> dict[str, int]:
        return {id_: code for code, id_ in enumerate(self._ids)}


def fit(
    log: EventLog,
    recipe: Recipe | str | Path = "blend",
    *,
    test: EventLog | None = None,
    progress: Progress = silent,
    **controls: Any,
) -> Model:
    """Learn a recipe from a log. `test` is seen only by a recipe that learns from test events."""
    recipe = load_recipe(recipe, **controls)
    learned = learning_log(log, recipe, test)
    rules = rules_of(learned, recipe, progress)
    if not recipe.reranks:
        return Model(rules, Catalogue.of(learned))
    reranker = learn_reranker(sampled(log, recipe), learned, rules, progress)
    return Model(rules, Catalogue.of(learned), reranker)


def recoded(events: Events, codes: Ints) -> Events:
    return events._replace(item=_frozen(codes.take(events.item).astype(np.int32, copy=False)))


def _position(name: str, names: Sequence[str]) -> int:
    """Of a type or target, in the singular or the plural."""
    for position, known in enumerate(names):
        if name.removesuffix("s") == known.removesuffix("s"):
            return position
    raise RecsysError(f"'{name}' is not one of: {', '.join(names)}.")


def _frozen(array: Any) -> Any:
    array.flags.writeable = False  # As a log's arrays are, so the kernels compile once.
    return array
