"""What a recipe needs to know about a log besides its sources."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from recsys.core.arrays import Floats, Ints
from recsys.core.files import expect, expect_array
from recsys.data.stats import LogStats
from recsys.data.types import TARGETS
from recsys.recommend.scorers.sum_kernel import BOOST, FILL, LOW_SUPPORT, RANK
from recsys.recommend.settings import Recipe

_ENOUGH_SESSIONS = 500  # An item in this many sessions needs half the help of a second hop.


@dataclass(frozen=True, eq=False)
class ItemPriors:
    by_item: Floats  # items × (BOOST, FILL, LOW_SUPPORT, RANK); no rows under 'votes'
    by_popularity: Ints
    popular: Ints  # the items that fill lists, best first
    return_rates: Floats  # per target: the share of its events that are on a seen item
    fallback_targets: Ints  # per target: itself, or the target that it copies if the log lacks it
    simultaneous_share: Floats  # a scalar

    @property
    def is_baskets(self) -> bool:
        """Whether a session's events nearly all share one time, so that order means nothing."""
        return bool(self.simultaneous_share > 0.9)

    def checked(self, n_items: int, recipe: Recipe) -> ItemPriors:
        """Itself, if it is safe for the kernels."""
        expect_array(self.by_item, np.float64, [n_items * (recipe.scorer == "sum"), RANK + 1], 0)
        ranks = np.argsort(self.by_popularity)[: len(self.by_item)]
        expect(np.array_equal(self.by_item[:, RANK], ranks), len(self.by_popularity) == n_items)
        for items in (self.by_popularity, self.popular):
            expect_array(items, np.int32, [len(np.unique(items))], 0, n_items)
        expect_array(self.return_rates, np.float64, [len(TARGETS)], 0)
        expect_array(self.fallback_targets, np.int64, [len(TARGETS)], 0, len(TARGETS))
        expect_array(self.simultaneous_share, np.float64, [], 0)
        return self


def priors_of(
    stats: LogStats, recipe: Recipe, recent_counts: Callable[[float], Floats]
) -> ItemPriors:
    """`recent_counts` gives the items' decayed counts for a half-life."""
    priors: Floats = np.empty((0, 4))
    popular = stats.by_popularity
    if recipe.scorer == "sum":
        half_life = recipe.blending.half_life
        recent = recent_counts(
            stats.popularity_half_life if half_life is None else max(1, half_life)
        )
        priors = _priors(stats, recent, recipe)
        popular = popular[np.argsort(-recent[popular], kind="stable")]
    later = stats.later[: len(TARGETS)]
    present = np.flatnonzero(later) if later.any() else np.array([0])
    fallback_targets = present[
        np.abs(np.arange(len(TARGETS))[:, None] - 0.1 - present).argmin(axis=1)
    ]
    return ItemPriors(
        by_item=priors,
        by_popularity=stats.by_popularity,
        popular=popular[stats.events[popular] > 0],
        # A log of single events shows nothing either way, so it starts from an even chance.
        return_rates=(stats.repeats[: len(TARGETS)] + 0.5) / (later + 1),
        fallback_targets=fallback_targets,
        simultaneous_share=np.array(stats.simultaneous_share),
    )


def _priors(stats: LogStats, recent: Floats, recipe: Recipe) -> Floats:
    blending, priors = recipe.blending, np.empty((len(recent), 4))
    total = recent.sum()
    doubt = stats.by_staleness(20, 3)
    momentum = (recent * stats.events.sum() / total + doubt) / (stats.events + doubt)
    boost = momentum ** (blending.trend * stats.by_staleness(1, 3))
    boost *= np.maximum(stats.sessions, 1) ** blending.popularity
    known = recent > 0  # Items without events must not change even the rounding of a sum.
    priors[:, BOOST] = boost * total / (boost[known] * recent[known]).sum()
    priors[:, FILL] = recent / total * stats.by_staleness(0.05, 2) * recipe.fill
    priors[:, LOW_SUPPORT] = _ENOUGH_SESSIONS / (_ENOUGH_SESSIONS + stats.sessions)
    priors[:, RANK] = stats.popularity_rank
    return priors
