"""What a model knows of its items beside its sources. It is learned when first asked for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Array
from recsys.core.files import expect, expect_array
from recsys.core.progress import Progress, silent
from recsys.data.catalogue import Catalogue
from recsys.data.ids import pack
from recsys.data.log import EventLog
from recsys.data.types import CLICK, EVENT_TYPES
from recsys.recommend.items.candidates import ItemCandidates, Why
from recsys.recommend.items.learning import ItemTables, learn_item_tables
from recsys.recommend.list_rules.facts import LoggedFacts, logged_facts
from recsys.recommend.scorers.scorer import Scorer

_CANDIDATES = ("bought", "borrowed", "alike")


@dataclass(frozen=True, eq=False)
class ItemEvidence:
    """It has either the log, or all that can be learned from it."""

    log: EventLog | None = None
    least_shared: int | None = None
    learned: dict[str, Any] = field(default_factory=dict)

    def facts(self) -> LoggedFacts:
        return self._once("facts", logged_facts)

    def tables(self, progress: Progress = silent) -> ItemTables:
        def learn(log: EventLog) -> ItemTables:
            key = "item tables", self.least_shared
            return log.memo.get(key, lambda: learn_item_tables(log, self.least_shared, progress))

        return self._once("tables", learn)

    def _once[Value](self, name: str, learn: Callable[[EventLog], Value]) -> Value:
        if self.log is not None and name not in self.learned:
            self.learned[name] = learn(self.log)
        value: Value = self.learned[name]
        return value

    def to_groups(self) -> dict[str, Mapping[str, Array]]:
        """Plain arrays for a saved model."""
        tables, (idle, columns, has_time) = self.tables()._asdict(), self.facts()
        groups = {f"items {name}": tables.pop(name)._asdict() for name in _CANDIDATES}
        described = Catalogue(pa.array([], pa.string()), None, columns).to_arrays()
        facts = {"idle": np.nan_to_num(idle, posinf=-1), "has_time": np.array(has_time)}
        return groups | {"items": tables | facts, "items columns": described}

    @classmethod
    def from_groups(
        cls, groups: Mapping[str, Mapping[str, Array]], items: Catalogue
    ) -> ItemEvidence:
        """What `to_groups` gave, checked. Call it inside `damage_as`."""
        size, arrays = len(items), dict[str, Any](groups["items"])
        expect_array(idle := arrays.pop("idle"), np.float64, [size], -1)
        expect_array(has_time := arrays.pop("has_time"), np.bool_, [])
        described = {**groups["items columns"], "ids": pack(items.ids)}
        columns = Catalogue.from_arrays(described).columns
        facts = LoggedFacts(np.where(idle < 0, np.inf, idle), columns, bool(has_time))
        for name in _CANDIDATES:
            arrays[name] = ItemCandidates(**groups[f"items {name}"]).checked(size)
        tables = ItemTables(**arrays)
        expect_array(tables.by_sales, np.int32, [size], 0, size)
        expect(np.bincount(tables.by_sales).max() == 1)
        expect_array(tables.sales, np.int64, [size], 0, 2**31)
        expect_array(tables.purchase, np.int64, [], 0, len(EVENT_TYPES))
        expect_array(tables.has_views, np.bool_, [])
        return cls(learned={"facts": facts, "tables": tables})


def tables_of_scorer(scorer: Scorer) -> ItemTables:
    """For a model without evidence, from release 0.1.0 or a cluster: its main matrix serves."""
    none, main = ItemCandidates.none(scorer.n_items), next(iter(scorer.neighbours.values()), None)
    alike = none if main is None else ItemCandidates.of(main, Why.NEIGHBOUR)
    unknown = np.zeros(scorer.n_items, np.int64)
    by_sales = scorer.priors.by_popularity
    return ItemTables(none, none, alike, by_sales, unknown, np.array(CLICK), np.array(True))
