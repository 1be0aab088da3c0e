"""Log-odds against yes or no, quick enough to measure while training."""

import numpy as np

from recsys.core.arrays import Array, Flags, Floats, Ints

_CHART_POINTS = 150
_CALIBRATION_BINS = 10


def probability(scores: Floats) -> Floats:
    """
    >>> probability(np.array([-1000.0, 0.0, 1000.0]))
    array([0. , 0.5, 1. ])
    """
    return np.asarray(np.exp(-np.logaddexp(0, -scores.astype(np.float64))))


_REACH, _DENSITY = np.float32(16), np.float32(128)  # Of the table's scores: ±16, 128 to a unit.
_SIGMOIDS = probability(np.arange(2 * _REACH * _DENSITY + 2) / _DENSITY - _REACH).astype(np.float32)
_RISES = np.diff(_SIGMOIDS)


def log_loss_slope(score: np.float32, label: np.float32) -> np.float32:
    """From a table, to within 1e-6. Every step waits for this, and `exp` is far slower."""
    place = (score + _REACH) * _DENSITY if score > -_REACH else np.float32(0)  # Also for NaN.
    place = min(place, np.float32(len(_SIGMOIDS) - 2))
    at = np.uint32(place)
    return np.float32(_SIGMOIDS[at] + _RISES[at] * (place - np.floor(place))) - label


@np.errstate(all="ignore")  # The scores of a diverged model give NaN, which training looks for.
def row_losses(labels: Flags, scores: Floats) -> Floats:
    """log(1 + e^(−y·score)), in a form that cannot overflow."""
    against = scores * (1 - 2 * labels.astype(np.int8))
    losses: Floats = np.copysign(scores, -1)
    np.log1p(np.exp(losses, out=losses), out=losses)
    losses += np.maximum(against, 0, out=against)
    return losses


@np.errstate(all="ignore")
def log_loss(labels: Flags, scores: Floats, negative_share: float = 1) -> float:
    """Each negative stands for those that were left out, if these are only a share of them."""
    losses, negative_weight = row_losses(labels, scores), 1 / negative_share
    of_positives, positives = float((losses * labels).sum()), np.count_nonzero(labels)
    total = of_positives + negative_weight * (float(losses.sum()) - of_positives)
    return float(total / (positives + negative_weight * (len(labels) - positives)))


def auc(labels: Flags, scores: Floats) -> float:
    """The chance that a positive scores above a negative; a half where either is lacking."""
    positives, negatives = np.sort(scores[labels]), np.sort(scores[~labels])
    if not (pairs := len(positives) * len(negatives)):
        return 0.5
    below, not_above = negatives.searchsorted(positives), negatives.searchsorted(positives, "right")
    return float((below.sum() + not_above.sum()) / 2 / pairs)


def average_precision(labels: Flags, scores: Floats) -> float:
    _, ends, hits = _thresholds(labels, scores)
    return float((np.diff(hits / hits[-1], prepend=0) * hits / (ends + 1)).sum())


def threshold_charts(labels: Flags, scores: Floats) -> dict[str, list[tuple[float, float]]]:
    order, ends, hits = _thresholds(labels, scores)
    recall, precision = hits / hits[-1], hits / (ends + 1)
    false_alarms = (ends + 1 - hits) / (len(labels) - hits[-1])
    shown = np.unique(np.searchsorted(recall + false_alarms, np.linspace(0, 2, _CHART_POINTS)))

    bin_ends = np.arange(1, _CALIBRATION_BINS + 1) * len(labels) // _CALIBRATION_BINS - 1
    bins = np.unique(ends[ends.searchsorted(bin_ends)]) + 1
    starts, sizes = np.append(0, bins[:-1]), np.diff(bins, prepend=0)
    predicted = np.add.reduceat(probability(scores[order]), starts) / sizes
    observed = np.add.reduceat(labels[order], starts, dtype=np.int64) / sizes
    return {
        "roc": [(0, 0), *_points(false_alarms[shown], recall[shown])],
        "precision_recall": [(0, precision[0]), *_points(recall[shown], precision[shown])],
        "calibration": _points(predicted[::-1], observed[::-1]),
    }


def _thresholds(labels: Flags, scores: Floats) -> tuple[Ints, Ints, Ints]:
    """The rows, best first; where each run of equal scores ends; and the positives up to there."""
    order = np.argsort(-scores)
    ends = np.flatnonzero(np.append(np.diff(scores[order]) != 0, True))
    return order, ends, np.cumsum(labels[order])[ends]


def _points(x: Array, y: Array) -> list[tuple[float, float]]:
    return list(zip(x.round(6).tolist(), y.round(6).tolist(), strict=True))
