"""Recommendations for many sessions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
lazy import pandas as pd

from recsys.core.arrays import Array, Flags, Floats, Ints
from recsys.core.memory import require_memory
from recsys.data.catalogue import Catalogue
from recsys.data.ids import united
from recsys.data.types import TARGETS


@dataclass(frozen=True, eq=False)
class Lists:
    """`item` and `score` are targets × sessions × places. An unused place holds the item -1."""

    session_ids: pa.Array
    catalogue: Catalogue
    item: Ints
    score: Floats
    without_candidates: int  # sessions none of whose items has a neighbour
    without_new: int  # sessions whose lists hold nothing but their own items
    without_events: int = 0  # sessions that had no usable row, and got popular items

    def __len__(self) -> int:
        return len(self.session_ids)

    @property
    def nbytes(self) -> int:
        return self.item.nbytes + self.score.nbytes

    def with_empty_sessions(self, session_ids: pa.Array, popular: Ints, excluded: Flags) -> Lists:
        """Add lists of the first `popular` items for sessions without events, in id order."""
        if not len(session_ids):
            return self
        ids, (places, _) = united([self.session_ids, session_ids])
        size = self.item.shape[2]
        ranks = np.flatnonzero(~excluded[popular] if len(excluded) else popular >= 0)[:size]

        def spread(lists: Array, filling: Array, unused: int) -> Array:
            distinct = lists if lists.strides[0] else lists[:1]  # Alike lists share one array.
            require_memory(distinct.nbytes, "These lists", "Recommend for fewer sessions.")
            wider = np.full((len(distinct), len(ids), size), unused, lists.dtype)
            wider[:, np.setdiff1d(np.arange(len(ids)), places), : len(filling)] = filling
            wider[:, places] = distinct
            return np.broadcast_to(wider, (len(lists), len(ids), size))

        return replace(
            self,
            session_ids=ids,
            item=spread(self.item, popular[ranks], -1),
            score=spread(self.score, 1 / (ranks + 2), 0),
            without_events=self.without_events + len(ids) - len(self),
        )

    def tables(
        self, chunk_size: int, targets: Sequence[int] = range(len(TARGETS))
    ) -> Iterator[pa.Table]:
        """The long table (session, target, rank, item, score), a chunk of sessions at a time."""
        is_wanted = np.isin(np.arange(len(TARGETS)), targets)[:, None]
        for first in range(0, len(self), chunk_size):
            item = self.item[:, first : first + chunk_size].swapaxes(0, 1)
            session, target, place = np.nonzero((item >= 0) & is_wanted)
            yield pa.table(
                {
                    "session": self.session_ids.take(first + session),
                    "target": pa.array(TARGETS).take(target),
                    "rank": (place + 1).astype(np.int16),
                    **self.catalogue.columns("item", item[session, target, place]),
                    "score": self.score[target, first + session, place],
                }
            )

    def to_frame(self) -> pd.DataFrame:
        """The long table."""
        frame: pd.DataFrame = next(self.tables(len(self))).to_pandas()
        return frame
