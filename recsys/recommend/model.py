"""A fitted recipe."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from recsys.core.arrays import Flags
from recsys.core.progress import Progress, silent
from recsys.data.catalogue import Catalogue
from recsys.data.ids import Items, codes_in, id_texts
from recsys.data.lists import LIST_SIZE, Lists, with_empty_sessions
from recsys.data.log import EventLog
from recsys.data.stats import stats_of
from recsys.data.types import TARGETS, position_in
from recsys.ingest.read import LogLike, as_log
from recsys.recommend.learning import learning_log, sampled, scorer_of
from recsys.recommend.list_maker import ListMaker
from recsys.recommend.recipes import RecipeLike, load_recipe
from recsys.recommend.reranking.reranker import Reranker, learn_reranker
from recsys.recommend.scorers.scorer import Scorer
from recsys.recommend.scorers.shortfalls import NothingToCount, why_no_neighbours
from recsys.recommend.settings import Recipe
from recsys.recommend.store import load_parts, save_parts, without_addresses
from recsys.recommend.typed import Types, one_session_each, typed_queries
from recsys.scoring.settings import Goal


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted recipe. Make one with `fit` or `load_model`."""

    scorer: Scorer
    catalogue: Catalogue
    reranker: Reranker | None = None
    users: Catalogue | None = None

    def __repr__(self) -> str:
        return f"<Model: {self.recipe.name}, {len(self.catalogue):,} items>"

    @property
    def recipe(self) -> Recipe:
        """The settings that it was fitted with."""
        return self.scorer.recipe

    def recommend(
        self,
        sessions: LogLike,
        k: int = LIST_SIZE,
        *,
        per: Literal["session", "user"] = "session",
        exclude: Items = (),
        items: Items | None = None,
        hide_seen: bool | None = None,
        reasons: bool = False,
        progress: Progress = silent,
    ) -> Lists:
        """Lists of clicks, carts and orders for every session.

        Args:
            sessions: An event log, a DataFrame, or the paths of files.
            k: The length of each list.
            per: "user" takes all the events of each known user as one session.
            exclude: Ids that no list may hold, beside those of the recipe's list rules.
            items: The only ids that a list may hold.
            hide_seen: Whether to leave a session's own items out; by default as the recipe says.
            reasons: Whether the table of the lists gives each place's main reason.
            progress: Is called with each step, and may raise to stop.
        """
        is_per_user = position_in(("session", "user"), per)
        sessions = as_log(sessions).by_user() if is_per_user else as_log(sessions)
        maker = self.with_rules(exclude, items, hide_seen).list_maker(sessions)
        lists = maker.lists(sessions, k, progress, "user" if is_per_user else "session", reasons)
        return with_empty_sessions(lists, sessions.empty_sessions, maker.scorer.popular)

    def recommend_one(
        self,
        session: Items,
        types: Types = (),
        target: str = "clicks",
        k: int = LIST_SIZE,
        *,
        exclude: Items = (),
        items: Items | None = None,
        hide_seen: bool | None = None,
        scores: bool = False,
        reasons: bool = False,
    ) -> list[Any]:
        """The ids to recommend after one session. An unknown id adds nothing, and is never listed.

        Args:
            session: Item ids, oldest first.
            types: "click", "like", "cart" or "order": one for each item, or one for all.
            target: Which list: "clicks", "carts" or "orders".
            k: The length of the list.
            exclude: Ids that it may not hold.
            items: The only ids that it may hold.
            hide_seen: Whether to leave the session's own items out.
            scores: Whether to give (id, score) pairs.
            reasons: Whether to give (id, score, main reason) instead.
        """
        maker = self.with_rules(exclude, items, hide_seen)._for_typed_sessions
        batch = maker.scorer.batch(typed_queries(self.scorer, self.catalogue, session, types))
        at = position_in(TARGETS, target)
        top, ids = maker.top(batch, at, k), self.catalogue.id_list
        listed = [ids[code] for code in top.item[0].tolist() if code >= 0]
        if reasons:
            texts = maker.wording.texts(maker.main_reasons(batch, at, top)[0].tolist())
            return list(zip(listed, top.score[0].tolist(), texts, strict=False))
        return list(zip(listed, top.score[0].tolist(), strict=False)) if scores else listed

    def similar_items(
        self,
        of: Items | None = None,
        k: int = LIST_SIZE,
        *,
        exclude: Items = (),
        items: Items | None = None,
        progress: Progress = silent,
    ) -> Lists:
        """For each of some items, what the model would show after it alone.

        Args:
            of: One item id or several; by default every item.
            k: The length of each list.
            exclude: Ids that no list may hold.
            items: The only ids that a list may hold.
            progress: Is called with each step, and may raise to stop.
        """
        sessions = one_session_each(self.scorer, self.catalogue, of)
        maker = self.with_rules(exclude, items, hide_seen=True).list_maker(sessions)
        return maker.lists(sessions, k, progress, "item")

    def save(self, path: str | Path) -> None:
        """Write the model as plain arrays, which `load_model` reads.

        Args:
            path: The file to write, by custom ending in .npz.
        """
        save_parts(Path(path), self.scorer, self.catalogue, self.reranker, self.users)

    def with_rules(
        self, exclude: Items = (), items: Items | None = None, hide_seen: bool | None = None
    ) -> Model:
        """The same model with more list rules, which `save` keeps and `explain` follows.

        Args:
            exclude: Ids that no list may hold.
            items: The only ids that a list may hold.
            hide_seen: Whether to leave a session's own items out; by default as it was.
        """
        added: list[dict[str, Items]] = []
        added += [{"kind": "exclude", "items": ids}] if (ids := id_texts(exclude)) else []
        added += [] if items is None else [{"kind": "only", "items": items}]
        if not added and hide_seen is None:
            return self
        rules = (*self.recipe.list_rules, *added)
        recipe = self.recipe.with_controls(list_rules=rules, hide_seen=hide_seen)
        return replace(self, scorer=replace(self.scorer, recipe=recipe))

    def list_maker(self, log: EventLog) -> ListMaker:
        """What makes the lists of sessions that have the items and users of `log`."""
        catalogue, items = self.catalogue.joined(log.catalogue)
        scorer, users = self.scorer.limited(self._excluded(catalogue)), None
        if scorer.query_sources and self.users and log.users:
            users = codes_in(without_addresses(self.users.ids), without_addresses(log.users.ids))
        is_recoded = (items != np.arange(len(items))).any()
        return ListMaker(scorer, self.reranker, catalogue, items if is_recoded else None, users)

    @cached_property
    def _for_typed_sessions(self) -> ListMaker:
        """Their unknown items all have the one code after the catalogue's."""
        scorer = self.scorer.limited(np.append(self._excluded(self.catalogue), True))
        return ListMaker(scorer, self.reranker, self.catalogue)

    def _excluded(self, catalogue: Catalogue) -> Flags:
        masks = (rule.excluded(catalogue) for rule in self.recipe.list_rules)
        return np.any([np.zeros(len(catalogue), bool), *masks], axis=0)


