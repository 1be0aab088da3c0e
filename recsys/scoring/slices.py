"""Parts of a hold-out's labels, which show where lists win and lose."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Flags, Ints
from recsys.core.errors import RecsysError
from recsys.data.log import EventLog
from recsys.data.overview import in_bands
from recsys.data.stats import stats_of
from recsys.ingest.aliases import name_key
from recsys.scoring.holdout import bought_before, seen_before
from recsys.scoring.settings import Goal
from recsys.scoring.split import Split

type Slices = dict[str, Flags]
"""By its name, the labels that each slice holds."""

type _Slicer = Callable[[Split, Goal], Slices]

_LENGTHS = {"1": 1, "2": 2, "3–5": 3, "6–10": 6, "11–19": 11, "20+": 20}
_HEAD_SHARE = 0.2
_MOST_VALUES = 12


def slicers_for(log: EventLog, goal: Goal) -> dict[str, _Slicer]:
    """By name, the ways to slice this log's labels."""
    slicers: dict[str, _Slicer] = {"length": _by_length, "popularity": _by_popularity}
    slicers["repeats"] = _by_repeat
    if log.users is not None and goal.lists_for == "sessions":
        slicers["customers"] = _by_customer
    if log.item_prices is not None:
        slicers["price"] = _by_price
    for name in log.column_names:
        slicers[f"column:{name}" if name in slicers else name] = partial(_by_column, name)
    return slicers


def slicer_named(log: EventLog, goal: Goal, by: str) -> _Slicer:
    slicers = slicers_for(log, goal)
    alike = (each for name, each in slicers.items() if name_key(name) == name_key(str(by)))
    if slicer := slicers.get(by) or next(alike, None):
        return slicer
    raise RecsysError(f"There is no slice '{by!s:.60}'. Choose from: {', '.join(slicers)}.")


def slices_of(split: Split, goal: Goal, by: str) -> Slices:
    """Each label is in exactly one slice, and no slice is empty."""
    slices = slicer_named(split.train, goal, by)(split, goal)
    return {value: kept for value, kept in slices.items() if kept.any()}


def _by_length(split: Split, goal: Goal) -> Slices:
    """A session's visible events, or a user's earlier sessions."""
    lengths = _earlier_sessions(split) if goal.lists_for == "users" else split.visible.lengths
    band = np.searchsorted(list(_LENGTHS.values()), lengths[split.labels.query], "right") - 1
    return {name: band == at for at, name in enumerate(_LENGTHS)}


def _by_popularity(split: Split, goal: Goal) -> Slices:
    stats, item = stats_of(split.train), split.labels.item
    is_head = stats.popularity_rank[item] < _HEAD_SHARE * np.count_nonzero(stats.events)
    is_known = stats.events[item] > 0
    return {"head": is_head, "tail": is_known & ~is_head, "not in training": ~is_known}


def _by_customer(split: Split, goal: Goal) -> Slices:
    is_guest = split.visible.session_users[split.labels.query] < 0
    is_back = ~is_guest & (_earlier_sessions(split)[split.labels.query] > 0)
    return {"returning": is_back, "new": ~is_back & ~is_guest, "guest": is_guest}


def _by_repeat(split: Split, goal: Goal) -> Slices:
    pairs = split.labels.query, split.labels.item
    is_bought = bought_before(split, *pairs)
    if goal.lists_for == "users":
        return {"bought before": is_bought, "first buy": ~is_bought}
    is_seen = seen_before(split, goal, *pairs)
    return {"seen": is_seen, "bought before": is_bought & ~is_seen, "new": ~is_bought & ~is_seen}


def _by_price(split: Split, goal: Goal) -> Slices:
    return _by_value(pa.array(split.train.item_prices, from_pandas=True).take(split.labels.item))


def _by_column(name: str, split: Split, goal: Goal) -> Slices:
    """A product column describes the label's item; any other, the last visible event."""
    visible, labels = split.visible, split.labels
    if name in visible.item_columns:
        return _by_value(visible.item_columns[name].take(labels.item))
    return _by_value(visible.column(name).take(visible.offsets[labels.query + 1] - 1))


def _by_value(cells: pa.Array) -> Slices:
    """Many amounts in bands; or else the most common values."""
    values = cells.cast(pa.string()).dictionary_encode()
    bands = in_bands(values)
    values = values if bands is None else bands
    code = np.asarray(values.indices.fill_null(-1))
    counts = np.bincount(code[code >= 0], minlength=len(values.dictionary))
    shown = np.argsort(-counts, stable=True)[:_MOST_VALUES] if bands is None else range(len(counts))
    slices = {str(values.dictionary[at]): code == at for at in shown}
    for name, rest in (("(others)", (code >= 0) & ~np.isin(code, shown)), ("(empty)", code < 0)):
        slices[name] = rest | slices.get(name, False)
    return slices


def _earlier_sessions(split: Split) -> Ints:
    """Per query, its user's sessions in training."""
    earlier = np.bincount(split.train.session_users + 1, minlength=len(split.train.users or ()) + 1)
    return earlier[split.visible.session_users + 1]
