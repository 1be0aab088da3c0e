"""Measures of scores (log-odds) against labels, quick enough to take while training."""

import numpy as np

from recsys.core.arrays import Flags, Floats


def probability(scores: Floats) -> Floats:
    """
    >>> probability(np.array([-1000.0, 0.0, 1000.0]))
    array([0. , 0.5, 1. ])
    """
    return np.asarray(np.exp(-np.logaddexp(0, -scores.astype(np.float64))))


def log_odds(rate: float) -> float:
    return float(np.log(rate / (1 - rate)))


@np.errstate(all="ignore")  # The scores of a diverged model give NaN, which training looks for.
def row_losses(labels: Flags, scores: Floats) -> Floats:
    """log(1 + e^(−y·score)), in a form that cannot overflow."""
    against = scores * (1 - 2 * labels.astype(np.int8))
    losses: Floats = np.copysign(scores, -1)
    np.log1p(np.exp(losses, out=losses), out=losses)
    losses += np.maximum(against, 0, out=against)
    return losses


@np.errstate(all="ignore")
def log_loss(labels: Flags, scores: Floats, negative_weight: float = 1) -> float:
    losses = row_losses(labels, scores)
    of_positives, positives = float((losses * labels).sum()), np.count_nonzero(labels)
    total = of_positives + negative_weight * (float(losses.sum()) - of_positives)
    return float(total / (positives + negative_weight * (len(labels) - positives)))


def base_rate_loss(training_labels: Flags, labels: Flags) -> float:
    """The loss of always guessing the training rows' share of positives."""
    return log_loss(labels, np.full(len(labels), log_odds(training_labels.mean())))


def auc(labels: Flags, scores: Floats) -> float:
    """The chance that a positive scores above a negative; a half where either is lacking."""
    positives, negatives = np.sort(scores[labels]), np.sort(scores[~labels])
    if not (pairs := len(positives) * len(negatives)):
        return 0.5
    below, not_above = negatives.searchsorted(positives), negatives.searchsorted(positives, "right")
    return float((below.sum() + not_above.sum()) / 2 / pairs)
