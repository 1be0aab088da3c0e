"""How one column becomes features. Each kind of field maps distinct texts to its slots."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Flags, Floats, Ints
from recsys.data.cells import missing
from recsys.data.ids import codes_in
from recsys.fm.inputs.columns import decimal_mark, parse_numbers
from recsys.fm.inputs.spelling import spelled

MISSING, OTHER, FIRST = range(3)
"""A field's slots: no value, the pool of rare and unseen values, then its own values."""

_SHARED_LABELS = pa.array(["(missing)", "(rare or unseen)"])
_TAIL = 0.01  # The share of rows beyond an outer knot, which all score alike.
_WIDEST_SCORE = 5.0  # In standard deviations, so that one outlier cannot wreck training.


@dataclass(frozen=True)
class Encoded:
    """What a field makes of each of some texts: a slot, or a row of slots."""

    slots: Ints
    unseen: Flags | None = None
    values: Floats | None = None


@dataclass(frozen=True, eq=False)
class Categories:
    kind: ClassVar[str] = "categories"
    name: str
    seen: pa.Array  # Every text in the training rows; the first `n_common` have their own slot.
    n_common: int

    @classmethod
    def fit(cls, name: str, text: pa.Array, counts: Ints, min_count: int) -> Categories:
        """`counts` has an entry for each text, of which the last is the missing value."""
        is_common, text = counts[:-1] >= min_count, text[:-1]
        common, rare = text.filter(is_common), text.filter((counts[:-1] > 0) & ~is_common)
        return cls(name, pa.concat_arrays([common.sort(), rare.sort()]), len(common))

    @property
    def size(self) -> int:
        return FIRST + self.n_common

    @cached_property
    def _spellings(self) -> pa.Array:
        return spelled(self.seen)

    def joined(self, later: Categories) -> Self:
        """With the values of a field that was fitted on other rows. Every slot stays as it is."""
        known = self.encode_values(later.seen)
        is_unseen = np.asarray(known.unseen)
        is_common = np.arange(len(later.seen)) < later.n_common
        added = later.seen.filter(is_common & (known.slots == OTHER))
        rare = self.seen[self.n_common :]
        rare = [rare.filter(codes_in(added, rare) < 0), later.seen.filter(~is_common & is_unseen)]
        seen = pa.concat_arrays([self.seen[: self.n_common], added, *rare])
        return replace(self, seen=seen, n_common=self.n_common + len(added))

    def encode(self, text: pa.Array) -> Encoded:
        return self.encode_values(text)

    def encode_values(self, text: pa.Array) -> Encoded:
        """A text that training saw is itself; any other may be another spelling of one."""
        codes, is_missing = codes_in(self.seen, text).copy(), missing(text).copy()
        if len(new := np.flatnonzero((codes < 0) & ~is_missing)):
            others = spelled(text.take(new))
            codes[new], is_missing[new] = codes_in(self._spellings, others), missing(others)
        slots = np.where((codes >= 0) & (codes < self.n_common), FIRST + codes, OTHER)
        return Encoded(np.where(is_missing, MISSING, slots), (codes < 0) & ~is_missing)

    def labels(self) -> pa.Array:
        return pa.concat_arrays([_SHARED_LABELS, self.seen[: self.n_common]])


