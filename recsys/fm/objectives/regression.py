"""A number, such as a rating or a basket's value, by squared error. A score is the prediction."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from recsys.core.arrays import Array, Floats
from recsys.core.errors import RecsysError
from recsys.fm.inputs.columns import Column, decimal_mark, parse_numbers
from recsys.fm.objectives.base import ChartPoints, Objective, QualityChart, QualityMeasure
from recsys.fm.objectives.metrics import points, tenths
from recsys.fm.settings import Task

_LARGEST_LABEL = 1e10  # Parameters are float32, and their sums must stay far from its limit.
_RESIDUAL_BINS = 41


@np.errstate(all="ignore")  # The scores of a diverged model give NaN, which training looks for.
def squared_errors(labels: Array, scores: Floats) -> Floats:
    return np.asarray(np.square(scores.astype(np.float64) - labels))


def mse(labels: Array, scores: Floats, weights: Floats | None = None) -> float:
    return float(np.average(squared_errors(labels, scores), weights=weights))


def rmse(labels: Array, scores: Floats, weights: Floats | None = None) -> float:
    return float(np.sqrt(mse(labels, scores, weights)))


def mae(labels: Array, scores: Floats, weights: Floats | None = None) -> float:
    return float(np.average(np.abs(scores.astype(np.float64) - labels), weights=weights))


def task_for(label: Column) -> str | None:
    """Regression for a column of three or more different numbers, and else the default."""
    numbers = parse_numbers(values := label.spelled().values[:-1], decimal_mark(values))
    return "regression" if len(numbers) > 2 and np.isfinite(numbers).all() else None


class Regression(Objective):
    measures: ClassVar = {
        "rmse": QualityMeasure("RMSE", "The typical error, in the label's unit.", rmse),
        "mae": QualityMeasure("Mean absolute error", "The mean distance from the label.", mae),
        "mse": QualityMeasure("Squared error", "The square of RMSE, which training lowers.", mse),
    }
    loss = "mse"
    charts: ClassVar = {
        "residuals": QualityChart("Residuals", "Label less prediction", "Share of rows"),
        "calibration": QualityChart(
            "Calibration",
            "Mean prediction",
            "Mean label",
            is_diagonal_ideal=True,
            note="A calibration point is a tenth of the rows; the dashed line is ideal.",
        ),
    }
    boosting, can_be_sampled = "regression", True

    row_losses = staticmethod(squared_errors)

    def labels(self, column: Column, task: Task) -> tuple[Floats, tuple[str, ...]]:
        if task.label is None:
            raise RecsysError("Regression needs a column of numbers to predict. Name it (--label).")
        numbers = parse_numbers(column.values, decimal_mark(column.values))
        is_unfit = ~(np.abs(numbers) <= _LARGEST_LABEL) & (column.counts() > 0)
        if unfit := column.values.filter(is_unfit).drop_null()[:3].to_pylist():
            raise RecsysError(
                f"Regression needs numbers between ±{_LARGEST_LABEL:g}, and the label "
                f"{task.label!r} holds {', '.join(unfit):.100}. Mend those rows, or drop them."
            )
        return numbers.astype(np.float32)[column.codes], ()

    @staticmethod
    def gradient(score: np.float32, label: np.float32) -> np.float32:
        return np.float32(2) * (score - label)

    def unit(self, labels: Array, weights: Floats | None) -> float:
        return rmse(labels, np.array(self.constant_score(labels, weights)), weights) or 1

    def as_gaussian(
        self, labels: Array, scores: Floats, weights: Floats, random: np.random.Generator
    ) -> tuple[Floats, Floats]:
        errors = labels - scores
        count, spread = weights.sum(dtype=float), (weights * errors * errors).sum(dtype=float)
        return errors, weights * np.float32(random.gamma((1 + count) / 2, 2 / (1 + spread)))

    def chart_points(
        self, labels: Array, scores: Floats, weights: Floats | None = None
    ) -> Mapping[str, ChartPoints]:
        residuals = labels - scores.astype(np.float64)
        # The same bins for every model of these labels, with the outliers in the outermost.
        reach = 3 * self.unit(labels, weights)
        sizes, edges = np.histogram(
            residuals.clip(-reach, reach), _RESIDUAL_BINS, (-reach, reach), weights=weights
        )
        _, predicted, observed = tenths(scores, weights, scores, labels)
        return {
            "residuals": points((edges[1:] + edges[:-1]) / 2, sizes / sizes.sum()),
            "calibration": points(predicted[::-1], observed[::-1]),
        }
