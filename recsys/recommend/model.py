"""A fitted recipe."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
lazy import pandas as pd

from recsys.core.progress import Progress, silent
from recsys.data.catalogue import Catalogue
from recsys.data.ids import Items, codes_in, id_texts
from recsys.data.lists import LIST_SIZE, Lists, with_empty_sessions
from recsys.data.log import EventLog
from recsys.data.types import TARGETS, position_in
from recsys.ingest.read import LogLike, as_log
from recsys.recommend.items.evidence import ItemEvidence, tables_of_scorer
from recsys.recommend.items.lister import ItemLister
from recsys.recommend.learned import weights_table
from recsys.recommend.list_maker import ListMaker, checked_length
from recsys.recommend.list_rules.base import ListRule, selection_of
from recsys.recommend.list_rules.facts import ItemFacts
from recsys.recommend.reranking.reranker import Reranker
from recsys.recommend.scorers.scorer import Scorer
from recsys.recommend.settings import USER_LISTS, ItemList, Recipe, UserList
from recsys.recommend.store import load_parts, save_parts
from recsys.recommend.typed import Types, typed_queries
from recsys.recommend.users import (
    UserFinder,
    require_histories,
    without_addresses,
)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A fitted recipe. Make one with `fit` or `load_model`."""

    scorer: Scorer
    catalogue: Catalogue
    reranker: Reranker | None = None
    users: Catalogue | None = None
    evidence: ItemEvidence | None = None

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
            exclude: Ids that no list may hold, beside those of the recipe's list rules.
            items: The only ids that a list may hold.
            hide_seen: Whether to leave a session's own items out; by default as the recipe says.
            reasons: Whether the table of the lists gives each place's main reason.
            progress: Is called with each step, and may raise to stop.
        """
        sessions = as_log(sessions)
        maker = self.with_rules(exclude, items, hide_seen).list_maker(sessions)
        lists = maker.lists(sessions, k, progress, reasons)
        return with_empty_sessions(lists, sessions.empty_sessions, maker.fallback(k))

    def recommend_one(
        self,
        session: Items,
        types: Types = (),
        target: str = "clicks",
        k: int = LIST_SIZE,
        *,
        user: str | int | None = None,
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
            user: The customer's id. One that the model lacks counts as a guest.
            exclude: Ids that it may not hold.
            items: The only ids that it may hold.
            hide_seen: Whether to leave the session's own items out.
            scores: Whether to give (id, score) pairs.
            reasons: Whether to give (id, score, main reason) instead.
        """
        maker = self.with_rules(exclude, items, hide_seen)._for_typed_sessions
        queries = typed_queries(self.scorer, self.catalogue, session, types, self.user_code(user))
        places = maker.places(queries, position_in(TARGETS, target), k, reasons)
        return places if scores or reasons else [item for item, _ in places]

    def recommend_for_users(
        self,
        users: Items | None = None,
        k: int = LIST_SIZE,
        *,
        kind: UserList = "next",
        exclude: Items = (),
        items: Items | None = None,
        reasons: bool = False,
        progress: Progress = silent,
    ) -> Lists:
        """A list for each of some users, as of the log's end. An unknown one gets popular items.

        Args:
            users: One user id or several; by default every user who has events.
            k: The length of each list.
            kind: "next" for the likeliest items of the next order, "again" for those among
                them that the user has bought, or "new" for the others.
            exclude: Ids that no list may hold.
            items: The only ids that a list may hold.
            reasons: Whether the table of the lists gives each place's main reason.
            progress: Is called with each step, and may raise to stop.
        """
        maker = self.with_rules(exclude, items).user_list_maker(kind)
        ids, codes = self._user_finder.chosen(users)
        lists = maker.user_lists(ids, codes, k, progress, reasons)
        return replace(lists, without_events=int((codes < 0).sum()))

    def user_code(self, user: str | int | None) -> int:
        """A user's position in `users`, or -1 if the model has none of their events.

        Args:
            user: The id; None or a blank for a guest.
        """
        is_guest = user is None or user != user or user == ""  # A table's blank may be NaN.
        return -1 if is_guest else int(self._user_finder.codes(id_texts([user]))[0])

    def user_list_maker(self, kind: UserList) -> ListMaker:
        """What makes one kind of users' lists. It is set up once.

        Args:
            kind: "next", "again" or "new".
        """
        require_histories(self.scorer, self.users)
        if (allowed := position_in(USER_LISTS, kind)) not in self._user_list_makers:
            maker = self._for_typed_sessions
            scorer = replace(maker.scorer, allowed=allowed)
            self._user_list_makers[allowed] = replace(maker, scorer=scorer)
        return self._user_list_makers[allowed]

    def learned_weights(self) -> pd.DataFrame:
        """What a fitted recipe learned: list, part, term, weight and factor; else no rows.

        A part of the score is multiplied by `factor` for each unit of the term.
        """
        return weights_table(self.scorer)

    def recommend_for_items(
        self,
        of: Items | None = None,
        k: int = LIST_SIZE,
        *,
        kind: ItemList = "together",
        exclude: Items = (),
        items: Items | None = None,
        progress: Progress = silent,
    ) -> Lists:
        """A full list for each of some items, with each place's reason and evidence.

        Args:
            of: One item id or several; by default every item of the log and its product table.
            k: The length of each list.
            kind: "together" for what is bought with an item, or "similar" for its alternatives.
            exclude: Ids that no list may hold.
            items: The only ids that a list may hold.
            progress: Is called with each step, and may raise to stop.
        """
        return self.with_rules(exclude, items).item_lister(kind, progress).lists(of, k, progress)

    def fallback(self, k: int = LIST_SIZE) -> list[tuple[str, float, str]]:
        """The popular items under the list rules, as (id, score, reason), for a new visitor.

        Args:
            k: The length of the list.
        """
        return self._for_typed_sessions.fallback_places(checked_length(k))

    def similar_items(
        self,
        of: Items | None = None,
        k: int = LIST_SIZE,
        *,
        exclude: Items = (),
        items: Items | None = None,
        progress: Progress = silent,
    ) -> Lists:
        """Each item's alternatives: `recommend_for_items` with `kind="similar"`.

        Args:
            of: One item id or several; by default every item.
            k: The length of each list.
            exclude: Ids that no list may hold.
            items: The only ids that a list may hold.
            progress: Is called with each step, and may raise to stop.
        """
        return (
            self.with_rules(exclude, items).item_lister("similar", progress).lists(of, k, progress)
        )

    def item_lister(self, kind: ItemList = "together", progress: Progress = silent) -> ItemLister:
        """What makes one kind of items' lists. It is set up once.

        Args:
            kind: "together" or "similar".
            progress: Is called with each step, and may raise to stop.
        """
        if kind not in self._item_listers:
            evidence, rules = self.evidence, self.recipe.list_rules
            tables = evidence.tables(progress) if evidence else tables_of_scorer(self.scorer)
            self._item_listers[kind] = ItemLister(tables, self.item_facts(), rules, kind)
        return self._item_listers[kind]

    def item_facts(self, catalogue: Catalogue | None = None) -> ItemFacts:
        """What list rules know of the model's items, or of a `catalogue` that starts with them."""
        return ItemFacts(
            catalogue or self.catalogue, self.evidence.facts if self.evidence else None
        )

    def save(self, path: str | Path) -> None:
        """Write the model as plain arrays, which `load_model` reads.

        Args:
            path: The file to write, by custom ending in .npz.
        """
        save_parts(
            Path(path), self.scorer, self.catalogue, self.reranker, self.users, self.evidence
        )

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
        return self.with_list_rules(added, hide_seen)

    def with_list_rules(
        self,
        rules: Iterable[ListRule | Mapping[str, Any]],
        hide_seen: bool | None = None,
        *,
        afresh: bool = False,
    ) -> Model:
        """The same model with more list rules of any kind.

        Args:
            rules: Each as in a recipe file, such as `{"kind": "active", "within": "90d"}`.
            hide_seen: Whether to leave a session's own items out; by default as it was.
            afresh: Whether to drop the rules that it had.
        """
        every = (*(() if afresh else self.recipe.list_rules), *rules)
        recipe = self.recipe.with_controls(list_rules=every, hide_seen=hide_seen)
        return replace(self, scorer=replace(self.scorer, recipe=recipe))

    def list_maker(self, log: EventLog) -> ListMaker:
        """What makes the lists of sessions that have the items and users of `log`."""
        catalogue, items = self.catalogue.joined(log.catalogue)
        selection = selection_of(self.recipe.list_rules, self.item_facts(catalogue))
        scorer, users = self.scorer.limited(selection.excluded), None
        if (scorer.query_sources or scorer.knows_customers) and self.users and log.users:
            users = codes_in(without_addresses(self.users.ids), without_addresses(log.users.ids))
        codes = items if (items != np.arange(len(items))).any() else None
        return ListMaker(scorer, self.reranker, catalogue, selection, codes, users)

    @cached_property
    def _for_typed_sessions(self) -> ListMaker:
        """Their unknown items all have the one code after the catalogue's."""
        selection = selection_of(self.recipe.list_rules, self.item_facts())
        selection = replace(selection, excluded=np.append(selection.excluded, True))
        scorer = self.scorer.limited(selection.excluded)
        return ListMaker(scorer, self.reranker, self.catalogue, selection)

    @cached_property
    def _user_finder(self) -> UserFinder:
        return UserFinder(self.users, self.scorer.histories)

    @cached_property
    def _user_list_makers(self) -> dict[int, ListMaker]:
        return {}

    @cached_property
    def _item_listers(self) -> dict[str, ItemLister]:
        return {}


def load_model(path: str | Path) -> Model:
    """Read what `Model.save` wrote. No code in the file is ever run.

    Args:
        path: The saved file.
    """
    return Model(*load_parts(Path(path)))
