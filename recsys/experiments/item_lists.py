"""Score the lists for items: does one item of a held-out order lead to its others?"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from recsys.core.arrays import Ints
from recsys.core.progress import Progress, silent
from recsys.data.lists import Lists
from recsys.data.log import EventLog
from recsys.data.types import CART, CLICK, ORDER, bought_type
from recsys.experiments.comparison import compare, interval
from recsys.experiments.evaluation import LEAST_SESSIONS, labels_on, ruled_out_notes
from recsys.ingest.read import LogLike, as_log
from recsys.recommend.items.candidates import ItemCandidates, Why
from recsys.recommend.items.lister import ItemLister, lister_of
from recsys.recommend.recipes import RecipeLike, load_recipe
from recsys.recommend.settings import ItemList
from recsys.scoring.labels import Labels
from recsys.scoring.metrics import Hits, score
from recsys.scoring.settings import Goal, Holdout
from recsys.scoring.split import Split, TooFewSessions, split_log, until
from recsys.sources.covisit.source import Covisitation

_HELD_OUT = {ORDER: "orders", CART: "carts"}
_BASELINES = {"best_sellers": "recent best sellers", "counts": "plain co-occurrence counts"}
_WHY_IT_WINS = {
    "best_sellers": "Best sellers can win where few pairs recur: try a longer log.",
    "counts": "Counts can win by favouring best sellers, which these lists discount.",
}
_VERBS = {"orders": "bought", "carts": "carted", "sessions": "viewed"}

SHOP_WINDOW = Goal(k=8)
"""What the pages and the report score the lists by."""


@dataclass(frozen=True, eq=False)
class ItemEvaluation:
    """How one kind of items' lists does, and two baselines under the same rules."""

    kind: ItemList
    hits: Hits
    baselines: Mapping[str, Hits]  # "best_sellers" and "counts"
    held_out: str  # what was held out: orders, carts or sessions
    labels: int
    split_date: str | None
    ruled_out: int  # labels on items that the list rules keep out

    @property
    def score(self) -> float:
        return self.hits.score

    @property
    def outcome(self) -> str:
        """Against the stronger baseline: "better", "worse" or "too close to call"."""
        return compare(self, max(self.baselines.values(), key=lambda each: each.score)).verdict

    @property
    def verdict(self) -> str:
        """The lists against the stronger baseline and, if they lose, why it can win."""
        claim = {"better": "beat", "worse": "lose to", "too close to call": "are level with"}
        name = max(self.baselines, key=lambda each: self.baselines[each].score)
        gain = compare(self, other := self.baselines[name])
        digits = max(2, gain.digits)
        sellers = f" Best sellers get {self.baselines['best_sellers'].score:.{digits}f}."
        title = "similar" if self.kind == "similar" else f"{_VERBS[self.held_out]} together"
        return (
            f"The products' “{title}” lists {claim[gain.verdict]} "
            f"the strongest baseline ({_BASELINES[name]}): "
            f"{self.hits.goal.title} is {self.score:.{digits}f} against {other.score:.{digits}f}, "
            f"on {len(self.hits.found):,} held-out {self.held_out}."
            + sellers * (name != "best_sellers")
            + f" {_WHY_IT_WINS[name]}" * (gain.verdict == "worse")
        )

    def notes(self) -> list[str]:
        """How to read the score."""
        return ruled_out_notes(self.ruled_out, self.labels)

    def summary(self) -> dict[str, Any]:
        spread = interval(self.hits)
        baselines = {
            name: {"score": other.score, "gain": vars(gain), "verdict": gain.verdict}
            for name, other in self.baselines.items()
            for gain in [compare(self, other)]
        }
        return {
            "verdict": self.verdict,
            "list": self.kind,
            "score": self.score,
            "interval": {"low": spread.low, "high": spread.high},
            "baselines": baselines,
            "split_date": self.split_date,
            "queries": len(self.hits.found),
            "labels": self.labels,
            "notes": self.notes(),
        }


