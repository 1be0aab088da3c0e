"""What a recipe needs to know about a log besides its sources."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from recsys.core.arrays import Array, Floats, Ints
from recsys.core.files import expect, expect_array
from recsys.data.stats import LogStats
from recsys.data.types import TARGETS
from recsys.recommend.scorers.amounts_kernel import BOOST, FILL, LOW_SUPPORT, RANK
from recsys.recommend.scorers.weights import LARGEST, N_ITEM_TERMS, NEXT_ORDER, POPULAR, UNFITTED
from recsys.recommend.settings import Recipe

NO_ITEM_TERMS = np.empty((0, N_ITEM_TERMS))
_ENOUGH_SESSIONS = 500  # An item in this many sessions needs half the help of a second hop.


@dataclass(frozen=True, eq=False)
class ItemPriors:
    by_item: Floats  # items × (BOOST, FILL, LOW_SUPPORT, RANK); no rows under 'votes'
    by_popularity: Ints
    popular: Ints  # the items that fill lists, best first
    return_rates: Floats  # per target: the share of its events that are on a seen item
    fallback_targets: Ints  # per target: itself, or the target that it copies if the log lacks it
    simultaneous_share: Floats  # a scalar
    item_terms: Floats  # items × ITEM_TERMS, around 0; no rows unless the recipe is fitted
    weights: Floats  # lists × terms
    _weighted: dict[int, tuple[Floats, Ints]] = field(default_factory=dict, init=False)

    @property
    def is_baskets(self) -> bool:
        """Whether a session's events nearly all share one time, so that order means nothing."""
        return bool(self.simultaneous_share > 0.9)

    def served_by(self, at: int) -> int:
        """The one of the lists whose weights and ranker make the list at a position."""
        return at if at == NEXT_ORDER else int(self.fallback_targets[at])

    def weighted(self, at: int) -> tuple[Floats, Ints]:
        """`by_item` and `popular` under the weights of one of the lists."""
        if at not in self._weighted:
            by_item, popular, weights = self.by_item, self.popular, self.weights[at]
            if at == NEXT_ORDER:  # With no session to go by, an item is worth its whole share.
                by_item = by_item.copy()
                by_item[:, FILL] /= by_item[:, FILL].sum() or 1
            if weights.any():
                by_item, overall = by_item.copy(), weights[POPULAR + N_ITEM_TERMS]
                for column, first, constant in ((BOOST, 0, 0), (FILL, POPULAR, overall)):
                    exponent = np.einsum("it,t", self.item_terms, weights[first:][:N_ITEM_TERMS])
                    by_item[:, column] *= np.exp(np.clip(exponent + constant, -30, 30))
                popular = popular[np.argsort(-by_item[popular, FILL], kind="stable")]
            self._weighted[at] = by_item, popular
        return self._weighted[at]

    def arrays(self) -> dict[str, Array]:
        return {name: value for name, value in vars(self).items() if name != "_weighted"}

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
        expect_array(self.item_terms, np.float64, [n_items * recipe.is_fitted, N_ITEM_TERMS])
        expect_array(self.weights, np.float64, list(UNFITTED.shape))
        expect((abs(self.weights) <= LARGEST * recipe.is_fitted).all())
        return self


def priors_of(
    stats: LogStats,
    recipe: Recipe,
    recent_counts: Callable[[float], Floats],
    weights: Floats = UNFITTED,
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
        item_terms=_item_terms(stats, recent_counts) if recipe.is_fitted else NO_ITEM_TERMS,
        weights=weights,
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


def _item_terms(stats: LogStats, recent_counts: Callable[[float], Floats]) -> Floats:
    """Each is 0 for the typical event's item, so that weights carry over to a longer log."""
    half_life, events = stats.popularity_half_life, stats.events
    recent, sudden = (recent_counts(max(1, half_life * scale)) for scale in (1, 1 / 6))
    ratios = (
        stats.sessions + 1,
        recent * events.sum() / recent.sum() + 1,
        (sudden * events.sum() / sudden.sum() + 20) / (events + 20),
        (events + 2) / (stats.sessions + 2),
    )
    terms, known = np.log(np.column_stack(ratios)), events > 0
    return np.asarray(terms - np.average(terms[known], axis=0, weights=events[known]))
