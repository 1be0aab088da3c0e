"""Judge scores on held-out rows, with the charts that show it."""

import numpy as np

from recsys.core.arrays import Array, Flags, Floats
from recsys.fm.objectives.metrics import auc, log_loss, probability
from recsys.fm.report import Quality

_CHART_POINTS = 150
_CALIBRATION_BINS = 10


def quality_of(labels: Flags, scores: Floats) -> Quality:
    order = np.argsort(-scores)
    # Equal scores pass a threshold together.
    ends = np.flatnonzero(np.append(np.diff(scores[order]) != 0, True))
    hits = np.cumsum(labels[order])[ends]
    recall, precision = hits / hits[-1], hits / (ends + 1)
    false_alarms = (ends + 1 - hits) / (len(labels) - hits[-1])
    shown = np.searchsorted(recall + false_alarms, np.linspace(0, 2, _CHART_POINTS))
    shown = np.unique(shown)

    bins = np.unique(ends[ends.searchsorted(_bin_ends(len(labels)))]) + 1
    starts, sizes = np.append(0, bins[:-1]), np.diff(bins, prepend=0)
    predicted = np.add.reduceat(probability(scores[order]), starts) / sizes
    observed = np.add.reduceat(labels[order], starts, dtype=np.int64) / sizes
    return Quality(
        auc=auc(labels, scores),
        log_loss=log_loss(labels, scores),
        average_precision=float((np.diff(recall, prepend=0) * precision).sum()),
        roc=[(0, 0), *_points(false_alarms[shown], recall[shown])],
        precision_recall=[(0, precision[0]), *_points(recall[shown], precision[shown])],
        calibration=_points(predicted[::-1], observed[::-1]),
    )


def _bin_ends(n_rows: int) -> Array:
    return np.arange(1, _CALIBRATION_BINS + 1) * n_rows // _CALIBRATION_BINS - 1


def _points(x: Array, y: Array) -> list[tuple[float, float]]:
    return list(zip(x.round(6).tolist(), y.round(6).tolist(), strict=True))
