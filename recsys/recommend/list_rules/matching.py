"""Name some items: by id, by pattern, or by a column's values."""

import re
from collections.abc import Sequence
from typing import Annotated

import numpy as np
import pyarrow as pa
from pydantic import BeforeValidator, Field

from recsys.core.arrays import Flags
from recsys.core.errors import RecsysError
from recsys.data.cells import as_ids, composed, matches
from recsys.data.ids import id_texts
from recsys.recommend.list_rules.base import ListRule
from recsys.recommend.list_rules.facts import ItemFacts

Texts = Annotated[tuple[str, ...], BeforeValidator(id_texts)]


class Matching(ListRule):
    """A rule for the items that have one of its ids, patterns or values."""

    items: Texts = Field((), description="Items by their ids.")
    patterns: Texts = Field(
        (),
        description="Items whose id, or else whose name, fits a pattern such as gift_*.",
    )
    column: str | None = Field(None, description="A column of the items, such as brand or name.")
    values: Texts = Field((), description="Items with such a value or pattern in that column.")

    def matched(self, items: ItemFacts) -> Flags:
        catalogue = items.catalogue
        found = catalogue.among(self.items)
        for pattern in self.patterns:
            # Were names always searched, a pattern meant for ids would catch many a name.
            fits = fitting(catalogue.ids, [pattern])
            if not fits.any() and catalogue.names is not None:
                fits = fitting(catalogue.names, [pattern])
            found = found | fits
        if self.values and not self.column:
            raise RecsysError(f"The list rule '{self.kind}' has values, so name their column too.")
        if self.values and self.column:
            found = found | fitting(as_ids(items.column(self.column)), self.values)
        return found

    @property
    def title(self) -> str:
        named = [*self.items, *self.patterns, *(f"{self.column}={each}" for each in self.values)]
        return f"{self.kind} {in_short(named)}"


def in_short(named: Sequence[str]) -> str:
    """
    >>> in_short("abc"), in_short("abcdef")
    ('a, b, c', 'a, b, c and 3 more')
    """
    return ", ".join(named[:3]) + (f" and {len(named) - 3:,} more" if len(named) > 3 else "")


def fitting(cells: pa.Array, patterns: Sequence[str]) -> Flags:
    """Whole cells in any letter case, where * is any text and ? any character.

    A pattern that starts with ^ is a regular expression.

    >>> fitting(pa.array(["gift_10", "GIFT", "a.c", "abc", None]), ["gift*", "a.c"]).tolist()
    [True, True, True, False, False]
    """
    found, cells = np.zeros(len(cells), bool), cells.cast(pa.string())
    for pattern in composed(pa.array(patterns, pa.string())).to_pylist():
        literal = re.sub(r"[^\w\x80-\U0010ffff]", lambda m: f"\\x{ord(m[0]):02x}", pattern)
        whole = "(?is)^" + literal.replace(r"\x2a", ".*").replace(r"\x3f", ".") + "$"
        try:
            found |= matches(cells, pattern if pattern.startswith("^") else whole)
        except pa.ArrowInvalid as error:
            raise RecsysError(f"Cannot use the pattern '{pattern:.60}'. {error!s:.100}") from None
    return found
