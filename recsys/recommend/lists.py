"""Recommendations for many sessions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
lazy import pandas as pd

from recsys.arrays import Floats, Ints
from recsys.events.catalogue import Catalogue
from recsys.events.types import TARGETS


@dataclass(frozen=True, eq=False)
class Lists:
    """`item` and `score` are targets × sessions × places. An unused place holds the item -1."""

    session_ids: pa.Array
    catalogue: Catalogue
    item: Ints
    score: Floats
    without_candidates: int  # sessions none of whose items has a neighbour
    without_new: int  # sessions whose lists hold nothing but their own items

    def __len__(self) -> int:
        return len(self.session_ids)

    @property
    def nbytes(self) -> int:
        return self.item.nbytes + self.score.nbytes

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
