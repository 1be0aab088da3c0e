"""Where each recommendation came from, as contributions that sum to its score."""

from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from recsys.data.ids import Items
from recsys.data.lists import LIST_SIZE
from recsys.data.log import EventLog
from recsys.data.types import TARGETS, position_in
from recsys.ingest.read import LogLike, as_log
from recsys.recommend.list_maker import ListMaker
from recsys.recommend.model import Model
from recsys.recommend.reranking.features import candidates_for, described, feature_names
from recsys.recommend.scorers.parts import Reason, reasons_by_place
from recsys.recommend.scorers.scorer import Batch, user_queries
from recsys.recommend.scorers.weights import NEXT_ORDER
from recsys.recommend.settings import UserList
from recsys.recommend.typed import typed_session

_ROUNDING = 2e-7  # Scores are kept as float32.
_LEAST_SHARE = 1e-4  # Of a score: more than rounding explains.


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
    user: str | int | None = None,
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
        user: The customer's id; by default the session's own, if it has one.
        exclude: Ids that it may not hold.
        items: The only ids that it may hold.
        hide_seen: Whether to leave the session's own items out.
    """
    log, at = _as_session(model, session), position_in(TARGETS, target)
    maker = model.with_rules(exclude, items, hide_seen).list_maker(log)
    queries = maker.queries(log)
    if user is not None:
        queries = queries._replace(user=np.array([model.user_code(user)]))
    return _explained(maker, maker.scorer.batch(queries), at, k)


def explain_user(
    model: Model, user: str | int, kind: UserList = "next", k: int = LIST_SIZE
) -> list[Recommendation]:
    """One user's list, with reasons.

    Args:
        model: A fitted recipe.
        user: The customer's id. One that the model lacks gets popular items.
        kind: "next", "again" or "new", as in `Model.recommend_for_users`.
        k: The length of the list.
    """
    maker = model.user_list_maker(kind)
    batch = maker.scorer.batch(user_queries(np.array([model.user_code(user)])))
    return _explained(maker, batch, NEXT_ORDER, k)


def _explained(maker: ListMaker, batch: Batch, at: int, k: int) -> list[Recommendation]:
    final = maker.top(batch, at, k)
    listed = final.item[0][final.item[0] >= 0]
    by_feature = _by_feature(maker, batch, at, maker.selection.depth(k))
    by_place = reasons_by_place(maker.scorer, batch, at, final, maker.wording)
    is_pinned = maker.pinned(batch, at, k)[0]
    explained = []
    for place, (item, label) in enumerate(zip(listed, maker.catalogue.labels(listed), strict=True)):
        (origin, reasons), score = by_place[place], float(final.score[0, place])
        reasons = by_feature.get(item, []) if by_feature else _noticeable(reasons, score)
        rest = score - sum(each.amount for each in reasons)
        if is_pinned[place]:
            reasons.append(origin := Reason("pin", rest))
        elif maker.selection and abs(rest) > _LEAST_SHARE * abs(score):
            reasons.append(Reason("rule", rest))
        reasons.sort(key=lambda reason: -abs(reason.amount))
        item_id = maker.catalogue.ids[item].as_py()
        explained.append(Recommendation(item_id, label, score, origin, reasons))
    return explained


def _noticeable(reasons: list[Reason], score: float) -> list[Reason]:
    return [each for each in reasons if abs(each.amount) > _ROUNDING * abs(score)]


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
    candidates = candidates_for(scorer, batch, target, k)
    _, features = next(described(scorer, reranker.index, batch, target, candidates))
    names = [*feature_names(scorer)[: ranker.n_features], "starting score"]
    rows = ranker.contributions(features[0, :, : ranker.n_features])
    return {
        item: [Reason("feature", *pair) for pair in zip(row, names, strict=True) if pair[0]]
        for item, row in zip(candidates.item[0].tolist(), rows.tolist(), strict=True)
        if item >= 0
    }
