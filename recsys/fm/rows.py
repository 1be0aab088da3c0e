"""Encoded sparse rows: what the kernels read."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
lazy from scipy import sparse

from recsys.core.arrays import Array, Floats, Ints, joined_ranges
from recsys.core.errors import RecsysError
from recsys.core.memory import require_memory
from recsys.fm.kernel import count_features


@dataclass(frozen=True, eq=False)
class EncodedRows:
    """Each row's features, in as many places as the fullest row needs.

    A field takes one place, or more if it has several values. An unused place has the value 0.
    Rows that are only scored need no labels.
    """

    features: Ints  # int32, rows × places, each below `n_features`
    n_features: int
    labels: Array = field(default_factory=lambda: np.zeros(0, bool))  # float32, unless flags
    values: Floats | None = None  # float32, shaped like `features`; None when all are 1
    weights: Floats | None = None  # float32: how many rows each counts for; None when all are 1
    field_starts: Ints | None = None  # each field's first feature; None if they are all one field
    # Each even row is then followed by its rival: the same row with a random item. What is learned
    # and judged is how far a row scores above the other of its pair.
    is_paired: bool = False

    def __post_init__(self) -> None:
        # The kernels check nothing, and compile once for each kind of array that they meet.
        of_labels = bool if np.asarray(self.labels).dtype == bool else np.float32
        kinds = {"features": np.int32, "labels": of_labels}
        for name, dtype in (kinds | dict.fromkeys(("values", "weights"), np.float32)).items():
            if (array := getattr(self, name)) is not None:
                object.__setattr__(self, name, np.require(array, dtype, ["C", "W", "E"]))
        if self.features.ndim != 2 or self.labels.shape not in ((0,), (len(self),)):
            raise RecsysError("Give a matrix of features, and one label for each of its rows.")
        if self.features.size and self.features.view(np.uint32).max() >= self.n_features:
            raise RecsysError(f"Feature indices must lie between 0 and {self.n_features - 1}.")
        if self.values is not None and not (
            self.values.shape == self.features.shape and np.isfinite(self.values).all()
        ):
            raise RecsysError("Give one finite value for each feature index.")
        if self.weights is not None and self.weights.shape != (len(self),):
            raise RecsysError("Give one weight for each row.")
        if self.is_paired and len(self) % 2:
            raise RecsysError("Give each row its rival.")

    def __len__(self) -> int:
        return len(self.features)

    @cached_property
    def counts(self) -> Ints:
        """Rows per feature."""
        counts = np.zeros(self.n_features, np.int64)
        count_features(self.features, self.values, counts)
        return counts

    @property
    def field_bounds(self) -> Ints:
        """Field `f` owns the features from `field_bounds[f]` up to the next bound."""
        return np.append(0 if self.field_starts is None else self.field_starts, self.n_features)

    @property
    def place_fields(self) -> Ints:
        """The field of each place."""
        return np.asarray(np.searchsorted(self.field_bounds, self.features[0], "right") - 1)

    def take(self, rows: Array | slice) -> EncodedRows:
        return replace(
            self,
            features=_rows_of(self.features, rows),
            labels=self.labels[rows] if len(self.labels) else self.labels,
            values=None if self.values is None else _rows_of(self.values, rows),
            weights=None if self.weights is None else self.weights[rows],
        )

    def sampled(self, most: int) -> Ints:
        """The positions of at most so many rows, at random and in order. Pairs stay whole."""
        if len(self) <= most:
            return np.arange(len(self))
        size = 1 + self.is_paired
        drawn = np.random.default_rng(0).choice(len(self) // size, most // size, replace=False)
        return joined_ranges(size * np.sort(drawn), np.full(len(drawn), size))

    def keep_fields(self, fields: Sequence[int]) -> EncodedRows:
        places = np.flatnonzero(np.isin(self.place_fields, fields))
        values = None if self.values is None else self.values.take(places, axis=1)
        return replace(self, features=self.features.take(places, axis=1), values=values)

    def with_places_of(self, places: Ints, rows: Ints, donors: Ints) -> EncodedRows:
        """A copy in which some `rows` hold, in some `places`, what their `donors` hold."""

        def mixed(matrix: Array) -> Array:
            matrix = matrix.copy()
            matrix[np.ix_(rows, places)] = matrix[np.ix_(donors, places)]
            return matrix

        values = None if self.values is None else mixed(self.values)
        return replace(self, features=mixed(self.features), values=values)

    def to_sparse(self) -> sparse.csr_array:
        """Rows × features, with each row's features in rising order."""
        values = np.ones(self.features.shape, np.float32) if self.values is None else self.values
        starts = np.arange(len(self) + 1) * self.features.shape[1]
        entries = values.ravel(), self.features.ravel(), starts
        matrix = sparse.csr_array(entries, (len(self), self.n_features), copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return matrix


def _rows_of(matrix: Array, rows: Array | slice) -> Array:
    """`take` copies whole rows, several times as fast as indexing does."""
    if isinstance(rows, slice) or rows.dtype == bool:
        return matrix[rows]
    return matrix.take(rows, axis=0)


def padded(matrix: sparse.csr_array) -> tuple[Ints, Floats]:
    """A sparse matrix's column numbers and values, in as many places as its fullest row needs."""
    lengths = np.diff(matrix.indptr)
    shape = len(lengths), max(1, int(lengths.max(initial=0)))
    work = f"{shape[0]:,} rows of up to {shape[1]:,} values"
    require_memory(17 * shape[0] * shape[1], work, "Use fewer rows, or shorten the longest.")
    features, values = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
    is_used = np.arange(shape[1]) < lengths[:, None]
    features[is_used], values[is_used] = matrix.indices, matrix.data
    return features, values
