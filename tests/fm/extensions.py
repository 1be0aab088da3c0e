"""An objective and a solver, as someone would add them. `test_seams` registers them."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from recsys.fm.inputs.columns import parse_numbers
from recsys.fm.objectives.base import Objective, QualityMeasure
from recsys.fm.parameters import Parameters
from recsys.fm.solvers.base import Solver
from recsys.fm.solvers.descent import Descent


def mean_squared_error(labels, scores, weights=None):
    return float(np.average(np.square(scores - labels), weights=weights))


class Squared(Objective):
    measures: ClassVar = {
        "mse": QualityMeasure("Squared error", "Lower is better.", mean_squared_error)
    }
    loss = "mse"

    def labels(self, column, task):
        return parse_numbers(column.values)[column.codes], ()

    @staticmethod
    def gradient(score, label):
        return 2 * (score - label)

    def row_losses(self, labels, scores):
        return np.square(scores - labels)


class Twins(Solver):
    """The mean of two runs of SGD in different orders, which has twice the factor columns."""

    trials = ((0.01, 0.001),)

    def learn(self, epochs):
        starts = [replace(self.start, training=self.training.replace(seed=seed)) for seed in (1, 2)]
        twins = [Descent(self.objective, self.rows, start) for start in starts]
        for (epoch, _), _ in zip(*(twin.learn(epochs) for twin in twins), strict=True):
            a, b = (twin.parameters for twin in twins)
            bias, weights = (a.bias[0] + b.bias[0]) / 2, (a.weights + b.weights) / 2
            self.parameters = Parameters.of(
                bias, weights, np.hstack([a.factors, b.factors]) / 2**0.5
            )
            yield (
                epoch,
                self.objective.curve_figures(self.rows.labels, self.parameters.score(self.rows)),
            )
