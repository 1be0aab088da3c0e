"""Log-odds against yes or no, quick enough to measure while training."""

import numpy as np

from recsys.core.arrays import Array, Flags, Floats, Ints

_CHART_POINTS = 150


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
    losses: Floats = np.copysign(against, -1)
    np.log1p(np.exp(losses, out=losses), out=losses)
    losses += np.maximum(against, 0, out=against)
    return losses


@np.errstate(all="ignore")
def log_loss(labels: Flags, scores: Floats, weights: Floats | None = None) -> float:
    return float(np.average(row_losses(labels, scores), weights=weights))


def auc(labels: Flags, scores: Floats, weights: Floats | None = None) -> float:
    """The chance that a positive scores above a negative; a half where either is lacking."""
    if labels.all() or not labels.any():
        return 0.5
    if weights is not None:
        hits, misses = _thresholds(labels, scores, weights)
        return float(np.trapezoid(np.append(0, hits / hits[-1]), np.append(0, misses / misses[-1])))
    # Sorting the scores alone is several times as fast as ordering the rows.
    positives, negatives = np.sort(scores[labels]), np.sort(scores[~labels])
    below, not_above = negatives.searchsorted(positives), negatives.searchsorted(positives, "right")
    return float((below.sum() + not_above.sum()) / 2 / len(positives) / len(negatives))


def average_precision(labels: Flags, scores: Floats, weights: Floats | None = None) -> float:
    hits, misses = _thresholds(labels, scores, weights)
    return float((np.diff(hits / hits[-1], prepend=0) * hits / (hits + misses)).sum())


def threshold_charts(
    labels: Flags, scores: Floats, weights: Floats | None = None
) -> dict[str, list[tuple[float, float]]]:
    hits, misses = _thresholds(labels, scores, weights)
    recall, precision, false_alarms = hits / hits[-1], hits / (hits + misses), misses / misses[-1]
    shown = np.unique(np.searchsorted(recall + false_alarms, np.linspace(0, 2, _CHART_POINTS)))
    deciles, predicted, observed = tenths(scores, weights, probability(scores), labels)
    return {
        "roc": [(0, 0), *points(false_alarms[shown], recall[shown])],
        "precision_recall": [(0, precision[0]), *points(recall[shown], precision[shown])],
        "calibration": points(predicted[::-1], observed[::-1]),
        "lift": points(np.arange(1, 11), observed[deciles] / precision[-1]),
    }


def tenths(scores: Floats, weights: Floats | None, *columns: Array) -> list[Array]:
    """Cut the rows into tenths, best first, of which some merge so as not to part equal scores.

    Gives the group of each tenth, and then each column's mean in each group.
    """
    order, ends, sizes = _ranked(scores, weights)
    running = np.cumsum(sizes)
    cuts = running[ends].searchsorted(np.arange(1, 11) / 10 * running[-1] * (1 - 1e-12))
    lasts, group_of = np.unique(ends[cuts], return_inverse=True)
    starts = np.append(0, lasts[:-1] + 1)
    totals = np.add.reduceat(sizes, starts)
    return [group_of, *(np.add.reduceat(c[order] * sizes, starts) / totals for c in columns)]


def points(x: Array, y: Array) -> list[tuple[float, float]]:
    """With seven digits, to keep files short."""
    return [(float(f"{a:.7g}"), float(f"{b:.7g}")) for a, b in zip(x, y, strict=True)]


def _thresholds(labels: Flags, scores: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """The positives and the negatives down to the end of each run of equal scores."""
    order, ends, sizes = _ranked(scores, weights)
    return np.cumsum(sizes * labels[order])[ends], np.cumsum(sizes * ~labels[order])[ends]


def _ranked(scores: Floats, weights: Floats | None) -> tuple[Ints, Ints, Floats]:
    """The rows, best first; where each run of equal scores ends; and those rows' weights."""
    order = np.argsort(-scores)
    ends = np.flatnonzero(np.append(np.diff(scores[order]) != 0, True))
    return order, ends, np.ones(len(order)) if weights is None else weights[order].astype(float)
