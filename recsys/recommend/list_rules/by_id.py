"""Rules that name their items."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

from recsys.core.arrays import Flags
from recsys.core.errors import RecsysError
from recsys.data.catalogue import Catalogue
from recsys.data.ids import id_texts
from recsys.recommend.list_rules.base import ListRule

ItemIds = Annotated[tuple[str, ...], BeforeValidator(id_texts)]


class Exclude(ListRule):
    """Keeps some items out of every list. They still lead to other items."""

    items: ItemIds = Field((), title="Excluded items", description="The ids that no list holds.")

    def excluded(self, catalogue: Catalogue) -> Flags:
        if not (is_named := catalogue.among(self.items)).any():
            parts = re.split(r"[,;\s]+", " ".join(self.items))
            if catalogue.among(parts).any():
                raise RecsysError(f"'{self.items[0]:.60}' is no item. Give several ids as a list.")
        return is_named


class Only(ListRule):
    """Lists only some items, such as those in stock."""

    items: ItemIds = Field((), title="Only these items", description="The ids that lists may hold.")

    def excluded(self, catalogue: Catalogue) -> Flags:
        if not self.items:
            raise RecsysError("The list rule 'only' names no items. Give it some, or remove it.")
        if not (is_allowed := catalogue.among(self.items)).any():
            raise RecsysError(
                f"None of the {len(self.items):,} items that may be listed is in the log, whose "
                f"ids are like '{catalogue.ids[0]}'. Give ids that it holds."
            )
        return ~is_allowed
