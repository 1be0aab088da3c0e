"""Recommendations for many sessions, users or items."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
lazy import pandas as pd

from recsys.core.arrays import Array, Floats, Ints, offsets_of
from recsys.core.memory import require_memory
from recsys.data.catalogue import Catalogue
from recsys.data.ids import codes_in, united
from recsys.data.types import TARGETS, position_in

Query = Literal["session", "user", "item"]

LIST_SIZE = 20
"""OTTO's, and the default."""


class Detail(NamedTuple):
    """A further column of some lists, such as each place's reason.

    Text is kept as codes, and spelled only as it is written: `Detail(codes, texts.take)`.
    """

    values: Array  # lists × queries × places
    spell: Callable[[Array], pa.Array] = pa.array  # some of the values, as cells


@dataclass(frozen=True, eq=False, repr=False)
class Lists:
    """Ranked items for each query: a list per target for a session, and one for a user or item.

    `item` and `score` are lists × queries × places. An unused place holds the item -1.
    """

    query: Query
    query_ids: pa.Array
    catalogue: Catalogue
    item: Ints
    score: Floats
    without_candidates: int = 0  # queries for which no source proposed anything
    without_new: int = 0  # queries whose lists hold nothing but their own items
    without_events: int = 0  # sessions that had no usable row, and got popular items
    details: Mapping[str, Detail] = field(default=frozendict(), kw_only=True)  # by column name

    def __len__(self) -> int:
        return len(self.query_ids)

    def __repr__(self) -> str:
        return f"<Lists: {self.item.shape[2]:,} items for each of {len(self):,} {self.query}s>"

    def to_frame(self) -> pd.DataFrame:
        """The long table: a row for each place, with its query, rank, item, score and details."""
        frame: pd.DataFrame = next(self.tables(len(self))).to_pandas()
        return frame

    def to_dict(self, target: str = "clicks") -> dict[str, list[str]]:
        """Each query's id, with its ranked item ids.

        Args:
            target: Which list of a session: "clicks", "carts" or "orders".
        """
        ids = self.catalogue.id_list
        rows = self.item[position_in(TARGETS[: len(self.item)], target)]
        listed = ([ids[code] for code in row if code >= 0] for row in rows.tolist())
        return dict(zip(self.query_ids.to_pylist(), listed, strict=True))

    def notes(self) -> list[str]:
        """How many of the lists rest on little, in sentences."""
        nothing_new = "an empty list" if self.query == "user" else "nothing but their own items"
        counts = {
            "had no usable event, and got the most popular items": self.without_events,
            "had no neighbours to draw on": self.without_candidates,
            f"got {nothing_new}": self.without_new,
        }
        return [f"{n:,} of {len(self):,} {self.query}s {what}." for what, n in counts.items() if n]

    def tables(
        self, chunk_size: int, targets: Sequence[int] = range(len(TARGETS))
    ) -> Iterator[pa.Table]:
        """The long table, `chunk_size` queries at a time, for the `targets` at some positions."""
        is_wanted = np.isin(np.arange(len(self.item)), targets)[:, None]
        role = "neighbour" if self.query == "item" else "item"
        queries = {str(self.query): self.query_ids}
        if self.query == "item" and (names := self.catalogue.names) is not None:
            codes = codes_in(self.catalogue.ids, self.query_ids)
            queries["item_name"] = names.take(pa.array(codes, mask=codes < 0))
        for first in range(0, len(self), chunk_size):
            item = self.item[:, first : first + chunk_size].swapaxes(0, 1)
            query, target, place = np.nonzero((item >= 0) & is_wanted)
            at = target, first + query, place
            listed = self.catalogue.labelled(role, self.item[at])
            yield pa.table(
                {
                    **{name: cells.take(first + query) for name, cells in queries.items()},
                    **({"target": pa.array(TARGETS).take(target)} if len(self.item) > 1 else {}),
                    "rank": (place + 1).astype(np.int16),
                    **listed,
                    "score": self.score[at],
                    **{name: spell(values[at]) for name, (values, spell) in self.details.items()},
                }
            )


def listed_ids(item: Ints, ids: pa.Array) -> pa.ListArray:
    """The ids in some rows of `Lists.item`."""
    offsets = offsets_of((item >= 0).sum(axis=1)).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, ids.take(item[item >= 0]))


def with_empty_sessions(lists: Lists, session_ids: pa.Array | None, popular: Ints) -> Lists:
    """Add lists of the first `popular` items for sessions without events, in id order.

    Their details are 0.
    """
    if session_ids is None or not len(session_ids):
        return lists
    ids, (places, _) = united([lists.query_ids, session_ids])
    size = lists.item.shape[2]

    def spread(values: Array, filling: Array, unused: int) -> Array:
        distinct = values if values.strides[0] else values[:1]  # Alike lists share one array.
        require_memory(distinct.nbytes, "These lists", "Recommend for fewer sessions.")
        wider = np.full((len(distinct), len(ids), size), unused, values.dtype)
        wider[:, np.setdiff1d(np.arange(len(ids)), places), : len(filling)] = filling
        wider[:, places] = distinct
        return np.broadcast_to(wider, (len(values), len(ids), size))

    return replace(
        lists,
        query_ids=ids,
        item=spread(lists.item, popular[:size], -1),
        score=spread(lists.score, 1 / (np.arange(len(popular[:size])) + 2), 0),
        without_events=lists.without_events + len(ids) - len(lists),
        details={
            name: Detail(spread(values, popular[:0], 0), spell)
            for name, (values, spell) in lists.details.items()
        },
    )
