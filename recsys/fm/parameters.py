"""The numbers that a factorization machine learns."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from recsys.core.arrays import Array, Floats
from recsys.core.errors import RecsysError
from recsys.core.files import expect_array
from recsys.core.vectors import LANES
from recsys.fm.kernel import fill_scores
from recsys.fm.rows import EncodedRows

_PARTS = ("bias", "weights", "factors")


@dataclass(frozen=True, eq=False)
class Parameters:
    """A bias, and a weight and some factors per feature, all float32."""

    bias: Floats  # of length 1, so that a kernel can change it
    weights: Floats
    padded_factors: Floats  # features × whole vectors, each on a cache line of its own
    n_factors: int  # Columns. A solver that averages models has more than the rank of each.

    @classmethod
    def of(cls, bias: float, weights: Floats, factors: Floats) -> Parameters:
        """A copy of plain arrays, laid out for the kernels."""
        count, n_factors = factors.shape
        if weights.shape != (count,):
            raise RecsysError("Give one weight and one row of factors for each feature.")
        padded = aligned_zeros(count, padded_width(n_factors))
        padded[:, :n_factors] = factors
        return cls(np.full(1, bias, np.float32), weights.astype(np.float32), padded, n_factors)

    @classmethod
    def from_stored(
        cls, arrays: Mapping[str, Array], n_features: int, prefix: str = "", limit: float = 1e12
    ) -> Parameters:
        """Check what `stored` gave. Beyond the `limit`, scores or steps would overflow."""
        bias, weights, factors = (arrays[prefix + name] for name in _PARTS)
        expect_array(bias, np.float32, [1], -limit, limit)
        expect_array(weights, np.float32, [n_features], -limit, limit)
        expect_array(factors, np.float32, [n_features, None], -limit, limit)
        return cls.of(bias.item(), weights, factors)

    def stored(self, prefix: str = "") -> dict[str, Array]:
        return {prefix + name: getattr(self, name) for name in _PARTS}

    @property
    def factors(self) -> Floats:
        return self.padded_factors[:, : self.n_factors]

    @property
    def arrays(self) -> tuple[Floats, Floats, Floats]:
        return self.bias, self.weights, self.padded_factors

    def copy(self, bias_shift: float = 0) -> Parameters:
        return self.of(self.bias[0] + bias_shift, self.weights, self.factors)

    def zeros(self) -> Parameters:
        padded = aligned_zeros(*self.padded_factors.shape)
        return Parameters(
            np.zeros_like(self.bias), np.zeros_like(self.weights), padded, self.n_factors
        )

    def scaled(self, factor: float) -> Parameters:
        """A copy whose scores are `factor` times as large."""
        scaled = self.of(self.bias[0] * factor, self.weights * factor, self.factors)
        if factor != 1:
            scaled.padded_factors[:] *= factor**0.5
        return scaled

    def score(self, rows: EncodedRows) -> Floats:
        """Each row's score, before the objective's link; of a pair, less its rival's."""
        if rows.n_features != len(self.weights):
            raise RecsysError("These rows were encoded for another model.")
        scores = np.empty(len(rows), np.float32)
        fill_scores(rows.features, rows.values, self.weights, self.padded_factors, scores)
        scores += self.bias[0]
        return less_rivals(scores) if rows.is_paired else scores

    def sums(self, rows: EncodedRows) -> Floats:
        """Each row's Σ vᵢxᵢ: all that its interactions with further fields depend on."""
        sums = np.zeros((len(rows), self.n_factors), np.float32)
        for field, features in enumerate(rows.features.T):
            sums += self.factors[features] * (1 if rows.values is None else rows.values[:, [field]])
        return sums


def less_rivals(scores: Floats) -> Floats:
    """
    >>> less_rivals(np.array([5.0, 2.0, 1.0, 1.5]))
    array([ 3. , -3. , -0.5,  0.5])
    """
    return scores - scores.reshape(-1, 2)[:, ::-1].ravel()


def aligned_zeros(count: int, width: int) -> Floats:
    """A matrix whose vectors each lie on a cache line of their own."""
    memory = np.zeros(count * width + LANES, np.float32)
    start = -memory.ctypes.data // memory.itemsize % LANES
    return memory[start : start + count * width].reshape(count, width)


def padded_width(n_factors: int) -> int:
    return max(1, -(-n_factors // LANES)) * LANES
