"""Where each recommendation came from, as contributions that sum to its score."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np

from recsys.data.ids import Items
from recsys.data.lists import LIST_SIZE
from recsys.data.log import EventLog
from recsys.data.types import TARGETS, position_in
from recsys.ingest.read import LogLike, as_log
from recsys.recommend.list_maker import ListMaker
from recsys.recommend.model import Model
from recsys.recommend.reranking.features import candidates_of, feature_names
from recsys.recommend.scorers.scorer import Batch, new_top_items
from recsys.recommend.scorers.sum_kernel import HOP_WIDTH, share_of
from recsys.recommend.typed import typed_session
from recsys.sources.base import QuerySource

_ROUNDING = 2e-7  # Scores are kept as float32.


@dataclass(frozen=True)
class Reason:
    kind: Literal["seen", "neighbour", "two hops", "session", "popular", "feature"]
    amount: float
    source: str = ""  # the item whose neighbour it is, a query source's words, or a feature
    matrix: str = ""  # the name of the recipe's source

    def __str__(self) -> str:
        return {
            "seen": "Seen earlier",
            "neighbour": f"Neighbour of {self.source} ({self.matrix})",
            "two hops": f"Two hops, by way of {self.source} ({self.matrix})",
            "session": f"{self.source} ({self.matrix})",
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
    model: Model,
    session: LogLike | Items,
    target: str = "clicks",
    k: int = LIST_SIZE,
    *,
    exclude: Items = (),
    items: Items | None = None,
    hide_seen: bool | None = None,
) -> list[Recommendation]:
    """One session's list, with reasons.

    Args:
        model: A fitted recipe.
        session: Item ids, oldest first; or a log, DataFrame or path, whose first session is taken.
        target: Which list: "clicks", "carts" or "orders".
        k: The length of the list.
        exclude: Ids that it may not hold.
        items: The only ids that it may hold.
        hide_seen: Whether to leave the session's own items out.
    """
    log, at = _as_session(model, session), position_in(TARGETS, target)
    maker = model.with_rules(exclude, items, hide_seen).list_maker(log)
    batch = maker.batch(log)
    final = maker.top(batch, at, k)
    listed = final.item[0][final.item[0] >= 0]
    by_feature = _by_feature(maker, batch, at, k)
    origins = _origins(maker, batch, at, max(k, len(by_feature)))
    return [
        Recommendation(
            maker.catalogue.ids[item].as_py(),
            label,
            float(score),
            max(origins[item], key=lambda reason: reason.amount, default=Reason("popular", 0)),
            sorted((by_feature or origins)[item], key=lambda reason: -abs(reason.amount)),
        )
        for item, label, score in zip(
            listed, maker.catalogue.labels(listed), final.score[0], strict=False
        )
    ]


def _as_session(model: Model, given: Any) -> EventLog:
    first = given[0] if isinstance(given, list) and given else given
    is_unknown_text = isinstance(first, str) and model.catalogue.codes([first]) == [-1]
    is_path = isinstance(first, PathLike) or (is_unknown_text and Path(first).is_file())
    if is_path or isinstance(first, EventLog) or hasattr(first, "columns"):
        return as_log(given).session_range(0, 1)
    return typed_session(model.scorer, model.catalogue, given)


def _by_feature(maker: ListMaker, batch: Batch, target: int, k: int) -> dict[int, list[Reason]]:
    """What each feature adds to each candidate's score, if the target is reranked."""
    scorer, reranker = maker.scorer, maker.reranker
    if not reranker or not (ranker := reranker.ranker_for(scorer, target)):
        return {}
    candidates, features = candidates_of(scorer, reranker.index, batch, target, k)
    names, rows = [*feature_names(scorer), "starting score"], ranker.contributions(features[0])
    return {
        item: [Reason("feature", *pair) for pair in zip(row, names, strict=True) if pair[0]]
        for item, row in zip(candidates.item[0].tolist(), rows.tolist(), strict=True)
        if item >= 0
    }


def _origins(maker: ListMaker, batch: Batch, target: int, size: int) -> dict[int, list[Reason]]:
    """The reasons of the scorer's own list, from the rows that its kernel added up."""
    out = new_top_items(1, size)
    noted = maker.scorer.run(batch, target, out).contributions
    scores = dict(zip(out.item[0].tolist(), out.score[0].tolist(), strict=True))
    scores.pop(-1, None)
    reached = _reached(maker, batch, noted[: np.argmax(noted[:, 0] < 0)].tolist(), scores)
    own = set(batch.events.item.tolist())

    def reasons(item: int, score: float) -> list[Reason]:
        if maker.scorer.recipe.scorer == "votes":
            votes = [replace(each, amount=1.0) for each in reached[item]]
            return [Reason("seen", score)] if item in own else votes or [Reason("popular", score)]
        scale, popularity = share_of(maker.scorer.by_target[target], item, item in own)
        parts = [replace(each, amount=each.amount * scale) for each in reached[item]]
        parts.append(Reason("popular", popularity))
        if item in own:  # The rest of its score is for having been seen.
            parts.insert(0, Reason("seen", score - sum(each.amount for each in parts)))
        return [each for each in parts if abs(each.amount) > _ROUNDING * abs(score)]

    return {item: reasons(item, score) for item, score in scores.items()}


def _reached(
    maker: ListMaker, batch: Batch, noted: list[list[float]], wanted: Container[int]
) -> dict[int, list[Reason]]:
    """What each noted row gave to the `wanted` items."""
    reached, (starts, neighbours, weights, _) = defaultdict(list), batch.matrices
    labels = maker.catalogue.labels(np.array([row for _, row, _, _ in noted], int))
    for (position, row, weight, hop), label in zip(noted, labels, strict=True):
        at = int(position)
        source = maker.scorer.recipe.all_sources[at]
        entries = range(*starts[at][int(row) : int(row) + 2])
        reason = Reason("two hops" if hop else "neighbour", 0, label, source.name)
        if isinstance(source, QuerySource):
            reason = Reason("session", 0, source.reason, source.name)
        for entry in entries[: HOP_WIDTH if hop else None]:
            if (item := int(neighbours[at][entry])) in wanted:
                reached[item].append(replace(reason, amount=weight * float(weights[at][entry])))
    return reached