def fit(
    log: LogLike,
    recipe: RecipeLike = "blend",
    *,
    test: LogLike | None = None,
    goal: Goal = Goal(),
    progress: Progress = silent,
    **controls: Any,
) -> Model:
    """Learn a recipe from a log.

    Args:
        log: An event log, a DataFrame, or the paths of files.
        recipe: A recipe, its name, or its TOML file.
        test: The sessions to recommend for. Only a recipe that learns from test events sees them.
        goal: What the lists should be good at. With `unseen_only`, they hide seen items.
        progress: Is called with each step, and may raise to stop.
        **controls: Settings that overrule the recipe's, such as `window="2h"`.
    """
    recipe, train = load_recipe(recipe, **controls), as_log(log)
    sessions = None if test is None or test is log else as_log(test)
    model, shortfall = fit_regardless(train, recipe, sessions, progress, Goal.model_validate(goal))
    if shortfall:
        raise NothingToCount(shortfall)
    return model


def fit_regardless(
    log: EventLog, recipe: Recipe, test: EventLog | None, progress: Progress, goal: Goal = Goal()
) -> tuple[Model, str]:
    """The model, and why its settings leave nothing to count, if they do."""
    if goal.unseen_only:
        recipe = recipe.replace(hide_seen=True)
    learned = learning_log(log, recipe, test)
    scorer, reranker = scorer_of(learned, recipe, progress), None
    shortfall = why_no_neighbours(scorer, stats_of(learned))
    if recipe.reranker:
        reranker = learn_reranker(sampled(log, recipe), learned, scorer, progress)
    return Model(scorer, learned.catalogue, reranker, learned.users), shortfall


def load_model(path: str | Path) -> Model:
    """Read what `Model.save` wrote. No code in the file is ever run.

    Args:
        path: The saved file.
    """
    return Model(*load_parts(Path(path)))
