"""What a recipe needs to know about a log besides its matrices."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from recsys.core.arrays import Floats, Ints
from recsys.data.stats import LogStats
from recsys.data.types import TARGETS
from recsys.recommend.scorers.sum_kernel import BOOST, FILL, LOW_SUPPORT, RANK
from recsys.recommend.settings import Recipe

_POPULAR_KEPT = 2000
_THIN_SESSIONS = 500  # An item in this many sessions needs half the help of a second hop.


@dataclass(frozen=True, eq=False)
class ItemPriors:
    priors: Floats  # items × (BOOST, FILL, THINNESS, RANK); no rows under the rule 'votes'
    by_popularity: Ints
    popular: Ints  # the items that fill lists, best first
    return_rates: Floats  # per target: the share of its events that are on a seen item
    stand_ins: Ints  # per target: itself, or the target that it copies if the log lacks it
    simultaneous_share: Floats  # a scalar

    @property
    def is_baskets(self) -> bool:
        """Whether a session's events nearly all share one time, so that order means nothing."""
        return bool(self.simultaneous_share > 0.9)


def by_staleness(stats: LogStats, lasting: float, fleeting: float) -> float:
    """A value between the one for a catalogue that lasts and the one for news."""
    return float(lasting ** (1 - stats.staleness) * fleeting**stats.staleness)


def age_half_life(stats: LogStats) -> float:
    """Seconds after which a pair is worth half."""
    return max(1, round(stats.item_lifetime * by_staleness(stats, 4, 0.25)))


def popularity_half_life(stats: LogStats) -> float:
    return max(1, round(stats.item_lifetime * by_staleness(stats, 0.3, 0.005)))


def priors_of(
    stats: LogStats, recipe: Recipe, recent_counts: Callable[[float], Floats]
) -> ItemPriors:
    """`recent_counts` gives the items' decayed counts for a half-life."""
    priors: Floats = np.empty((0, 4))
    popular = stats.by_popularity
    if recipe.rule != "votes":
        half_life = recipe.blending.half_life
        recent = recent_counts(
            popularity_half_life(stats) if half_life is None else max(1, half_life)
        )
        priors = _priors(stats, recent, recipe)
        popular = popular[np.argsort(-recent[popular], kind="stable")]
    later = stats.later[: len(TARGETS)]
    present = np.flatnonzero(later) if later.any() else np.array([0])
    stand_ins = present[np.abs(np.arange(len(TARGETS))[:, None] - 0.1 - present).argmin(axis=1)]
    popular = popular[:_POPULAR_KEPT]
    return ItemPriors(
        priors=priors,
        by_popularity=stats.by_popularity,
        popular=popular[stats.events[popular] > 0],
        # A log of single events shows nothing either way, so it starts from an even chance.
        return_rates=(stats.repeats[: len(TARGETS)] + 0.5) / (later + 1),
        stand_ins=stand_ins,
        simultaneous_share=np.array(stats.simultaneous_share),
    )


def _priors(stats: LogStats, recent: Floats, recipe: Recipe) -> Floats:
    blending, priors = recipe.blending, np.empty((len(recent), 4))
    total = recent.sum()
    doubt = by_staleness(stats, 20, 3)
    momentum = (recent * stats.events.sum() / total + doubt) / (stats.events + doubt)
    boost = momentum ** (blending.trend * by_staleness(stats, 1, 3))
    boost *= np.maximum(stats.sessions, 1) ** blending.popularity
    known = recent > 0  # Items without events must not change even the rounding of a sum.
    priors[:, BOOST] = boost * total / (boost[known] * recent[known]).sum()
    priors[:, FILL] = recent / total * by_staleness(stats, 0.05, 2) * recipe.fill
    priors[:, LOW_SUPPORT] = _THIN_SESSIONS / (_THIN_SESSIONS + stats.sessions)
    priors[:, RANK] = stats.popularity_rank
    return priors
