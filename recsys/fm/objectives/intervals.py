"""95% intervals for any measure, by a jackknife that leaves out a twentieth of the rows in turn."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtrit

from recsys.core.arrays import Floats, Ints
from recsys.fm.objectives.base import QualityMeasure
from recsys.fm.rows import EncodedRows

_PARTS = 20


class Bounds(NamedTuple):
    low: float
    high: float


def bounds_and_gains(
    measure: QualityMeasure, rows: EncodedRows, groups: Ints, scores: Mapping[str, Floats]
) -> tuple[dict[str, Bounds], dict[str, Bounds]]:
    """Each model's interval, and that of how much better the first is than each other one.

    Rows with the same number in `groups`, such as a session's, are no separate evidence.
    """
    distinct, group = np.unique(groups, return_inverse=True)
    if (n_parts := min(_PARTS, len(distinct))) < 2:
        return {}, {}
    part = np.random.default_rng(0).permutation(len(distinct))[group] % n_parts
    figures = np.zeros((len(scores), 1 + n_parts))
    for left_out in range(-1, n_parts):
        kept = np.flatnonzero(part != left_out)
        labels, weights = rows.labels[kept], None if rows.weights is None else rows.weights[kept]
        figures[:, 1 + left_out] = [measure.of(labels, s[kept], weights) for s in scores.values()]

    def around(figure: Floats, least: float, most: float) -> Bounds:
        reach = stdtrit(n_parts - 1, 0.975) * np.sqrt((n_parts - 1) * figure[1:].var())
        return Bounds(float(max(least, figure[0] - reach)), float(min(most, figure[0] + reach)))

    sign, most = (1, 1) if measure.is_better_high else (-1, np.inf)
    by_name = dict(zip(scores, figures, strict=True))
    return {name: around(figure, 0, most) for name, figure in by_name.items()}, {
        name: around(sign * (figures[0] - by_name[name]), -most, most) for name in list(scores)[1:]
    }
