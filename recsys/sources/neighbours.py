"""Each item's or query's best items: the common currency of sources."""

from dataclasses import dataclass, field, replace

import numpy as np

from recsys.core.arrays import Floats, Ints, offsets_of
from recsys.core.files import expect_array, expect_offsets
from recsys.core.memory import Cost


@dataclass(frozen=True, eq=False)
class NeighbourMatrix:
    """Row `a`'s neighbours are `neighbour[starts[a]:starts[a + 1]]`, best first."""

    starts: Ints
    neighbour: Ints
    weight: Floats
    steps: int = 0
    working_bytes: int = 0
    cost: Cost = field(default_factory=Cost)

    @classmethod
    def of(cls, row: Ints, neighbour: Ints, weight: Floats, n_rows: int) -> NeighbourMatrix:
        """From entries in any order. Equal weights go to the lower code."""
        order = np.lexsort((neighbour, -weight, row))
        starts = offsets_of(np.bincount(row, minlength=n_rows))
        return cls(starts, neighbour[order].astype(np.int32), weight[order].astype(np.float32))

    @classmethod
    def empty(cls, n_rows: int) -> NeighbourMatrix:
        return cls(np.zeros(n_rows + 1, np.int64), np.empty(0, np.int32), np.empty(0, np.float32))

    def row(self, item: int) -> tuple[Ints, Floats]:
        places = slice(self.starts[item], self.starts[item + 1])
        return self.neighbour[places], self.weight[places]

    def with_rows(self, other: NeighbourMatrix) -> NeighbourMatrix:
        """Its own rows and another's. Each row is empty in one of the two."""
        if not len(self.neighbour):
            return other
        starts = self.starts + other.starts
        is_own = np.repeat(self.starts[1:] > self.starts[:-1], np.diff(starts))
        neighbour, weight = np.empty(len(is_own), np.int32), np.empty(len(is_own), np.float32)
        for part, places in ((self, is_own), (other, ~is_own)):
            neighbour[places], weight[places] = part.neighbour, part.weight
        return replace(other, starts=starts, neighbour=neighbour, weight=weight)

    def checked(self, n_rows: int, n_items: int) -> NeighbourMatrix:
        """Itself, if it is safe for the kernels."""
        expect_array(self.neighbour, np.int32, [None], 0, n_items)
        expect_array(self.weight, np.float32, [len(self.neighbour)])
        expect_offsets(self.starts, n_rows, len(self.neighbour))
        return self
