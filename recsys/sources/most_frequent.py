"""The customer's own most frequent purchases: the baseline that any use of customers must beat."""

from typing import ClassVar

import numpy as np

from recsys.core.arrays import joined_ranges, offsets_of
from recsys.core.progress import Progress
from recsys.data.log import NEVER, EventLog
from recsys.data.types import bought_type
from recsys.sources.base import Learned, Queries, QuerySource
from recsys.sources.neighbours import NeighbourMatrix

_ARRAYS = ("starts", "neighbour", "weight")


class MostFrequent(QuerySource):
    """Most frequent: the customer's items, by how many of their earlier orders held each."""

    reason: ClassVar[str] = "Bought before"

    def learn(self, log: EventLog, progress: Progress) -> Learned:
        session = log.session
        is_kept = (log.type == bought_type(log.type_counts)) & (log.session_users >= 0)[session]
        if log.returned is not None:
            is_kept &= log.returned == NEVER
        lines = np.unique(session[is_kept].astype(np.int64) * log.n_items + log.item[is_kept])
        order, item = np.divmod(lines, log.n_items)
        user = log.session_users[order].astype(np.int64)
        pairs, orders = np.unique(user * log.n_items + item, return_counts=True)
        own = NeighbourMatrix.of(*np.divmod(pairs, log.n_items), orders * 1.0, len(log.users or ()))
        return {name: getattr(own, name) for name in _ARRAYS}

    def candidates(self, learned: Learned, queries: Queries) -> NeighbourMatrix:
        starts, item, orders = (learned[name] for name in _ARRAYS)
        user = np.where(queries.user < len(starts) - 1, queries.user, -1)
        lengths = np.append(np.diff(starts), 0)[user]
        entries = joined_ranges(starts[user], lengths)
        return NeighbourMatrix(offsets_of(lengths), item[entries], orders[entries])

    def check(self, learned: Learned, n_items: int) -> None:
        starts, item, orders = (learned[name] for name in _ARRAYS)
        NeighbourMatrix(starts, item, orders).checked(len(starts) - 1, n_items)
