"""Bayesian personalised ranking (Rendle et al. 2009): an event's item should outscore a random one.

The rows come in pairs, and a score here is how far a row lies above the other of its pair.
"""

import math
from typing import ClassVar

import numpy as np

from recsys.core.arrays import Array, Flags, Floats
from recsys.core.errors import RecsysError
from recsys.data.types import EVENT_TYPES
from recsys.fm.inputs.choosing import event_types
from recsys.fm.inputs.columns import Column
from recsys.fm.objectives import metrics
from recsys.fm.objectives.base import Objective, QualityMeasure, Trials
from recsys.fm.rows import EncodedRows
from recsys.fm.settings import Task

_AUC = "How often an event's item scores above a random item; 0.5 is a guess."
_LOSS = "The log loss of telling an event's item from a random one; lower is better."
_BOLDER = 4  # Each of a session's earlier items has only a share of a step.
_FEW_FEATURES = 30  # Of an item. With more, the gentlest rate falls with the root of their number.


def pairs_won(labels: Flags, scores: Floats, weights: Floats | None = None) -> float:
    return float(np.average((1 + np.sign(scores) * np.where(labels, 1, -1)) / 2, weights=weights))


class Ranking(Objective):
    measures: ClassVar = {
        "auc": QualityMeasure("AUC", _AUC, pairs_won, is_better_high=True),
        "bpr_loss": QualityMeasure("BPR loss", _LOSS, metrics.log_loss),
    }
    loss = "bpr_loss"
    column, prediction_title, prediction_format = "score", "Score", ".2f"
    sides = ("positive", "negative")
    is_amount, is_pairwise, boosting = False, True, "binary"
    plateau = 0.98 * math.log(2)  # Where no item is more popular, only the factors can gain.

    gradient = staticmethod(metrics.log_loss_slope)
    row_losses = staticmethod(metrics.row_losses)

    def labels(self, column: Column, task: Task) -> tuple[Flags, tuple[str, ...]]:
        """The events to learn from: by default, all."""
        if task.label is not None or task.drawn_negatives:
            raise RecsysError(
                "Ranking learns from an event log, and draws its own negatives. Give no label "
                "column and no number of negatives."
            )
        positives = event_types(task.positives) or EVENT_TYPES
        return column.is_in(positives), tuple(positives)

    def trials(self, usual: Trials, rows: EncodedRows) -> Trials:
        """Bare ids need bold steps. But each attribute takes a step too, and the steps add up."""
        (gentlest, penalty), some = usual[0], rows.features[rows.sampled(2000)]
        differing = (some[::2] != some[1::2]).sum(axis=1).mean()
        gentlest /= max(1, differing / _FEW_FEATURES) ** 0.5
        bolder = [(_BOLDER * rate, its_penalty) for rate, its_penalty in usual]
        return [(float(f"{gentlest:.2g}"), penalty), *bolder]

    def constant_score(self, labels: Array, weights: Floats | None = None) -> float:
        return 0
