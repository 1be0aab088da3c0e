"""Rules that choose among a list's candidates, or change their order."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from recsys.core.errors import RecsysError
from recsys.recommend.list_rules.base import ListRule
from recsys.recommend.list_rules.facts import ItemFacts, codes_of
from recsys.recommend.list_rules.matching import Matching, Texts, in_short
from recsys.recommend.list_rules.selection import ListSelection
from recsys.recommend.list_rules.selection_kernel import ALWAYS


class MaxPer(ListRule):
    """Lists at most a few items of each category, brand or other value of a column."""

    column: str = Field("category", description="The items' column. An empty cell has no limit.")
    most: int = Field(2, ge=1, le=100, title="At most", description="How many may share a value.")

    def select(self, items: ItemFacts, selection: ListSelection) -> ListSelection:
        cap = codes_of(items.column(self.column)), self.most
        return replace(selection, caps=(*selection.caps, cap))

    @property
    def title(self) -> str:
        return f"at most {self.most} per {self.column}"


class Pin(ListRule):
    """Puts some items first, as far as the other rules allow."""

    items: Texts = Field((), title="Pinned items", description="Their ids, in order.")
    beside: Texts = Field(
        (), description="Pin them only for these items, and sessions with one; by default for all."
    )

    def select(self, items: ItemFacts, selection: ListSelection) -> ListSelection:
        named = (*self.items, *self.beside)
        if -1 in (codes := items.catalogue.codes(named)):
            raise RecsysError(
                f"The list rule 'pin' names '{named[codes.index(-1)]:.60}', which is neither in "
                "the log nor in its product table."
            )
        pinned, beside = codes[: len(self.items)], codes[len(self.items) :] or [ALWAYS]
        pins = ((item, other) for item in pinned for other in beside)
        return replace(selection, pins=(*selection.pins, *pins))

    @property
    def title(self) -> str:
        where = f" beside {in_short(self.beside)}" if self.beside else ""
        return f"pin {in_short(self.items)}{where}"


class Boost(Matching):
    """Multiplies some items' scores, among a list's candidates."""

    factor: float = Field(2, ge=0.01, le=100, description="Above 1 raises them; below 1 lowers.")

    def select(self, items: ItemFacts, selection: ListSelection) -> ListSelection:
        factors = np.where(self.matched(items), self.factor, 1).astype(np.float32)
        before = 1 if selection.factors is None else selection.factors
        return replace(selection, factors=factors * before)

    @property
    def title(self) -> str:
        return f"{super().title} × {self.factor:g}"
