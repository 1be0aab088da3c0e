"""A subclass holds a rule's settings as fields, and says which items it keeps out of lists."""

from abc import abstractmethod

from pydantic import Field

from recsys.core.settings import Settings
lazy from recsys.core.arrays import Flags
lazy from recsys.data.catalogue import Catalogue


class ListRule(Settings):
    kind: str = Field(description="Which rule this is.")

    @abstractmethod
    def excluded(self, catalogue: Catalogue) -> Flags:
        """Per item, whether no list may hold it."""
