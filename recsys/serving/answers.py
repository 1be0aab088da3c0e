"""One model's answers."""

from collections.abc import Iterable
from itertools import product

from recsys.recommend.model import Model
from recsys.recommend.settings import ITEM_LISTS, USER_LISTS
from recsys.serving.messages import Answer, ForItem, ForSession, ForUser


class Answering:
    def __init__(self, model: Model) -> None:
        self.model, self._hiding = model, model.with_rules(hide_seen=True)
        self._rehearse()

    def for_item(self, asked: ForItem) -> Answer:
        return _answer(*self.model.item_lister(asked.name).one(asked.id, asked.k))

    def for_user(self, asked: ForUser) -> Answer:
        if (user := self.model.user_code(asked.id)) < 0:
            return _answer(False, () if asked.name == "again" else self.model.fallback(asked.k))
        return _answer(True, self.model.user_list_maker(asked.name).user_places(user, asked.k))

    def for_session(self, asked: ForSession) -> Answer:
        model = self._hiding if asked.hide_seen else self.model
        if asked.user and not asked.items:
            return self.for_user(ForUser(id=asked.user, k=asked.k))
        codes = model.catalogue.codes(asked.items)
        if max(codes, default=-1) < 0 and model.user_code(asked.user) < 0:
            return _answer(False, model.fallback(asked.k))
        session = asked.items, asked.types, asked.name, asked.k
        return _answer(True, model.recommend_one(*session, user=asked.user, reasons=True))

    def _rehearse(self) -> None:
        """First answers compile kernels and pass over all items, which no request waits for."""
        model, item = self.model, self.model.catalogue.id_list[0]
        for name in ITEM_LISTS:
            self.for_item(ForItem(id=item, list=name))
        for kind in USER_LISTS if model.users and model.scorer.histories else ():
            model.user_list_maker(kind).user_places(0, 1)
        user = model.users.id_list[0] if model.users else None
        for items, hide_seen, asker in product(([], [item]), (False, True), (None, user)):
            self.for_session(ForSession(items=items, hide_seen=hide_seen, user=asker))


def _answer(is_known: bool, places: Iterable[tuple[str, float, str]]) -> Answer:
    return {
        "items": [{"item": item, "score": score, "reason": why} for item, score, why in places],
        "fallback": not is_known,
    }
