"""Labelled candidates, and what an order of them scores."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Flags, Floats, Ints, joined_ranges, offsets_of
from recsys.core.memory import require_memory
from recsys.core.progress import Progress
from recsys.core.threads import in_threads
from recsys.data.catalogue import Catalogue
from recsys.data.lists import Lists
from recsys.scoring.labels import Labels
from recsys.scoring.metrics import Scores, score
from recsys.scoring.settings import Goal

OnRound = Callable[[float, float, str, float], None]
"""Takes the round, the most rounds, the name of a validation measure and its value."""


class Candidates(NamedTuple):
    """Candidates, list after list, in the order of the scorer. Each list has a hit."""

    features: Floats
    is_hit: Flags
    sizes: Ints
    truths: Ints  # per list: its labels, whether or not they are candidates

    @classmethod
    def joined(cls, parts: list[Candidates], columns: Ints, progress: Progress) -> Candidates:
        """With some of the features."""
        starts = offsets_of(np.array([len(part.is_hit) for part in parts]))
        require_room(4 * int(starts[-1]) * len(columns))
        features = np.empty((starts[-1], len(columns)), np.float32)

        def copy(at: int) -> None:
            parts[at].features.take(columns, 1, features[starts[at] : starts[at + 1]], "clip")

        list(in_threads(copy, range(len(parts)), "Joining examples", progress))
        return cls(features, *map(np.concatenate, zip(*(part[1:] for part in parts), strict=True)))

    @property
    def places(self) -> Ints:
        """Per row: where the scorer had put it."""
        return self.features[:, 0].astype(np.int64)

    @property
    def list_of_row(self) -> Ints:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @property
    def hits(self) -> Ints:
        """Per list."""
        return np.bincount(self.list_of_row[self.is_hit], minlength=len(self.sizes))

    def every(self, step: int) -> Candidates:
        """Every so many lists."""
        rows = self.list_of_row % step == 0
        per_list = self.sizes[::step], self.truths[::step]
        return Candidates(self.features[rows], self.is_hit[rows], *per_list)

    def scores(self, goal: Goal, missed: Ints, order_by: Floats | None = None) -> Scores:
        """Beside lists that have `missed` labels and no hit. A place stands for its item."""
        lists, places, width = self.list_of_row, joined_ranges(0, self.sizes), int(self.sizes.max())
        unreached = np.concatenate([self.truths - self.hits, missed])
        item = np.full((1, len(unreached), width), -1)
        order = slice(None) if order_by is None else np.lexsort((-order_by, lists))
        item[0, lists, places] = places[order]
        query_ids, item_ids = (
            pa.array(np.arange(size)).cast(pa.string())
            for size in (len(unreached), width + unreached.max())
        )
        query = np.append(lists[self.is_hit], np.repeat(np.arange(len(unreached)), unreached))
        label = np.append(places[self.is_hit], joined_ranges(width, unreached))
        return score(
            Lists("user", query_ids, Catalogue(item_ids), item, item.astype(np.float32)),
            Labels(query_ids, item_ids, query, np.zeros_like(query), label),
            goal,
        )


def require_room(size: int) -> None:
    advice = "Lower reranking.most_sessions or reranking.candidates in the recipe, or use blend."
    require_memory(size, "Gathering the reranker's examples", advice)
