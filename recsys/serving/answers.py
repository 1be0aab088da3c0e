"""One model's answers."""

from collections.abc import Iterable

from recsys.recommend.items.settings import ITEM_LISTS
from recsys.recommend.model import Model
from recsys.serving.messages import Answer, ForItem, ForSession


class Answering:
    def __init__(self, model: Model) -> None:
        self.model, self._hiding = model, model.with_rules(hide_seen=True)
        self._rehearse()

    def for_item(self, asked: ForItem) -> Answer:
        return _answer(*self.model.item_lister(asked.name).one(asked.id, asked.k))

    def for_session(self, asked: ForSession) -> Answer:
        model = self._hiding if asked.hide_seen else self.model
        if max(model.catalogue.codes(asked.items), default=-1) < 0:
            return _answer(False, model.fallback(asked.k))
        places = model.recommend_one(asked.items, asked.types, asked.name, asked.k, reasons=True)
        return _answer(True, places)

    def _rehearse(self) -> None:
        """First answers compile kernels and pass over all items, which no request waits for."""
        item = self.model.catalogue.id_list[0]
        for name in ITEM_LISTS:
            self.for_item(ForItem(id=item, list=name))
        for items, hide_seen in (([], False), ([item], False), ([item], True)):
            self.for_session(ForSession(items=items, hide_seen=hide_seen))


def _answer(is_known: bool, places: Iterable[tuple[str, float, str]]) -> Answer:
    return {
        "items": [{"item": item, "score": score, "reason": why} for item, score, why in places],
        "fallback": not is_known,
    }
