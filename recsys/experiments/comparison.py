"""Is a difference real? A paired bootstrap over sessions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import numpy as np
lazy from scipy.special import stdtrit

from recsys.core.arrays import Floats
from recsys.core.errors import RecsysError
from recsys.scoring.metrics import Hits, weighted_recall

_RESAMPLES = 1000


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


@lru_cache(32)  # A page asks again at every click.
def interval(hits: Hits) -> Interval:
    """Of a score."""
    return _around(hits.score, _resampled(hits)[0])


@lru_cache(32)
def compare(hits: Hits, other: Hits) -> Interval:
    """How much higher the first score is than the second, on the same sessions."""
    if not np.array_equal(hits.possible, other.possible):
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
    return {name: (a.get(name), b.get(name)) for name in a | b if a.get(name) != b.get(name)}


def flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{name}.")
        elif name == "matrices":
            for matrix in value:
                yield from flattened(matrix, f"{prefix}matrix {matrix['name']}.")
        else:
            yield prefix + name, value


def _resampled(*runs: Hits) -> list[Floats]:
    """Each run's scores on the same resamples of the sessions.

    Resamples of a few like outcomes would all agree. So, after Agresti and Coull, two typical
    sessions are added: one that only the first run gets right, and one that only it gets wrong.
    """
    labels = runs[0].possible
    typical = -(-labels.sum(axis=0) // np.maximum(np.count_nonzero(labels, axis=0), 1))
    added = np.kron([[1, 1, 0], [1, 0, 1]], typical)[:, : len(typical) * (len(runs) + 1)]
    outcomes = np.vstack([np.hstack([labels, *(run.found for run in runs)]), added.astype(np.int8)])
    # Sessions with equal outcomes are interchangeable, so draws are over the few kinds of them.
    keys = outcomes @ 32 ** np.arange(outcomes.shape[1], dtype=np.int64)
    _, examples, counts = np.unique(keys, return_index=True, return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(keys), counts / len(keys), _RESAMPLES)
    possible, *found = np.hsplit(draws.astype(float) @ outcomes[examples], len(runs) + 1)
    return [weighted_recall(sums, possible) for sums in found]


def _around(value: float, resampled: Floats) -> Interval:
    low, high = np.quantile(resampled, [0.025, 0.975]).tolist()
    return Interval(value, min(low, value), max(high, value))
