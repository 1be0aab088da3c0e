"""A matrix as a table, and what its window left out."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recsys.core.arrays import joined_ranges
from recsys.data.catalogue import Catalogue
from recsys.data.log import EventLog
from recsys.data.stats import events_of
from recsys.data.ties import in_tie_order
from recsys.data.types import EVENT_TYPES, MICROSECONDS
from recsys.sources.controls import TypeWeights
from recsys.sources.covisit import plan
from recsys.sources.covisit.index_kernel import Reach, count_entries, first_kept
from recsys.sources.covisit.matrix import all_pairs
from recsys.sources.covisit.settings import Matrix
from recsys.sources.neighbours import NeighbourMatrix

VERDICTS = (
    "counted",
    "goes back in time",
    "before the last events",
    "outside the time window",
    "too many steps apart",
    "event type left out",
    "already counted",
)
COUNTED = VERDICTS[0]
PAIRED_EVENTS_SHOWN = 60
_SAMPLED_EVENTS = 100_000


def neighbour_tables(
    matrix: NeighbourMatrix, catalogue: Catalogue, items_at_once: int = 10_000
) -> Iterator[pa.Table]:
    """The long table (item, neighbour, rank, weight, and any names), in parts."""
    for first in range(0, len(catalogue), items_at_once):
        starts = matrix.starts[first : first + items_at_once + 1]
        lengths, places = np.diff(starts), slice(starts[0], starts[-1])
        item = catalogue.labelled("item", first + np.repeat(np.arange(len(lengths)), lengths))
        neighbour = catalogue.labelled("neighbour", matrix.neighbour[places])
        rank = joined_ranges(1, lengths)
        columns = {"item": item.pop("item"), "neighbour": neighbour.pop("neighbour")}
        yield pa.table(columns | {"rank": rank, "weight": matrix.weight[places]} | item | neighbour)


@dataclass(frozen=True)
class LeftOut:
    """Shares of what could have been counted."""

    pairs_by_time: float
    events_by_last: float
    is_sampled: bool


def left_out(log: EventLog, matrix: Matrix) -> LeftOut:
    """What the two limits of the window cost. Pairs are counted on a sample of a large log."""
    share = _SAMPLED_EVENTS / len(log)
    sample = log if share > 0.5 else log.memo.get("pair sample", lambda: log.sample(share, 0))
    limits = ("last_events", "direction", "max_gap", "sources", "targets", "ties")
    counting = Matrix(**{name: getattr(matrix, name) for name in limits})

    def pairs(window: float | None) -> float:
        settings = counting.replace(window=window)
        return sample.memo.get(
            ("pairs", settings),
            lambda: sum(float(w.sum()) for *_, w in all_pairs(sample, settings)),
        )

    reach = plan.reach_of(Matrix(last_events=matrix.last_events, ties=matrix.ties))
    kept = log.memo.get(reach, lambda: _events_kept(log, reach))
    by_time = 1 - pairs(matrix.window) / pairs(None) if pairs(None) else 0.0
    return LeftOut(float(by_time), float((len(log) - kept) / len(log)), sample is not log)


def _events_kept(log: EventLog, reach: Reach) -> int:
    count_entries(events_of(log), reach, counts := np.zeros(log.n_items, np.int32))
    return int(counts.sum())


def session_pairs(log: EventLog, session: int, matrix: Matrix, weights: TypeWeights) -> pa.Table:
    """Each pair of a session's last events on different items, and why it counts or does not."""
    log, reach = log.session_range(session, session + 1), plan.reach_of(matrix)
    log = log if matrix.follows_rows else in_tie_order(log)
    shown = np.arange(len(log))[-PAIRED_EVENTS_SHOWN:]
    step = np.cumsum(np.diff(log.time, prepend=log.time[0]) != 0)
    a, b = (grid.ravel() for grid in np.meshgrid(shown, shown, indexing="ij"))
    a, b = (side[log.item[a] != log.item[b]] for side in (a, b))
    gap = log.time[b] - log.time[a]
    is_target = np.array(plan.target_weights(matrix, weights))[log.type[b]] > 0
    exclusions = [  # In the order of VERDICTS.
        (gap < 0) & (reach.before == 0),
        np.minimum(a, b) < first_kept(log.time, 0, len(log), reach),
        abs(gap) > reach.after,
        abs(step[a] - step[b]) > (matrix.max_gap or np.inf),
        ~is_target | (reach.source_types >> log.type[a] & 1 == 0),
    ]
    verdict = np.select(exclusions, VERDICTS[1:-1], COUNTED).astype(object)
    if matrix.once_per_session:
        counted = np.flatnonzero(verdict == COUNTED)
        pair = log.item[a[counted]].astype(np.int64) << 31 | log.item[b[counted]]
        verdict[np.delete(counted, np.unique(pair, return_index=True)[1])] = VERDICTS[-1]
    types = pa.array(EVENT_TYPES)
    return pa.table(
        {
            "from_event": a + 1,
            **log.catalogue.labelled("from", log.item[a]),
            "from_type": types.take(log.type[a]),
            "to_event": b + 1,
            **log.catalogue.labelled("to", log.item[b]),
            "to_type": types.take(log.type[b]),
            "seconds": gap / MICROSECONDS,
            "verdict": pa.array(verdict, pa.string()),
        }
    )
