"""Gradient steps, a row at a time: plain SGD, and AdaGrad."""

import math
from collections.abc import Iterator
from functools import partial
from operator import call
from typing import ClassVar

import numpy as np

from recsys.core.arrays import Array, Floats, Ints
from recsys.core.threads import mapped_ahead
from recsys.fm.kernel import learning_kernel, shuffle
from recsys.fm.objectives.base import Objective, Trials
from recsys.fm.parameters import Parameters
from recsys.fm.rows import EncodedRows
from recsys.fm.solvers.base import Fit, Solver

_ROWS_PER_POINT = 40_000
_POINTS_PER_EPOCH = 4
_LONGEST_STRETCH = 2_000_000  # Rows between two chances to cancel.
_RANKED_ROWS = 50_000  # Training rows behind a point's figures, other than its loss.
_FLOOR = 1e-9  # Keeps penalised factors out of the subnormal floats, which are slow.


class Descent(Solver):
    # Dense tables do best with small steps and an early stop; sparse ids with large steps and a
    # strong penalty.
    trials: ClassVar[Trials] = ((0.004, 0.001), (0.015, 0.012), (0.05, 0.04))
    advice = ", or use AdaGrad"
    _squares: Parameters | None = None

    def __init__(self, objective: Objective, rows: EncodedRows, start: Fit) -> None:
        super().__init__(objective, rows, start)
        self._epochs_rows = rows
        training, parameters = self.training, self.parameters
        assert training.factor_penalty is not None
        rates = [training.learning_rate, 2 * training.weight_penalty, 2 * training.factor_penalty]
        self._rates = np.array(rates, np.float32)
        # Dropping negatives raises every score by a constant. Only the steps ever see that.
        self._shift = objective.thinning_shift(training.negative_share)
        parameters.bias[0] += self._shift
        is_factor = np.arange(parameters.padded_factors.shape[1]) < parameters.n_factors
        self._floor = (_FLOOR * is_factor).astype(np.float32)
        self._labels = rows.labels if self.unit == 1 else rows.labels / np.float32(self.unit)
        # Only the weights' proportions may matter, or they would act as a learning rate.
        self._weights = None if rows.weights is None else rows.weights / rows.weights.mean()
        self._rivals = np.arange(len(rows), dtype=np.int32) ^ 1 if rows.is_paired else None

    def learn(self, epochs: range) -> Iterator[tuple[float, dict[str, float]]]:
        recent: list[list[float]] = []
        # The steps keep to one thread, so that a run repeats exactly. Another shuffles meanwhile.
        shuffles = mapped_ahead(self.shuffled, epochs, 1)
        for epoch, (self._epochs_rows, order, labels) in zip(epochs, shuffles, strict=True):
            parts = min(len(order) // _ROWS_PER_POINT, _POINTS_PER_EPOCH)
            parts = max(parts, math.ceil(len(order) / _LONGEST_STRETCH))
            stretches = zip(
                np.array_split(order, parts), np.array_split(labels, parts), strict=True
            )
            for part, (stretch, its_labels) in enumerate(stretches, 1):
                # Training figures span an epoch's worth of rows: within one they rise and fall.
                recent = [*recent, self._figures(stretch, its_labels)][-parts:]
                means = np.mean(recent, axis=0).tolist()
                yield epoch + part / parts, dict(zip(self.objective.curves, means, strict=True))

    def shuffled(self, epoch: int) -> tuple[EncodedRows, Ints, Array]:
        """An epoch's rows, their order, and the labels in that order.

        Each epoch draws its own share of negatives, or its own rivals.
        """
        random, rows = np.random.default_rng([self.training.seed, epoch]), self.rows
        order = np.arange(0, len(rows), 1 + rows.is_paired, dtype=np.int32)
        if (share := self.training.negative_share) < 1:
            order = order[np.logical_or(rows.labels, random.random(len(rows), np.float32) < share)]
        shuffle(order, random.integers(2**32, size=len(order), dtype=np.uint32))
        if rows.is_paired:
            of_items = np.flatnonzero((rows.features[::2] != rows.features[1::2]).any(axis=0))
            rows = rows.with_places_of(of_items, np.arange(1, len(rows), 2), order + 1)
            order = np.column_stack([random.permutation(order)] * 2).ravel()
            order[1::2] += 1
        return rows, order, rows.labels.take(order)

    def step_through(self, order: Ints) -> Floats:
        """Take a step for each of some rows, and return the score that it had before."""
        rows, scores = self._epochs_rows, np.empty(len(order), np.float32)
        learned = self.parameters.arrays, self._squares.arrays if self._squares else None
        data = order, rows.features, rows.values, self._labels, self._weights, self._rivals
        learning_kernel(self.objective.gradient)(*data, *learned, self._rates, self._floor, scores)
        scores -= np.float32(self._shift)
        return scores if self.unit == 1 else scores * np.float32(self.unit)

    def validation_scores(self, validation: EncodedRows) -> Floats:
        return super().validation_scores(validation) - np.float32(self._shift)

    def so_far(self, epoch: float) -> Fit:
        squares = self._squares.copy() if self._squares else None
        parameters = self.parameters.copy(-self._shift)
        parameters = parameters if self.unit == 1 else parameters.scaled(self.unit)
        return Fit(parameters, self.training, squares, epoch)

    def _figures(self, order: Ints, labels: Array) -> list[float]:
        """Step through some rows, and measure them."""
        scores, curves = self.step_through(order), self.objective.curves
        weights = None if self._weights is None else self._weights[order]
        latest = [None if a is None else a[-_RANKED_ROWS:] for a in (labels, scores, weights)]
        work = {name: partial(measure.of, *latest) for name, measure in curves.items()}  # type: ignore[arg-type]
        if (share := self.training.negative_share) < 1:  # A negative stands for those left out.
            weights = np.where(labels, 1, 1 / share) * (1 if weights is None else weights)
        work["loss"] = partial(curves["loss"].of, labels, scores, weights)
        return list(mapped_ahead(call, work.values()))


class AdaGrad(Descent):
    trials = ((0.025, 0.001), (0.07, 0.012), (0.2, 0.04))
    n_copies = 9
    advice = ""

    def __init__(self, objective: Objective, rows: EncodedRows, start: Fit) -> None:
        super().__init__(objective, rows, start)
        self._squares = start.squares.copy() if start.squares else self.parameters.zeros()
        for array in self._squares.arrays:
            np.maximum(array, 1, out=array)
