"""Encoded sparse rows: what the kernels read."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from recsys.core.arrays import Array, Floats, Ints
from recsys.core.errors import RecsysError

_BLOCK = 1 << 16


@dataclass(frozen=True, eq=False)
class EncodedRows:
    """One active feature per field in each row. Rows that are only scored need no labels."""

    features: Ints  # int32, rows × fields, each below `n_features`
    n_features: int
    labels: Array = field(default_factory=lambda: np.zeros(0, bool))  # float32, unless flags
    values: Floats | None = None  # float32, shaped like `features`; None when all are 1

    def __post_init__(self) -> None:
        # The kernels check nothing, and compile once for each kind of array that they meet.
        of_labels = bool if np.asarray(self.labels).dtype == bool else np.float32
        for name, dtype in (("features", np.int32), ("labels", of_labels), ("values", np.float32)):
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

    def __len__(self) -> int:
        return len(self.features)

    @cached_property
    def counts(self) -> Ints:
        """Rows per feature."""
        counts = np.zeros(self.n_features, np.int64)
        block = max(_BLOCK, self.n_features)  # bincount copies its input to 64 bits.
        for start in range(0, len(self), block):
            counts += np.bincount(self.features[start : start + block].ravel(), None, len(counts))
        return counts

    def take(self, rows: Array) -> EncodedRows:
        values = None if self.values is None else self.values[rows]
        labels = self.labels[rows] if len(self.labels) else self.labels
        return replace(self, features=self.features[rows], labels=labels, values=values)

    def keep_fields(self, fields: Sequence[int]) -> EncodedRows:
        values = None if self.values is None else self.values.take(fields, axis=1)
        return replace(self, features=self.features.take(fields, axis=1), values=values)
