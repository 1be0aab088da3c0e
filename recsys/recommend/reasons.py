"""Where each recommendation came from, as contributions that sum to its score."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from recsys.data.catalogue import Catalogue
from recsys.data.log import EventArrays, EventLog
from recsys.data.types import TARGETS
from recsys.recommend.model import Model, recoded
from recsys.recommend.reranking.features import candidates_of, feature_names
from recsys.recommend.scorers.scorer import Scorer, new_top_items, scratch_for
from recsys.recommend.scorers.sum_kernel import BOOST, FILL, HOP_WIDTH, Summing, weigh_history
from recsys.recommend.typed import Items, position_in
from recsys.scoring.settings import LIST_SIZE


@dataclass(frozen=True)
class Reason:
    kind: Literal["seen", "neighbour", "two hops", "popular", "feature"]
    amount: float
    source: str = ""  # the item whose neighbour it is, or the reranker's feature
    matrix: str = ""

    def __str__(self) -> str:
        return {
            "seen": "Seen earlier",
            "neighbour": f"Neighbour of {self.source} ({self.matrix})",
            "two hops": f"Two hops, by way of {self.source} ({self.matrix})",
            "popular": "Popular",
            "feature": f"Reranker: {self.source}",
        }[self.kind]


@dataclass(frozen=True)
class Recommendation:
    item: str
    label: str
    score: float
    origin: Reason  # the main reason why it was a candidate
    reasons: list[Reason]  # largest first; their amounts sum to the score


def explain(
    model: Model, session: EventLog | Items, target: str = "clicks"
) -> list[Recommendation]:
    """The list of a log's first session, or of a session of these item ids, with reasons."""
    session = session if isinstance(session, EventLog) else model.typed_session(session)
    session, at = session.session_range(0, 1), position_in(TARGETS, target)
    catalogue, codes = model.catalogue.joined(Catalogue.of(session))
    events = recoded(model.scorer.events_of(session), codes)
    final = new_top_items(1, LIST_SIZE)
    model.fill(events, at, len(catalogue), final)
    listed = final.item[0][final.item[0] >= 0]

    ranker = model.reranker.ranker_for(model.scorer, at) if model.reranker else None
    size = model.recipe.reranking.candidates if ranker else LIST_SIZE
    origins = _origins(model.scorer, events, at, catalogue, size)
    reasons = origins
    if ranker and model.reranker:
        context = model.reranker.context
        candidates, features = candidates_of(model.scorer, context, events, at, len(catalogue))
        slots = [candidates.item[0].tolist().index(item) for item in listed]
        names = [*feature_names(model.scorer), "starting score"]
        reasons = {
            item: [
                Reason("feature", *pair)
                for pair in zip(row.tolist(), names, strict=True)
                if pair[0]
            ]
            for item, row in zip(listed, ranker.contributions(features[0, slots]), strict=True)
        }
    return [
        Recommendation(
            catalogue.ids[item].as_py(),
            label,
            float(score),
            max(origins[item], key=lambda reason: reason.amount, default=Reason("popular", 0)),
            sorted(reasons[item], key=lambda reason: -abs(reason.amount)),
        )
        for item, label, score in zip(
            listed, catalogue.labels(listed), final.score[0], strict=False
        )
    ]


def _origins(
    scorer: Scorer, events: EventArrays, target: int, catalogue: Catalogue, size: int
) -> dict[int, list[Reason]]:
    """The reasons of the rule's own list, from the rows that its kernel added up."""
    out, rule = new_top_items(1, size), scorer.by_target[target]
    contributions = scorer.run(events, target, len(catalogue), out).contributions
    contributions = contributions[: np.argmax(contributions[:, 0] < 0)].copy()
    scores = dict(zip(out.item[0].tolist(), out.score[0].tolist(), strict=True))
    scores.pop(-1, None)
    own = set(events.item.tolist())

    reached: dict[int, list[Reason]] = defaultdict(list)
    sources = catalogue.labels(contributions[:, 1].astype(int))
    for (position, source, history_weight, hop), label in zip(
        contributions.tolist(), sources, strict=True
    ):
        neighbours, weights = scorer.by_position[int(position)].row(int(source))
        name = scorer.recipe.matrices[int(position)].name
        for item, weight in zip(
            neighbours[: HOP_WIDTH if hop else None].tolist(), weights.tolist(), strict=False
        ):
            if item in scores:
                amount = history_weight * weight if isinstance(rule, Summing) else 1.0
                reached[item].append(
                    Reason("two hops" if hop else "neighbour", amount, label, name)
                )

    if not isinstance(rule, Summing):
        return {
            item: [Reason("seen", score)]
            if item in own
            else reached[item] or [Reason("popular", score)]
            for item, score in scores.items()
        }
    says = _says(events, rule, len(catalogue))
    return {
        item: [r for r in _summed(item, reached[item], item in own, says, rule) if r.amount]
        for item in scores
    }


def _summed(
    item: int, reached: list[Reason], is_own: bool, says: dict[int, float], rule: Summing
) -> Iterator[Reason]:
    yield Reason("seen", rule.seen * says.get(item, 0))
    if item < len(rule.priors):
        scale = rule.priors[item, BOOST] * (rule.return_rate if is_own else 1)
        yield from (replace(reason, amount=float(reason.amount * scale)) for reason in reached)
        yield Reason("popular", float(rule.priors[item, FILL]))


def _says(events: EventArrays, rule: Summing, n_items: int) -> dict[int, float]:
    scratch = scratch_for(n_items)
    own, recent = weigh_history(events, 0, rule, scratch)
    scratch.score[scratch.touched[:own]] = scratch.place[scratch.touched[:own]] = 0
    return dict(
        zip(
            scratch.touched[:recent].tolist(), scratch.history_weight[:recent].tolist(), strict=True
        )
    )
