"""A subclass holds a rule's settings as fields. It is a mask over items, or a selector."""

from collections.abc import Iterable, Sequence

from pydantic import Field
lazy import numpy as np

from recsys.core.settings import Settings
lazy from recsys.core.arrays import Flags
lazy from recsys.recommend.list_rules.facts import ItemFacts
lazy from recsys.recommend.list_rules.selection import ListSelection


class ListRule(Settings):
    kind: str = Field(description="Which rule this is.")

    def excluded(self, items: ItemFacts) -> Flags:
        """Per item, whether no list may hold it."""
        return np.zeros(len(items), bool)

    def select(self, items: ItemFacts, selection: ListSelection) -> ListSelection:
        """The `selection` with this rule's caps, pins or boosts."""
        return selection

    @property
    def title(self) -> str:
        """The rule in a few words."""
        return self.kind


def excluded_by(rules: Iterable[ListRule], items: ItemFacts) -> Flags:
    return np.any([np.zeros(len(items), bool), *(rule.excluded(items) for rule in rules)], axis=0)


def selection_of(rules: Sequence[ListRule], items: ItemFacts) -> ListSelection:
    selection = ListSelection(excluded_by(rules, items))
    for rule in rules:
        selection = rule.select(items, selection)
    return selection
