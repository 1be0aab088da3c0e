"""User-kNN: what the customers who are most like this one buy."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from recsys.core.arrays import Array, Floats, Ints, joined_ranges
from recsys.core.compiled import kernel
from recsys.core.progress import Progress, Step
from recsys.core.ranking import key_score, key_tie, rank_key, select_top
from recsys.core.settings import Searched
from recsys.core.threads import chunks_of
from recsys.data.log import NEVER, EventLog
from recsys.sources.base import Learned, Queries, QuerySource
from recsys.sources.customers.habits import SESSION_EVENTS, Habits, recall
from recsys.sources.customers.histories import Histories, histories_of
from recsys.sources.neighbours import NeighbourMatrix

_ITEMS = 100  # A customer is known by so many of their weightiest items.
_BUYERS = 300  # An item brings so many of its keenest buyers.
_USERS_AT_ONCE = 2000
_ARRAYS = ("starts", "neighbour", "weight")


class SimilarCustomers(QuerySource):
    """User-kNN: the items of the customers whose past orders are most like this one's."""

    reason: ClassVar[str] = "Bought by similar customers"
    needs_habits: ClassVar[bool] = True

    nearest: Annotated[int, Searched((30, 100, 300))] = Field(
        100, ge=1, le=1000, title="Nearest customers", description="How many customers have a vote."
    )
    most_candidates: int = Field(
        400, ge=1, le=2000, title="Candidates", description="How many items it proposes."
    )

    def learn(self, log: EventLog, progress: Progress) -> Learned:
        n_users, nothing = len(log.users or ()), np.empty(0, np.int32)
        parts: list[tuple[Ints, Ints, Floats]] = [(nothing, nothing, np.empty(0))]
        if histories := histories_of(log):
            for chunk in chunks_of(n_users, _USERS_AT_ONCE):
                progress(Step("Indexing customers", chunk.start, n_users))
                parts.append(_tastes(histories, np.arange(n_users)[chunk], log.n_items))
        user, item, weight = map(np.concatenate, zip(*parts, strict=True))
        buyers = NeighbourMatrix.of(item, user, weight, log.n_items)
        matrices = {"items": NeighbourMatrix.of(user, item, weight, n_users), "buyers": buyers}
        return {f"{a} {b}": getattr(m, b) for a, m in matrices.items() for b in _ARRAYS}

    def candidates(self, learned: Learned, queries: Queries) -> NeighbourMatrix:
        if queries.habits is None:
            return NeighbourMatrix.empty(len(queries.user))
        matrices = _arrays(learned, "items"), _arrays(learned, "buyers")
        sizes = self.nearest, self.most_candidates
        users = queries.user.astype(np.int64)
        return NeighbourMatrix(*_candidates(queries.habits, users, *matrices, *sizes))

    def check(self, learned: Learned, n_items: int) -> None:
        n_users = len(learned["items starts"]) - 1
        NeighbourMatrix(*_arrays(learned, "items")).checked(n_users, n_items)
        NeighbourMatrix(*_arrays(learned, "buyers")).checked(n_items, n_users)


def _arrays(learned: Learned, name: str) -> tuple[Array, Array, Array]:
    starts, neighbour, weight = (learned[f"{name} {array}"] for array in _ARRAYS)
    return starts, neighbour, weight


def _tastes(histories: Histories, users: Ints, n_items: int) -> tuple[Ints, Ints, Floats]:
    """Entries of user, item and weight. Each user's make a vector of length 1."""
    moments, place = np.full(len(users), NEVER), np.zeros(n_items, np.int32)
    habits = recall(histories, users, moments, SESSION_EVENTS, place)
    sizes = np.minimum(np.diff(habits.starts), _ITEMS)
    entries, row = joined_ranges(habits.starts[:-1], sizes), np.repeat(np.arange(len(users)), sizes)
    weight = habits.weight[entries]
    return users[row], habits.item[entries], weight / np.sqrt(np.bincount(row, weight**2))[row]


@kernel
def _candidates(
    habits: Habits,
    users: Array,
    items: tuple[Array, Array, Array],
    buyers: tuple[Array, Array, Array],
    nearest: int,
    most: int,
) -> tuple[Array, Array, Array]:
    """A matrix's arrays. Each row is a share of the nearest customers' votes."""
    size = max(len(items[0]), len(buyers[0]))
    sums, keys = np.zeros(size), np.empty(size, np.int64)
    starts, neighbour = np.zeros(len(users) + 1, np.int64), np.empty(len(users) * most, np.int32)
    share = np.empty(len(neighbour), np.float32)
    peers, best = np.empty(nearest, np.int64), np.empty(most, np.int64)
    for query, user in enumerate(users):
        first, count = habits.starts[query], 0
        for entry in range(first, min(habits.starts[query + 1], first + _ITEMS)):
            count = _add(buyers, habits.item[entry], habits.weight[entry], user, sums, keys, count)
        n_peers, count = _best(sums, keys, count, peers), 0
        for key in peers[:n_peers]:
            count = _add(items, key_tie(key), key_score(key), -1, sums, keys, count)
        starts[query + 1] = starts[query] + _best(sums, keys, count, best)
        for at in range(starts[query], starts[query + 1]):
            key = best[at - starts[query]]
            neighbour[at], share[at] = key_tie(key), key_score(key)
    return starts, neighbour[: starts[-1]], share[: starts[-1]]


@kernel
def _add(
    matrix: tuple[Array, Array, Array],
    row: int,
    factor: float,
    skipped: int,
    sums: Array,
    keys: Array,
    count: int,
) -> int:
    """Add a row to `sums`, whose positions above zero are listed in `keys`. Count those."""
    starts, column, weight = matrix
    for at in range(starts[row], min(starts[row + 1], starts[row] + _BUYERS)):
        if column[at] != skipped:
            keys[count] = column[at]
            count += not sums[column[at]]
            sums[column[at]] += abs(factor * weight[at]) + 1e-300
    return count


@kernel
def _best(sums: Array, keys: Array, count: int, best: Array) -> int:
    """Put the largest shares of the sums in `best`, and clear them. Return how many."""
    total = sums[keys[:count]].sum()
    for at in range(count):
        column = keys[at]
        keys[at], sums[column] = rank_key(sums[column] / total, column), 0
    return select_top(keys, count, best)
