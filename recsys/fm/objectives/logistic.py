"""Yes or no, by logistic loss. A score is in log-odds."""

import math
from collections.abc import Mapping
from typing import ClassVar

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Array, Flags, Floats
from recsys.core.errors import RecsysError
from recsys.fm.inputs.choosing import event_types, own_spellings
from recsys.fm.inputs.columns import Column
from recsys.fm.inputs.spelling import spelled
from recsys.fm.objectives import metrics
from recsys.fm.objectives.base import Objective, QualityChart, QualityMeasure
from recsys.fm.settings import Task

_YES = {"1", "true", "t", "yes", "y"}
_NO = {"0", "-1", "false", "f", "no", "n"}
_DRAWN_TERMS = 3
_DEEPEST_FIRST = ("order", "cart", "like", "click")

_AUC = "The chance that a positive row scores above a negative one; 0.5 is a guess."
_LOG_LOSS = "How far the probabilities are from the truth; lower is better."
_PRECISION = "The mean share of positives among the top rows."
_FOUND = "Share of positives found"


class Logistic(Objective):
    measures: ClassVar = {
        "auc": QualityMeasure("AUC", _AUC, metrics.auc, is_better_high=True),
        "log_loss": QualityMeasure("Log loss", _LOG_LOSS, metrics.log_loss),
        "average_precision": QualityMeasure(
            "Average precision", _PRECISION, metrics.average_precision, is_better_high=True
        ),
    }
    loss = "log_loss"
    charts: ClassVar = {
        "roc": QualityChart("ROC", "Share of negatives picked", _FOUND, ".1~%"),
        "precision_recall": QualityChart("Precision and recall", _FOUND, "Precision", ".1~%"),
        "calibration": QualityChart(
            "Calibration",
            "Predicted chance",
            "Observed share of positives",
            ".1~%",
            is_diagonal_ideal=True,
            note="A calibration point is a tenth of the rows; the dashed line is ideal.",
        ),
        "lift": QualityChart(
            "Lift by decile",
            "Decile, best first",
            "Lift",
            "d",
            note="Lift is a decile's share of positives over that of all rows.",
            y_format=".2~f",
        ),
    }
    column, prediction_title, prediction_format = "probability", "Chance", ".1%"
    score_unit = "log-odds"
    sides = ("positive", "negative")
    is_amount, can_be_sampled = False, True
    boosting: ClassVar[str | None] = "binary"

    gradient = staticmethod(metrics.log_loss_slope)
    row_losses = staticmethod(metrics.row_losses)
    link = staticmethod(metrics.probability)
    chart_points = staticmethod(metrics.threshold_charts)

    def labels(self, column: Column, task: Task) -> tuple[Flags, tuple[str, ...]]:
        positives = _positive_values(column, task)
        return column.is_in(positives), positives

    def constant_score(self, labels: Flags, weights: Floats | None = None) -> float:
        rate = super().constant_score(labels, weights)
        return math.log(rate / (1 - rate))

    def as_gaussian(
        self, labels: Array, scores: Floats, weights: Floats, random: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """By Pólya-Gamma precisions (Polson, Scott and Windle 2013).

        One is an endless sum of gamma draws. The first terms are drawn, and the rest is its mean.
        """
        sizes, is_plain = np.maximum(np.abs(scores), 1e-3), bool((weights == 1).all())
        precisions = weights * np.tanh(sizes / 2) / (2 * sizes)
        for term in range(_DRAWN_TERMS):
            drawn = (
                random.standard_exponential(len(scores), np.float32)
                if is_plain
                else random.standard_gamma(weights, dtype=np.float32)
            )
            precisions += (drawn - weights) / (2 * (math.pi * (term + 0.5)) ** 2 + sizes**2 / 2)
        return weights * (labels - 0.5) / precisions - scores, precisions

    def diverged_loss(self, labels: Flags) -> float:
        return 5.0  # Seven times a coin's.

    def thinning_shift(self, negative_share: float) -> float:
        return -math.log(negative_share)

    def check(self, labels: Flags, task: Task) -> None:
        if labels.any() and not labels.all():
            return
        advice = "Check the label column, its positive values and the filters."
        if task.question != "event":
            advice = "Choose other positive events, or another span of time (--within)."
        elif task.label is None and labels.any():
            advice = "Choose fewer positive events, rank items (--task ranking), or "
            advice += "draw random negatives (--drawn-negatives)."
        elif task.label is None:
            advice = "Choose other positive events, or loosen the filters."
        raise RecsysError(
            f"There is one class only: every row is {'positive' if labels.any() else 'negative'}, "
            f"so there is nothing to learn. {advice}"
        )

    def doubts(self, figures: Mapping[str, float], n_rows: int, n_positive: int) -> list[str]:
        fewer = min(n_positive, n_rows - n_positive)
        doubts = {
            f"Only {fewer} of the judged rows are of one class, so these figures are rough.": (
                fewer < 50
            ),
            "The model is nearly perfect. Check that no columns together give the label away.": (
                figures["auc"] > 0.995
            ),
        }
        return [doubt for doubt, applies in doubts.items() if applies]


def likely_label(table: pa.Table) -> str | None:
    """The last column that says yes or no, unless an earlier one is named like a label."""
    found = [
        name
        for name in reversed(table.column_names)
        if _says_yes_or_no(spelled(table[name][:10_000].unique()).drop_null().to_pylist())
    ]
    named = [name for name in found if name.lower() in ("label", "target", "y", "class")]
    return next(iter(named + found), None)


def _says_yes_or_no(texts: list[str]) -> bool:
    return bool(texts) and {text.lower() for text in texts} <= _YES | _NO


def _positive_values(label: Column, task: Task) -> tuple[str, ...]:
    """The task's own choice; else a log's deepest event type, or a table's way to say yes."""
    found = label.values.filter(label.counts() > 0).drop_null().sort()[:20].to_pylist()
    if task.label is None:
        deepest = tuple(name for name in _DEEPEST_FIRST if name in found)[:1]
        return event_types(task.positives) or deepest
    if task.positives:
        return own_spellings(label, task.positives, f"The label '{task.label}'")
    if _says_yes_or_no(found):
        return tuple(text for text in found if text.lower() in _YES)
    raise RecsysError(
        f"The label {task.label!r} is not 0/1, ±1 or true/false: it holds {', '.join(found[:6])}. "
        "Name the values that count as a yes (--positive), predict it as a number "
        "(--task regression), or choose another column."
    )