@dataclass(frozen=True, eq=False)
class Bins:
    kind: ClassVar[str] = "binned number"
    name: str
    edges: list[float]  # The least number of each bin but the first.
    mark: str = "."  # The decimal mark of the training rows.
    # A number in each bin. One that lies between two of them is shared between their bins.
    knots: list[float] | None = None

    @classmethod
    def fit(cls, name: str, numbers: Floats, counts: Ints, bins: int) -> Bins:
        """Bins of about equal size. A very common number, often 0, gets a bin to itself."""
        is_known = (counts > 0) & ~np.isnan(numbers)
        distinct, inverse = np.unique(numbers[is_known], return_inverse=True)
        if len(distinct) <= bins:
            return cls(name, distinct[1:].tolist())
        sizes = np.bincount(inverse, counts[is_known])
        largest_first = np.sort(sizes)[::-1]
        rest = sizes.sum() - np.concatenate([[0], np.cumsum(largest_first[: bins - 1])])
        full = (rest / (bins - np.arange(bins))).min()  # A bin's size, once giants are set aside.
        capped = np.minimum(sizes, full)
        starts_bin = np.diff((np.cumsum(capped) - capped / 2) // full) > 0
        starts_bin |= (sizes[1:] > full) | (sizes[:-1] > full)
        return cls(name, distinct[1:][starts_bin].tolist())

    def smoothed(self, numbers: Floats, counts: Ints) -> Bins:
        """With a knot at each bin's median, but for the outer two, which lie near the ends."""
        is_known = (counts > 0) & ~np.isnan(numbers)
        distinct, inverse = np.unique(numbers[is_known], return_inverse=True)
        if not self.edges or len(distinct) == len(self.edges) + 1:
            return self
        below = np.append(0, np.bincount(inverse, counts[is_known]).cumsum())
        bounds = below[[0, *distinct.searchsorted(self.edges), -1]]
        middles, tail = (bounds[:-1] + bounds[1:]) / 2, _TAIL * below[-1]
        middles[0], middles[-1] = min(middles[0], tail), max(middles[-1], below[-1] - tail)
        return replace(self, knots=distinct[below.searchsorted(middles) - 1].tolist())

    @property
    def size(self) -> int:
        return FIRST + len(self.edges) + 1

    def encode(self, text: pa.Array) -> Encoded:
        numbers = parse_numbers(text, decimal_mark(text, self.mark))
        is_missing = np.isnan(numbers)
        if not self.knots:
            slots = FIRST + np.searchsorted(self.edges, numbers, side="right")
            return Encoded(np.where(is_missing, MISSING, slots))
        places = np.where(is_missing, 0, np.interp(numbers, self.knots, range(len(self.knots))))
        lower = np.minimum(places.astype(int), len(self.knots) - 2)
        slots = np.where(is_missing, MISSING, FIRST + lower)[:, None] + [0, 1]
        shares = np.column_stack([1 - (places - lower), places - lower])
        return Encoded(slots, None, shares.astype(np.float32))

    def labels(self) -> pa.Array:
        edges = [f"{edge:,.6g}" for edge in self.edges]
        between = [f"{low} to under {high}" for low, high in pairwise(edges)]
        ranges = [f"under {edges[0]}", *between, f"{edges[-1]} or more"] if edges else ["any"]
        return pa.concat_arrays([_SHARED_LABELS, pa.array(ranges)])


@dataclass(frozen=True, eq=False)
class Scale:
    kind: ClassVar[str] = "scaled number"
    size: ClassVar[int] = FIRST + 1
    name: str
    mean: float
    deviation: float
    mark: str = "."

    @classmethod
    def fit(cls, name: str, numbers: Floats, counts: Ints) -> Scale:
        is_known = (counts > 0) & ~np.isnan(numbers)
        numbers, shares = numbers[is_known], counts[is_known] / counts[is_known].sum()
        mean = float((numbers * shares).sum())
        return cls(name, mean, float(np.sqrt((np.square(numbers - mean) * shares).sum())) or 1.0)

    def encode(self, text: pa.Array) -> Encoded:
        scores = (parse_numbers(text, decimal_mark(text, self.mark)) - self.mean) / self.deviation
        values = np.nan_to_num(scores.clip(-_WIDEST_SCORE, _WIDEST_SCORE), nan=1)
        return Encoded(np.where(np.isnan(scores), MISSING, FIRST), None, values.astype(np.float32))

    def labels(self) -> pa.Array:
        return pa.concat_arrays([_SHARED_LABELS, pa.array([f"per {self.deviation:,.4g}"])])


AnyField = Categories | Bins | Scale
