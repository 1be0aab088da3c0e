"""Each item's candidates, with the reason for each."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np
lazy from scipy import sparse

from recsys.core.arrays import Array, Floats, Ints, offsets_of
from recsys.core.files import expect_array
from recsys.core.progress import Progress
from recsys.core.threads import chunks_of, in_threads
from recsys.recommend.items.products_kernel import SparseRows
from recsys.sources.neighbours import NeighbourMatrix

UNLIMITED = 2**62
_ROWS_AT_ONCE = 10_000


class Why(IntEnum):
    """A place's reason, and what its evidence counts."""

    BOUGHT = 0  # shared orders
    BORROWED = 1  # the similar items that it is bought with
    VIEWED = 2  # shared sessions
    TEXT = 3  # the cosine of the two descriptions, in percent
    NEIGHBOUR = 4  # nothing: the model keeps no counts
    CATEGORY = 5  # its own orders
    SHOP = 6  # its own orders
    PINNED = 7  # nothing


class ItemCandidates(NamedTuple):
    """Item `a` has the entries `starts[a]:starts[a + 1]`, best first. Weights are at most 1."""

    starts: Ints
    neighbour: Ints
    weight: Floats
    why: Ints
    evidence: Ints

    @classmethod
    def of(cls, matrix: NeighbourMatrix, why: Why) -> ItemCandidates:
        size = len(matrix.neighbour)
        weight = matrix.weight / matrix.weight.max(initial=np.float32(1))
        reasons = np.full(size, why, np.int8), np.zeros(size, np.int32)
        return cls(matrix.starts, matrix.neighbour, weight, *reasons)

    @classmethod
    def none(cls, n_items: int) -> ItemCandidates:
        return cls.of(NeighbourMatrix.empty(n_items), Why.NEIGHBOUR)

    @classmethod
    def gathered(
        cls,
        best: Callable[[int, int], tuple[Array, Array, Array]],
        n_items: int,
        why: Why,
        stage: str,
        progress: Progress,
    ) -> ItemCandidates:
        """`best` gives a range of items' neighbours or -1, weights and evidence, a row for each."""

        def work(chunk: slice) -> list[Array]:
            neighbour, weight, evidence = best(chunk.start, chunk.stop)
            used = neighbour >= 0
            return [used.sum(axis=1), neighbour[used], weight[used], evidence[used]]

        parts = in_threads(work, chunks_of(n_items, _ROWS_AT_ONCE), stage, progress)
        lengths, neighbour, weight, evidence = map(np.concatenate, zip(*parts, strict=True))
        reasons = np.full(len(neighbour), why, np.int8)
        return cls(offsets_of(lengths), neighbour, weight, reasons, evidence)

    @property
    def item(self) -> Ints:
        """Each entry's row."""
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))

    def matrix(self, values: Array) -> sparse.csr_array:
        """Items × items, with a value for each entry. Zeros are left out."""
        size = len(self.starts) - 1
        matrix = sparse.csr_array((values, self.neighbour, self.starts), (size, size), copy=True)
        matrix.eliminate_zeros()
        return matrix

    def values_in(self, matrix: sparse.csr_array) -> Array:
        """What a matrix holds at each entry."""
        if not len(self.neighbour):
            return np.empty(0, matrix.dtype)
        return np.asarray(matrix[self.item, self.neighbour])

    def checked(self, n_items: int) -> ItemCandidates:
        """Itself, if it is safe for the kernels."""
        NeighbourMatrix(self.starts, self.neighbour, self.weight).checked(n_items, n_items)
        expect_array(self.why, np.int8, [len(self.neighbour)], 0, len(Why))
        expect_array(self.evidence, np.int32, [len(self.neighbour)], 0)
        return self


def sparse_rows(matrix: sparse.sparray) -> SparseRows:
    rows = matrix.tocsr()
    column, value = np.asarray(rows.indices, np.int32), np.asarray(rows.data, np.float32)
    return SparseRows(np.asarray(rows.indptr, np.int64), column, value)
