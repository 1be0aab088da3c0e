"""Rules that keep items out of every list."""

import re

import numpy as np
from pydantic import Field

from recsys.core.arrays import Flags
from recsys.core.errors import RecsysError
from recsys.core.settings import Duration, format_duration
from recsys.recommend.list_rules.base import ListRule
from recsys.recommend.list_rules.facts import ItemFacts
from recsys.recommend.list_rules.matching import Matching, Texts


class Exclude(Matching):
    """Keeps some items out of every list. They still lead to other items."""

    items: Texts = Field((), title="Excluded items", description="The ids that no list holds.")

    def excluded(self, items: ItemFacts) -> Flags:
        if not (is_named := self.matched(items)).any():
            parts = re.split(r"[,;\s]+", " ".join(self.items))
            if items.catalogue.among(parts).any():
                raise RecsysError(f"'{self.items[0]:.60}' is no item. Give several ids as a list.")
        return is_named


class Only(Matching):
    """Lists only some items, such as those in stock."""

    items: Texts = Field((), title="Only these items", description="The ids that lists may hold.")

    def excluded(self, items: ItemFacts) -> Flags:
        if not (count := len(self.items + self.patterns + self.values)):
            raise RecsysError("The list rule 'only' names no items. Give it some, or remove it.")
        if not (is_allowed := self.matched(items)).any():
            raise RecsysError(
                f"None of the {count:,} items that may be listed is in the log, whose "
                f"ids are like '{items.catalogue.ids[0]}'. Give ids that it holds."
            )
        return ~is_allowed


class Active(ListRule):
    """Lists only the items that had an event lately."""

    within: Duration = Field(
        90 * 86_400.0,
        title="Active within",
        description="An item's last event may lie this long before the log's last.",
    )
    keep_new: bool = Field(
        False, title="Keep new products", description="Also list items that have no events at all."
    )

    def excluded(self, items: ItemFacts) -> Flags:
        idle = items.idle
        return np.where(np.isinf(idle), not self.keep_new, idle > self.within)

    @property
    def title(self) -> str:
        return f"active within {format_duration(self.within)}"


class PriceRange(ListRule):
    """Lists only the items whose price is known, and lies in a range."""

    least: float | None = Field(None, ge=0, title="Lowest price", description="The lowest price.")
    most: float | None = Field(None, ge=0, title="Highest price", description="The highest price.")

    def excluded(self, items: ItemFacts) -> Flags:
        if (prices := items.catalogue.prices) is None:
            raise RecsysError(
                "The items have no prices. Choose their column (--column price=NAME), or remove "
                "the list rule 'price'."
            )
        most = np.inf if self.most is None else self.most
        if (self.least or 0) > most:
            raise RecsysError(f"The {self.title} runs backwards. Put the lower price first.")
        if not (is_within := (prices >= (self.least or 0)) & (prices <= most)).any():
            raise RecsysError(f"No item has a {self.title}. Widen the range.")
        return ~is_within

    @property
    def title(self) -> str:
        return f"price from {self.least or 0:g}" + (
            "" if self.most is None else f" to {self.most:g}"
        )
