"""What rules and items' lists know of each item: its catalogue's row, and what the log shows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Floats, Ints
from recsys.core.errors import RecsysError
from recsys.data.catalogue import Catalogue
from recsys.data.cells import matches
from recsys.data.ids import nullable
from recsys.data.log import EventLog
from recsys.data.types import MICROSECONDS
from recsys.ingest.planning.mapping import find_column

_BLOCK = 1 << 22
_SAMPLED_SESSIONS = 20_000
_LEAST_PAIRS = 10
_CATEGORY = (
    r"(?i)categor|kategorie|(product|item).?(type|group|class)|department|aisle|warengruppe|"
    r"카테고리|분류|^(group|family|genre|class)$"
)


class LoggedFacts(NamedTuple):
    """Per item of a log."""

    idle: Floats  # seconds from its last event to the log's last; infinite if it has none
    columns: Mapping[str, pa.Array]  # the events' columns that describe their item
    has_time: bool


@dataclass(frozen=True, eq=False)
class ItemFacts:
    """The catalogue may go on beyond the log's items. The log is only read if a rule asks."""

    catalogue: Catalogue
    logged: Callable[[], LoggedFacts] | None = None

    @classmethod
    def of(cls, log: EventLog) -> ItemFacts:
        return cls(log.catalogue, lambda: logged_facts(log))

    def __len__(self) -> int:
        return len(self.catalogue)

    @property
    def idle(self) -> Floats:
        if not self.logged:
            raise RecsysError(
                "This model does not know when its items were last active. Fit it again, without "
                "a cluster, or remove the list rule 'active'."
            )
        if not (known := self.logged()).has_time:
            raise RecsysError("The log has no times, so remove the list rule 'active'.")
        return np.pad(known.idle, (0, len(self) - len(known.idle)), constant_values=np.inf)

    @cached_property
    def columns(self) -> dict[str, pa.Array]:
        """Those of the product table, then those of the log that describe an item."""
        own = {name: cells.cast(pa.string()) for name, cells in self.catalogue.columns.items()}
        for name, cells in self.logged().columns.items() if self.logged else ():
            own.setdefault(name, pa.concat_arrays([cells, pa.nulls(len(self) - len(cells), "str")]))
        return own

    @cached_property
    def category(self) -> str | None:
        """The finest of the columns that are named like a category; words come before codes."""
        names = pa.array(list(self.columns), pa.string())

        def merit(name: str) -> tuple[bool, int]:
            cells = self.columns[name]
            return is_wordy(cells), pc.count_distinct(cells).as_py()

        return max(names.filter(matches(names, _CATEGORY)).to_pylist(), key=merit, default=None)

    def column(self, name: str) -> pa.Array:
        """By its name in any spelling. "name" and "category" need not be spelled as in the file."""
        if found := find_column(list(self.columns), name):
            return self.columns[found]
        if name.lower() == "name" and self.catalogue.names is not None:
            return self.catalogue.names.cast(pa.string())
        if name.lower() == "category" and self.category:
            return self.columns[self.category]
        known = ", ".join([*(["name"] if self.catalogue.names is not None else []), *self.columns])
        mend = f"Choose from: {known:.300}." if known else "Add a product table (--products FILE)."
        raise RecsysError(f"The items have no column '{name:.60}'. {mend}")


def is_wordy(cells: pa.Array) -> bool:
    """Whether most of its values hold a letter."""
    return bool(2 * matches(cells, r"\pL").sum() > len(cells) - cells.null_count)


def plain_words(cells: pa.Array) -> pa.Array:
    """In lower case, with one space between words and nothing else."""
    lower = pc.utf8_lower(cells.cast(pa.string()))
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(lower, r"[^\pL\pN\pM]+", " "))


def codes_of(cells: pa.Array) -> Ints:
    """A number for each distinct value, and -1 for an empty cell."""
    return np.asarray(cells.dictionary_encode().indices.fill_null(-1), np.int32)


def logged_facts(log: EventLog) -> LoggedFacts:
    def find() -> LoggedFacts:
        last = np.full(log.n_items, log.time_range[0])
        np.maximum.at(last, log.item, log.time)
        idle = np.where(log.item_counts > 0, (log.time_range[1] - last) / MICROSECONDS, np.inf)
        columns = {name: _per_item(log, log.column(name)) for name in log.event_columns}
        return LoggedFacts(idle, {n: c for n, c in columns.items() if c is not None}, log.has_time)

    return log.memo.get("item facts", find)


def _per_item(log: EventLog, cells: pa.DictionaryArray) -> pa.Array | None:
    """Each item's value, if the column follows the item, as a brand does and a country does not."""
    sample = log.session_range(max(0, log.n_sessions - _SAMPLED_SESSIONS), log.n_sessions)
    value = np.asarray(cells.indices.fill_null(-1))
    sampled = value[len(log) - len(sample) :]
    order = np.flatnonzero(sampled >= 0)
    order = order[np.argsort(sample.item[order], kind="stable")]
    is_pair = (np.diff(sample.item[order]) == 0) & (np.diff(sample.session[order]) != 0)
    differs = np.diff(sampled[order]) != 0
    if is_pair.sum() < _LEAST_PAIRS:
        return None
    by_chance = 1 - ((np.bincount(sampled[order]) / len(order)) ** 2).sum()
    if differs[is_pair].mean() >= 0.05 * by_chance:
        return None
    of_item = np.full(log.n_items, -1)
    for start in range(0, len(log), _BLOCK):
        item, part = log.item[start : start + _BLOCK], value[start : start + _BLOCK]
        of_item[item[part >= 0]] = part[part >= 0]
    return cells.dictionary.take(nullable(of_item)).cast(pa.string())
