"""EASE (Steck 2019): a linear model that predicts each item of a session from the others."""

import math
from typing import Annotated

import numpy as np
from pydantic import Field
lazy from scipy.linalg import lapack

from recsys.core.arrays import Floats, Ints, offsets_of
from recsys.core.errors import RecsysError
from recsys.core.memory import require_memory
from recsys.core.progress import Progress, Step
from recsys.core.settings import Searched
from recsys.core.threads import chunks_of, in_threads
from recsys.data.log import EventLog
from recsys.data.stats import stats_of
from recsys.sources.base import ItemSource
from recsys.sources.neighbours import NeighbourMatrix
from recsys.sources.session_index import latest_part

_ROWS = 256


class Ease(ItemSource):
    """EASE: a regression of each item on the others of its sessions, solved in closed form."""

    regularisation: Annotated[float, Searched((10, 30, 100, 300, 1000, 3000, 10_000))] = Field(
        100,
        ge=1,
        le=100_000,
        description="The L2 penalty. More of it leans on plain counts, and suits sparse logs.",
    )
    memory: int = Field(
        256,
        ge=1,
        le=65_536,
        title="Memory in MB",
        description="The most frequent items that fit get neighbours: 8,000 in 256 MB.",
    )
    most_weights: int = Field(
        500,
        ge=1,
        le=5000,
        title="Weights kept",
        description="How many weights an item keeps: the largest, of either sign.",
    )
    most_events: int | None = Field(
        None,
        ge=1000,
        title="Latest events",
        description="Learn from the latest sessions that hold so many events; by default from all.",
    )

    def learn(self, log: EventLog, progress: Progress) -> NeighbourMatrix:
        log = latest_part(log, self.most_events or len(log))
        stats = stats_of(log)
        size = min(math.isqrt(self.memory * 10**6 // 4), int(np.count_nonzero(stats.events)))
        items = np.sort(stats.by_popularity[:size])
        require_memory(4 * size**2 + 30 * len(log), "EASE", "Lower its memory, or sample sessions.")
        inverse = self._inverse(_co_occurrences(log, items, progress), progress)
        diagonal, kept = inverse.diagonal().copy(), min(size, self.most_weights)

        def largest(rows: slice) -> tuple[Ints, Ints, Floats]:
            weights = -(inverse[rows] + inverse[:, rows].T) / diagonal  # One triangle is zero.
            np.fill_diagonal(weights[:, rows], 0)
            # A size's bits rise with it, and equal sizes go to the lower code.
            keys = -abs(weights).view(np.int32).astype(np.int64) << 32 | np.arange(size)
            column = np.sort(np.partition(keys, kept - 1)[:, :kept].astype(np.int32))
            order = np.argsort(-np.take_along_axis(weights, column, axis=1), stable=True)
            column = np.take_along_axis(column, order, axis=1)
            weights = np.take_along_axis(weights, column, axis=1)
            return np.count_nonzero(weights, 1), items[column[weights != 0]], weights[weights != 0]

        parts = in_threads(largest, chunks_of(size, _ROWS), "Choosing EASE's weights", progress)
        lengths = np.zeros(log.n_items, np.int64)
        lengths[items], neighbour, weight = map(np.concatenate, zip(*parts, strict=True))
        return NeighbourMatrix(offsets_of(lengths), neighbour, weight)

    def _inverse(self, counts: Floats, progress: Progress) -> Floats:
        """One triangle of (XᵀX + λI)⁻¹, in the place of `counts`."""
        counts[np.diag_indices(len(counts))] += self.regularisation
        progress(Step("Solving EASE", 0, 2))
        # It is symmetric, so .T only saves a copy.
        factor, failure = lapack.spotrf(counts.T, overwrite_a=True)
        if failure:
            raise RecsysError("EASE cannot be solved for this log. Raise its regularisation.")
        progress(Step("Solving EASE", 1, 2))
        return np.asarray(lapack.spotri(factor, overwrite_c=True)[0])


def _co_occurrences(log: EventLog, items: Ints, progress: Progress) -> Floats:
    """For each two of some items, the sessions that hold both."""
    holds = (log.to_sparse()[:, items] > 0).astype(np.float32)
    held_by, counts = holds.T.tocsr(), np.empty((len(items), len(items)), np.float32)

    def count(rows: slice) -> None:
        (held_by[rows] @ holds).toarray(out=counts[rows])

    list(in_threads(count, chunks_of(len(items), _ROWS), "Counting pairs for EASE", progress))
    return counts
