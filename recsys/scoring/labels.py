"""What lists should hold."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Flags, Floats, Ints
from recsys.data.cells import bytes_of
from recsys.data.log import EventLog
from recsys.data.types import CART, CLICK, ORDER


@dataclass(frozen=True, eq=False)
class Labels:
    """One entry for each distinct item that a query's list for a target should hold."""

    query_ids: pa.Array
    item_ids: pa.Array
    query: Ints  # a position in `query_ids`
    target: Ints  # 0 where a query has only one list
    item: Ints  # a position in `item_ids`
    item_prices: Floats | None = None  # for each of `item_ids`, and NaN where unknown

    def __len__(self) -> int:
        return len(self.item)

    @classmethod
    def distinct(
        cls, query_ids: pa.Array, item_ids: pa.Array, query: Ints, target: Ints, item: Ints
    ) -> Labels:
        keys = np.unique((query.astype(np.int64) << 2 | target) << 31 | item)
        return cls(query_ids, item_ids, keys >> 33, keys >> 31 & 3, keys & (1 << 31) - 1)

    @cached_property
    def fingerprint(self) -> bytes:
        """Equal for labels of the same items, for the same queries in the same order."""
        ids = *bytes_of(self.query_ids), *bytes_of(self.item_ids.take(self.item))
        return hashlib.sha256(b"".join(map(bytes, (*ids, self.query, self.target)))).digest()

    def only(self, kept: Flags) -> Labels:
        return replace(self, query=self.query[kept], target=self.target[kept], item=self.item[kept])

    def of_queries(self, kept: Flags) -> Labels:
        """For some of the queries alone."""
        part = self.only(kept[self.query])
        query = (np.cumsum(kept) - 1)[part.query]
        return replace(part, query_ids=self.query_ids.filter(kept), query=query)

    def among(self, log: EventLog) -> Flags:
        """Whether each label's item is in its session of `log`."""
        return np.isin(pair_keys(self.query, self.item), pair_keys(log.session, log.item))


def pair_keys(owner: Ints, item: Ints) -> Ints:
    """One number for each pair of codes."""
    return owner.astype(np.int64) << 31 | item


def labels_after(log: EventLog, visible: Ints) -> Labels:
    """The next click, and all carts and orders, after each session's `visible` first events."""
    session = log.session
    is_hidden = np.arange(len(log)) >= (log.offsets[:-1] + visible)[session]
    clicks = np.flatnonzero(is_hidden & (log.type == CLICK))
    next_clicks = clicks[np.diff(session[clicks], prepend=-1) > 0]
    purchases = np.flatnonzero(is_hidden & np.isin(log.type, (CART, ORDER)))
    events = np.concatenate([next_clicks, purchases])
    return Labels.distinct(
        log.session_ids, log.item_ids, session[events], log.type[events], log.item[events]
    )
