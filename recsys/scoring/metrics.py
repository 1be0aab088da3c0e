"""Recall, the OTTO score, and measures of rank."""

from dataclasses import dataclass

import numpy as np

from recsys.core.arrays import Array, Floats, Ints
from recsys.data.lists import LIST_SIZE
from recsys.data.types import TARGETS
from recsys.scoring.labels import Labels

TARGET_WEIGHTS = np.array([0.1, 0.3, 0.6])
_DISCOUNTS = 1 / np.log2(np.arange(LIST_SIZE) + 2)


@dataclass(frozen=True, eq=False)
class Hits:
    """How many labels each session's lists found, and could have found: sessions × targets."""

    found: Ints
    possible: Ints

    @property
    def score(self) -> float:
        return float(weighted_recall(self.found.sum(axis=0), self.possible.sum(axis=0)))

    @property
    def recalls(self) -> dict[str, float | None]:
        """Recall per target, or None for a target without labels."""
        pairs = zip(TARGETS, self.found.sum(axis=0), self.possible.sum(axis=0), strict=True)
        return {name: float(found / most) if most else None for name, found, most in pairs}

    def notes(self) -> list[str]:
        absent = " or ".join(name for name, recall in self.recalls.items() if recall is None)
        return (
            [f"There are no {absent} labels, so the score weighs only the rest."] if absent else []
        )


def weighted_recall(found: Array, possible: Array) -> Floats:
    """The OTTO score along the last axis, renormalised over the targets that have labels."""
    weights = TARGET_WEIGHTS * (possible > 0)
    score = (weights * found / np.maximum(possible, 1)).sum(axis=-1)
    return np.asarray(score / np.maximum(weights.sum(axis=-1), 1e-9))


def ranks_of(labels: Labels, lists: Ints) -> Ints:
    """Each label's place in its list (targets × sessions × places), from 0; -1 if absent."""
    matches = lists[labels.target, labels.session] == labels.item[:, None]
    return np.where(matches.any(axis=1), matches.argmax(axis=1), -1)


def hits_of(labels: Labels, ranks: Ints, n_sessions: int) -> Hits:
    found = _per_list(labels, ranks >= 0, n_sessions)
    possible = np.minimum(_per_list(labels, np.ones(len(labels)), n_sessions), LIST_SIZE)
    return Hits(found.astype(np.int8), possible.astype(np.int8))


def rank_metrics(labels: Labels, ranks: Ints, hits: Hits) -> dict[str, float]:
    """MRR and NDCG: the means over lists with labels, weighted over targets like the score."""
    reciprocal = np.zeros(hits.found.shape)
    np.maximum.at(reciprocal, (labels.session, labels.target), (ranks >= 0) / (1 + abs(ranks)))
    gain = _per_list(labels, _DISCOUNTS[ranks] * (ranks >= 0), len(hits.found))
    ideal = np.cumsum(_DISCOUNTS)[hits.possible - 1]
    lists = (hits.possible > 0).sum(axis=0)
    return {
        "mrr": float(weighted_recall(reciprocal.sum(axis=0), lists)),
        "ndcg": float(weighted_recall((gain / ideal).sum(axis=0), lists)),
    }


def _per_list(labels: Labels, values: Array, n_sessions: int) -> Array:
    lists = labels.session * len(TARGETS) + labels.target
    return np.bincount(lists, values, n_sessions * len(TARGETS)).reshape(n_sessions, -1)
