"""Is a difference real? A paired bootstrap over queries."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, Protocol

import numpy as np
lazy from scipy.special import stdtrit

from recsys.core.arrays import Floats
from recsys.core.errors import RecsysError
from recsys.core.figures import digits_for
from recsys.scoring.metrics import Hits, weighted_score

_RESAMPLES = 1000
_MOST_KINDS = 2000  # With more kinds of outcome, their sums are normal, and far quicker to draw.
_HEADINGS = {"matrices": "matrix", "sources": "source", "list_rules": "list rule"}


@dataclass(frozen=True)
class Interval:
    """An estimate with its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def verdict(self) -> Literal["better", "worse", "too close to call"]:
        """For a difference."""
        return "better" if self.low > 0 else "worse" if self.high < 0 else "too close to call"

    @property
    def digits(self) -> int:
        """The decimals that it supports."""
        return max(1, digits_for(self.low, self.high))

    def text(self, sign: str = "") -> str:
        return f"{self.value:{sign}z,.{self.digits}f}"

    def range_text(self, sign: str = "") -> str:
        """An end that is not 0 never shows as 0, since the verdict hangs on its side.

        >>> Interval(0.02, 0.0004, 0.04).range_text("+")
        '+0.0004 to +0.04'
        """

        def spelled(end: float) -> str:
            digits = self.digits
            if end and not round(end, digits):
                digits = math.ceil(-math.log10(abs(end)))
            return f"{end:{sign}z,.{min(digits, self.digits + 3)}f}"

        return f"{spelled(self.low)} to {spelled(self.high)}"


@lru_cache(32)  # A page asks again at every click.
def interval(hits: Hits) -> Interval:
    """Of a score."""
    return _around(hits.score, _resampled(hits)[0])


class HasHits(Protocol):
    @property
    def hits(self) -> Hits: ...


def compare(hits: HasHits | Hits, other: HasHits | Hits) -> Interval:
    """How much higher the first score is than the second, on the same sessions and goal.

    Args:
        hits: What `evaluate` or `score_submission` returned, or its `hits`.
        other: The same, to set it against.
    """
    match [getattr(each, "hits", each) for each in (hits, other)]:
        case [Hits() as first, Hits() as second]:
            return _difference(first, second)
    raise RecsysError("Give compare two results of evaluate or score_submission, or their hits.")


@lru_cache(32)
def _difference(hits: Hits, other: Hits) -> Interval:
    if hits.goal != other.goal:
        raise RecsysError(
            f"These runs have different goals, {hits.goal.title} and {other.goal.title}, "
            "so they do not compare."
        )
    fingerprints = {hits.fingerprint, other.fingerprint} - {None}
    if len(fingerprints) > 1 or not np.array_equal(hits.possible, other.possible):
        raise RecsysError("These runs were scored on different sessions, so they do not compare.")
    scores, other_scores = _resampled(hits, other)
    return _around(hits.score - other.score, scores - other_scores)


def mean_interval(values: Floats) -> Interval:
    """Of a mean over many rows, by Student's t."""
    count = len(values)
    if count < 2:
        raise RecsysError("One held-out row is too few for a score. Use more rows.")
    mean = float(values.mean())
    error = float(stdtrit(count - 1, 0.975) * values.std(ddof=1) / count**0.5)
    return Interval(mean, mean - error, mean + error)


def differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    """The settings that differ, by their dotted names."""
    a, b = dict(flattened(first)), dict(flattened(second))
    pairs = {name: (a.get(name), b.get(name)) for name in a | b}
    unset: tuple[Any, ...] = (None, []), ([], None)  # An empty list of a table that one side lacks.
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1] and pair not in unset}


def flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{name}.")
        elif value and isinstance(value, list) and isinstance(value[0], Mapping):
            # A table goes by its name where it has one, so that a new order changes nothing.
            heading = _HEADINGS.get(name, name)
            for number, table in enumerate(value, 1):
                yield from flattened(table, f"{prefix}{heading} {table.get('name', number)}.")
        elif value != [] or name not in _HEADINGS:
            yield prefix + name, value


def _resampled(*runs: Hits) -> list[Floats]:
    """Each run's scores on the same resamples of the queries.

    Resamples of a few like outcomes would all agree. So, after Agresti and Coull, two typical
    queries are added: one that only the first run gets right, and one that only it gets wrong.
    """
    labels = runs[0].possible
    typical = -(-labels.sum(axis=0) // np.maximum(np.count_nonzero(labels, axis=0), 1))
    added = np.kron([[1, 1, 0], [1, 0, 1]], typical)[:, : len(typical) * (len(runs) + 1)]
    outcomes = np.vstack([np.hstack([labels, *(run.found for run in runs)]), added])
    # Queries with equal outcomes are interchangeable, so draws are over the kinds of them.
    outcomes, count = outcomes[np.lexsort(outcomes.T)], len(outcomes)
    firsts = np.flatnonzero(np.diff(outcomes, axis=0, prepend=-1).any(axis=1))
    kinds, shares = outcomes[firsts].astype(float), np.diff(firsts, append=count) / count
    random = np.random.default_rng(0)
    if len(kinds) > _MOST_KINDS:
        mean, spread = shares @ kinds, np.cov(kinds.T, aweights=shares, ddof=0)
        sums = random.multivariate_normal(count * mean, count * spread, _RESAMPLES, "ignore")
        sums *= mean > 0  # Rounding must not give labels to a target that has none.
    else:
        sums = random.multinomial(count, shares, _RESAMPLES) @ kinds
    possible, *found = np.hsplit(sums, len(runs) + 1)
    return [weighted_score(each, possible) for each in found]


def _around(value: float, resampled: Floats) -> Interval:
    low, high = np.quantile(resampled, [0.025, 0.975]).tolist()
    return Interval(value, min(low, value), max(high, value))
