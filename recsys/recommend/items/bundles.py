"""The sets of three or more items that sell together."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd
lazy from scipy import sparse

from recsys.core.arrays import Ints, offsets_of
from recsys.core.errors import RecsysError
from recsys.core.progress import Progress, Step, silent
from recsys.data.log import EventLog
from recsys.ingest.read import LogLike, as_log
from recsys.recommend.items.bundles_kernel import close_and_branch
from recsys.recommend.list_rules.base import ListRule, excluded_by
from recsys.recommend.list_rules.facts import ItemFacts
from recsys.recommend.settings import Recipe
from recsys.sources.covisit.associations import purchases_of

SMALLEST = 3
_MOST_SETS = 200_000
_ENOUGH_BUNDLES, _LOWERING = 100, 0.75

type _Found = list[tuple[Ints, int]]  # each set's items, and the orders that hold it


class TooManyBundles(RecsysError):
    """The minimum support is too low."""


@dataclass(frozen=True, eq=False)
class Bundles:
    table: pa.Table  # items, perhaps names, size, orders, support and lift; the most frequent first
    least: int  # the minimum support, in orders
    counted: str  # "orders"; or "carts" or "views", where the log has none

    def as_text(self) -> pa.Table:
        """The table with each list in one cell, as CSV and xlsx need."""
        return pa.table(
            {
                name: pc.binary_join(cells, " + ") if pa.types.is_list(cells.type) else cells
                for name, cells in zip(self.table.column_names, self.table.columns, strict=True)
            }
        )


def bundles(
    log: LogLike,
    min_support: float | None = None,
    *,
    list_rules: Iterable[ListRule | Mapping[str, Any]] = (),
    progress: Progress = silent,
) -> pd.DataFrame:
    """The closed sets of three or more items that orders hold, with their support and lift.

    A set is closed if no larger one is in exactly the same orders.

    Args:
        log: An event log, a DataFrame, or the paths of files.
        min_support: How many orders must hold a set or, below 1, what share of them. By default
            it is lowered until there are a hundred sets.
        list_rules: As in a recipe. The items that they keep out of lists are in no set.
        progress: Is called with each step, and may raise to stop.
    """
    rules = Recipe.model_validate({"list_rules": list_rules}).list_rules
    frame: pd.DataFrame = find_bundles(as_log(log), min_support, rules, progress).table.to_pandas()
    return frame


def find_bundles(
    log: EventLog, min_support: float | None, rules: Sequence[ListRule], progress: Progress
) -> Bundles:
    purchases = purchases_of(log)
    holds = purchases.log.to_sparse()
    counts = np.bincount(holds.indices, minlength=log.n_items)
    counts[excluded_by(rules, ItemFacts.of(log))] = 0
    if min_support is None:
        least, found = _enough_sets(holds, counts, progress)
    else:
        least = _in_orders(min_support, holds.shape[0])
        found = _closed_sets(holds, counts, least, progress)
    return Bundles(_table(log, found, counts, holds.shape[0]), least, purchases.kind)


def _in_orders(support: object, n_orders: int) -> int:
    least = float(support) if isinstance(support, Real) else math.nan
    if not (0 < least < 1 or (least >= 1 and least.is_integer())):
        raise RecsysError(
            f"Cannot use a minimum support of {support!r:.60}: give a number of orders, such as "
            "50, or a share, such as 0.01."
        )
    return int(least) if least >= 1 else max(1, math.ceil(round(least * n_orders, 6)))


def _enough_sets(holds: sparse.csr_array, counts: Ints, progress: Progress) -> tuple[int, _Found]:
    least, found = max(2, int(np.sort(counts)[-SMALLEST:][0])) + 1, list[tuple[Ints, int]]()
    while least > 2 and len(found) < _ENOUGH_BUNDLES:
        lower = max(2, int(least * _LOWERING))
        try:
            least, found = lower, _closed_sets(holds, counts, lower, progress)
        except TooManyBundles:
            break
    return least, found


def _closed_sets(holds: sparse.csr_array, counts: Ints, least: int, progress: Progress) -> _Found:
    by_rarity = np.argsort(counts, kind="stable")[np.count_nonzero(counts < least) :]
    frequent = holds[:, by_rarity]
    frequent = frequent[np.diff(frequent.indptr) >= SMALLEST].sorted_indices()
    rows = frequent.indptr.astype(np.int64), frequent.indices.astype(np.int32), len(by_rarity)
    found: _Found = []
    waiting = [(np.arange(frequent.shape[0], dtype=np.int32), -1, 0)] * (frequent.shape[0] >= least)
    while waiting:
        orders, added, n_before = waiting.pop()
        closed, later, offsets, holding = close_and_branch(*rows, orders, added, n_before, least)
        if len(closed) >= SMALLEST:
            found.append((by_rarity[closed[::-1]], len(orders)))
        if len(found) > _MOST_SETS:
            raise TooManyBundles(
                f"Over {_MOST_SETS:,} sets are each in {least:,} or more orders. "
                "Raise the minimum support (--min-support N)."
            )
        if len(later):
            progress(Step(f"Finding sets in {least:,} or more orders"))
            below = np.searchsorted(closed, later).tolist()
            waiting += zip(np.split(holding, offsets[1:-1]), later.tolist(), below, strict=True)
    return found


def _table(log: EventLog, found: _Found, counts: Ints, n_orders: int) -> pa.Table:
    sizes = np.array([len(items) for items, _ in found], np.int64)
    orders = np.array([count for _, count in found], np.int64)
    codes = np.concatenate([np.empty(0, np.int64), *(items for items, _ in found)])
    offsets, ids = offsets_of(sizes), log.item_ids.take(codes)
    cells = {"items": ids}
    if log.item_names is not None:
        cells["names"] = pc.coalesce(log.item_names.take(codes).cast(ids.type), ids)
    by_chance = np.add.reduceat(np.log(counts[codes] / n_orders), offsets[:-1])
    lift = orders / n_orders * np.exp(np.minimum(-by_chance, 700))  # More would overflow.
    columns = {name: pa.ListArray.from_arrays(offsets, each) for name, each in cells.items()}
    figures = {"size": sizes, "orders": orders, "support": orders / n_orders, "lift": lift}
    return pa.table(columns | figures).take(np.lexsort((-lift, -orders)))
