"""One model under training: its first parameters, its order of rows and its steps."""

import math
from dataclasses import dataclass

import numpy as np

from recsys.core.arrays import Floats, Ints
from recsys.fm.kernel import learn_rows, shuffle
from recsys.fm.objectives.metrics import log_odds
from recsys.fm.parameters import Parameters
from recsys.fm.rows import EncodedRows
from recsys.fm.settings import Training

_LARGEST_SPREAD = 0.03
_FIRST_NOISE = 0.1  # The spread of the scores that the first factors may cause.
_FLOOR = 1e-9  # Keeps penalised factors out of the subnormal floats, which are slow.


@dataclass(frozen=True, eq=False)
class State:
    """All that training needs to go on from where it was."""

    parameters: Parameters
    squares: Parameters | None  # AdaGrad's sums of squared gradients
    epoch: float


def first_state(rows: EncodedRows, training: Training) -> State:
    """A model that guesses the base rate. Features that no row has stay at zero for good."""
    pairs = rows.features.shape[1] * math.sqrt(training.factors / 2)
    spread = min(_LARGEST_SPREAD, math.sqrt(_FIRST_NOISE / max(pairs, 1)))
    shape = (rows.n_features, training.factors)
    factors = np.random.default_rng(training.seed).standard_normal(shape, np.float32)
    factors *= (spread * (rows.counts[:, None] > 0)).astype(np.float32)
    parameters = Parameters.of(log_odds(rows.labels.mean()), np.zeros(rows.n_features), factors)
    return State(parameters, None, 0)


class Learner:
    """Takes gradient steps on a copy of a state. `training` has its rate and penalties set."""

    def __init__(self, rows: EncodedRows, training: Training, start: State) -> None:
        assert training.learning_rate is not None
        assert training.factor_penalty is not None
        self._rows, self._training = rows, training
        self._rates = np.array(
            [training.learning_rate, 2 * training.weight_penalty, 2 * training.factor_penalty],
            np.float32,
        )
        # Dropping negatives raises every log-odds by a constant. Only the steps ever see that.
        self._shift = -math.log(training.negative_share)
        self._parameters = start.parameters.copy(self._shift)
        self._squares = None
        if training.optimiser == "adagrad":
            self._squares = (start.squares or start.parameters).copy()
            for array in self._squares.arrays:
                array[:] = np.maximum(array, 1) if start.squares else 1
        width = self._parameters.padded_factors.shape[1]
        self._floor = (_FLOOR * (np.arange(width) < training.factors)).astype(np.float32)

    def order(self, epoch: int) -> Ints:
        """The rows of an epoch, shuffled. Each epoch draws its own share of the negatives."""
        random, labels = np.random.default_rng([self._training.seed, epoch]), self._rows.labels
        order, share = np.arange(len(labels), dtype=np.int32), self._training.negative_share
        if share < 1:
            order = order[labels | (random.random(len(labels), np.float32) < share)]
        shuffle(order, random.integers(2**32, size=len(order), dtype=np.uint32))
        return order

    def learn(self, order: Ints) -> Floats:
        """Step through some rows, and return the score that each had before its step."""
        rows, scores = self._rows, np.empty(len(order), np.float32)
        squares = self._squares.arrays if self._squares else None
        data = order, rows.features, rows.values, rows.labels
        learn_rows(*data, self._parameters.arrays, squares, self._rates, self._floor, scores)
        return scores - np.float32(self._shift)

    def score(self, rows: EncodedRows) -> Floats:
        return self._parameters.score(rows) - np.float32(self._shift)

    def state(self, epoch: float) -> State:
        squares = self._squares.copy() if self._squares else None
        return State(self._parameters.copy(-self._shift), squares, epoch)
