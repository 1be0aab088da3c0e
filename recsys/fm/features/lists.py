"""A column with several values in a cell, such as tags or genres."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from scipy import sparse

from recsys.core.arrays import Floats, Ints
from recsys.data.cells import matches
from recsys.fm.features.fields import MISSING, Categories, Encoded
from recsys.fm.inputs.columns import Column, parse_numbers
from recsys.fm.rows import padded

SEPARATORS = ("|", ";", ",", " ")
_AROUND_VALUES = " \t[]'\""  # So that a list as JSON or Python writes it reads too.
_LIBFM_FEATURES = r"^(\d+:[-+.\deE]+( |$))+$"


@dataclass(frozen=True, eq=False)
class ValueLists(Categories):
    """A cell's values share its weight of 1 equally, unless each has an amount, as in `7:0.5`."""

    kind: ClassVar[str] = "list"
    separator: str = "|"
    largest_amount: float = 0  # What amounts are divided by, if there are any.

    @classmethod
    def of(cls, name: str, column: Column, min_count: int, like: ValueLists | None) -> ValueLists:
        """Fit to training rows. They are split as `like` splits them, if it is given."""
        counts = column.counts()
        cells = column.values.filter(counts > 0)
        found = (each for each in SEPARATORS if pc.match_substring(cells, each).true_count)
        separator = like.separator if like else next(found, "|")
        is_libfm = bool(like.largest_amount) if like else has_amounts(cells)
        separator = " " if is_libfm else separator
        values, owners, amounts = _split(cells, separator, is_libfm)
        values = Column.of(values).spelled(as_ids=True)
        uses = np.bincount(values.codes, counts[counts > 0][owners], len(values.values))
        known = Categories.fit(name, values.values, uses.astype(np.int64), min_count)
        largest = (float(np.abs(amounts).max(initial=0)) or 1) if is_libfm else 0
        return cls(name, known.seen, known.n_common, separator, largest)

    def encode(self, text: pa.Array) -> Encoded:
        values, owners, amounts = _split(text, self.separator, bool(self.largest_amount))
        values = Column.of(values)
        own = self.encode_values(values.values)
        is_given = (slots := own.slots[values.codes]) != MISSING
        lengths = np.bincount(owners[is_given], minlength=len(text))
        amounts = amounts[is_given] / (self.largest_amount or lengths[owners[is_given]])
        empty = np.flatnonzero(lengths == 0)
        entries = np.append(amounts.clip(-5, 5), np.ones(len(empty)))
        places = np.append(owners[is_given], empty), np.append(slots[is_given], empty * 0 + MISSING)
        # Values that share a slot are summed: a row may hold a feature only once.
        slots, shares = padded(sparse.csr_array((entries, places), (len(text), self.size)))
        assert own.unseen is not None
        return Encoded(slots, np.bincount(owners, own.unseen[values.codes], len(text)) > 0, shares)


def holds_lists(column: Column) -> bool:
    """Whether many cells plainly hold several values, which recur in other combinations."""
    counts = column.counts()
    if not pc.match_substring_regex(column.values, r"^\[.*\]$|[|:]").true_count:
        return False
    cells = column.values.filter(counts > 0)
    is_list = matches(cells, r"^\[.*\]$|\|")
    if counts[counts > 0][is_list].sum() < 0.1 * counts[:-1].sum():
        return has_amounts(cells)
    values, _, _ = _split(cells, "|" if matches(cells, r"\|").any() else ",", False)
    return len(values) > 2 * len(values.unique())


def has_amounts(cells: pa.Array) -> bool:
    """Whether they are lines of libFM's features. A time of day alone looks like one."""
    cells = cells.drop_null()
    if not len(cells) or not matches(cells[:1], _LIBFM_FEATURES).all():
        return False
    return bool(matches(cells, _LIBFM_FEATURES).all() and not matches(cells, r"^\d\d?:\d\d$").all())


def _split(cells: pa.Array, separator: str, is_libfm: bool) -> tuple[pa.Array, Ints, Floats]:
    """Every cell's values in a row, the cell of each, and its amount."""
    lists = pc.split_pattern(cells, separator)
    values = pc.utf8_trim(pc.list_flatten(lists), _AROUND_VALUES)
    owners = np.asarray(pc.list_parent_indices(lists))
    if not is_libfm:
        return values, owners, np.ones(len(values))
    amounts = np.nan_to_num(parse_numbers(pc.replace_substring_regex(values, "^.*:", "")))
    return pc.replace_substring_regex(values, ":[^:]*$", ""), owners, amounts