def evaluate_items(
    log: LogLike,
    recipe: RecipeLike = "blend",
    *,
    kind: ItemList = "together",
    holdout: Holdout = Holdout(),
    goal: Goal = Goal(),
    progress: Progress = silent,
    **controls: Any,
) -> ItemEvaluation:
    """Draw one item from each of the latest orders, and look for the others in its list.

    Args:
        log: An event log, a DataFrame, or the paths of files.
        recipe: A recipe, its name, its TOML file or a model. Its `item_lists` and list rules count.
        kind: "together", or "similar", which is scored on sessions' views where the log has some.
        holdout: Which orders are held out.
        goal: The metric, how many places count, and whether items that training lacks do.
        progress: Is called with each step, and may raise to stop.
        **controls: Settings that overrule the recipe's, such as `list_rules=[{"kind": "fees"}]`.
    """
    log, holdout, goal = as_log(log), Holdout.model_validate(holdout), Goal.model_validate(goal)
    goal = Goal(metric=goal.metric, k=goal.k, count_unknown=goal.count_unknown)
    code = CLICK if kind == "similar" and log.type_counts[CLICK] else bought_type(log.type_counts)
    split = split_log(
        log.memo.get(("as orders", code), lambda: _as_orders(log, code)), holdout, goal
    )
    drawn, labels = _one_and_the_others(split, holdout.seed)
    held_out = _HELD_OUT.get(code, "sessions")
    if len(drawn) < LEAST_SESSIONS:
        raise TooFewSessions(
            f"A score needs {LEAST_SESSIONS} held-out {held_out} of several items, and there are "
            f"{len(drawn)}. Use a longer log."
        )

    def hits_of(lister: ItemLister) -> Hits:
        item, scores = (each[None] for each in lister.places(drawn, goal.k)[:2])
        lists = Lists("item", labels.query_ids, log.catalogue, item, scores)
        return score(lists, labels, goal).hits

    lister = lister_of(until(log, split.cutoff), load_recipe(recipe, **controls), kind, progress)
    pairs = Covisitation(direction="both", once_per_session=True, neighbours=min(500, 5 * goal.k))
    counts = ItemCandidates.of(pairs.learn(split.train, progress), Why.NEIGHBOUR)
    baselines = {"best_sellers": lister.baseline(), "counts": lister.baseline(counts)}
    others = {name: hits_of(each) for name, each in baselines.items()}
    ruled_out = labels_on(lister.items.catalogue.ids.filter(lister.selection.excluded), labels)
    return ItemEvaluation(
        lister.kind, hits_of(lister), others, held_out, len(labels), split.date, ruled_out
    )


def _as_orders(log: EventLog, code: int) -> EventLog:
    """The events of one type, as orders: a split then keeps every hidden one as a label."""
    part = replace(log, event_columns={}, rows=None).keep_events(log.type == code)
    return replace(part, type=np.full(len(part), ORDER, np.int8))


def _one_and_the_others(split: Split, seed: int) -> tuple[Ints, Labels]:
    """Of each held-out order of several items: a random one, and the rest as labels."""
    visible, hidden = split.visible, split.labels
    query, item = np.append(visible.session, hidden.query), np.append(visible.item, hidden.item)
    every = Labels.distinct(visible.session_ids, visible.item_ids, query, 0 * query, item)
    sizes = np.bincount(every.query)
    is_scored, is_drawn = sizes > 1, np.zeros(len(every), bool)
    is_drawn[np.cumsum(sizes) - 1 - np.random.default_rng(seed).integers(sizes)] = True
    others = every.only(~is_drawn)
    return every.item[is_drawn][is_scored].astype(np.int32), replace(
        others,
        query_ids=others.query_ids.filter(is_scored),
        query=(np.cumsum(is_scored) - 1)[others.query],
        item_prices=hidden.item_prices,
    )
