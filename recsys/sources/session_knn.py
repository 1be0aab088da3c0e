"""Session-kNN, weighted as in VSTAN (Ludewig et al. 2021)."""

from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from recsys.core.arrays import Array, joined_ranges
from recsys.core.compiled import kernel
from recsys.core.files import expect_array
from recsys.core.progress import Progress, Step
from recsys.core.ranking import key_score, key_tie, rank_key, select_top
from recsys.core.settings import Duration, Searched
from recsys.data.log import EventArrays, EventLog
from recsys.data.stats import stats_of
from recsys.data.types import MICROSECONDS
from recsys.sources.base import Learned, Queries, QuerySource
from recsys.sources.neighbours import NeighbourMatrix
from recsys.sources.session_index import (
    PeerBuffers,
    SessionIndex,
    check_index,
    index_sessions,
    latest_sessions,
    nearest_sessions,
    new_peer_buffers,
)

_RECENT_EVENTS = 200
_STALEST = 1e-20


class SessionKnn(QuerySource):
    """Session-kNN: the items of the training sessions that are most like this one."""

    reason: ClassVar[str] = "In similar sessions"
    needs_events: ClassVar[bool] = True

    nearest: Annotated[int, Searched((50, 100, 200, 500, 1000))] = Field(
        200, ge=1, le=2000, title="Nearest sessions", description="How many sessions have a vote."
    )
    per_item: Annotated[int, Searched((30, 100, 300, 1000, 3000))] = Field(
        1000,
        ge=10,
        le=20_000,
        title="Sessions per item",
        description="How many of an item's latest sessions are compared.",
    )
    history_decay: Annotated[float, Searched(between=(0, 2))] = Field(
        0.7, ge=0, le=3, description="An item of this session counts e^-(this × its steps back)."
    )
    distance_decay: Annotated[float, Searched(between=(0, 1.5))] = Field(
        0.3,
        ge=0,
        le=3,
        description="A similar session's item counts e^-(this × its steps from the shared item).",
    )
    half_life: Annotated[
        Duration | None, Searched(("6h", "24h", "3d", "7d", "30d", "unlimited"))
    ] = Field(
        None,
        title="Half-life by age",
        description="When a session counts half. By default it follows how fast items go stale.",
    )
    most_candidates: int = Field(
        200, ge=1, le=2000, title="Candidates", description="How many items it proposes."
    )

    def learn(self, log: EventLog, progress: Progress) -> Learned:
        progress(Step("Indexing sessions"))
        index, latest = index_sessions(log), latest_sessions(log)
        half_life = stats_of(log).age_half_life if self.half_life is None else self.half_life
        age = (log.time_range[1] - log.time[log.offsets[latest + 1] - 1]) / MICROSECONDS
        # Events that share a time share a step.
        steps = np.cumsum(np.diff(log.time, prepend=0) != 0, dtype=np.int32)
        return index._asdict() | {
            "step": steps[joined_ranges(log.offsets[latest], np.diff(index.offsets))],
            "freshness": np.maximum(0.5 ** (age / max(1, half_life)), _STALEST),
        }

    def candidates(self, learned: Learned, queries: Queries) -> NeighbourMatrix:
        index = _index_in(learned)
        decays = float(self.history_decay), float(self.distance_decay)
        weights = _Weights(*decays, learned["step"], learned["freshness"])
        buffers = new_peer_buffers(index, self.nearest)
        sizes = self.per_item, self.most_candidates
        return NeighbourMatrix(*_candidates(queries.events, index, weights, buffers, *sizes))

    def check(self, learned: Learned, n_items: int) -> None:
        check_index(index := _index_in(learned), n_items)
        expect_array(learned["step"], np.int32, [len(index.item)])
        expect_array(learned["freshness"], np.float64, [len(index.offsets) - 1], _STALEST, 2)


def _index_in(learned: Learned) -> SessionIndex:
    return SessionIndex(*(learned[name] for name in SessionIndex._fields))


class _Weights(NamedTuple):
    history_decay: float
    distance_decay: float
    step: Array  # per indexed event
    freshness: Array  # per indexed session


@kernel
def _candidates(
    events: EventArrays,
    index: SessionIndex,
    weights: _Weights,
    buffers: PeerBuffers,
    per_item: int,
    most: int,
) -> tuple[Array, Array, Array]:
    """A matrix's arrays. Each row is a share of the nearest sessions' votes."""
    n_sessions, n_items = len(events.offsets) - 1, len(index.item_starts) - 1
    starts, neighbour = np.zeros(n_sessions + 1, np.int64), np.empty(n_sessions * most, np.int32)
    share, best = np.empty(n_sessions * most, np.float32), np.empty(most, np.int64)
    votes, keys = np.zeros(n_items), np.empty(n_items + 1, np.int64)
    by_distance = np.exp(-weights.distance_decay * np.arange(_RECENT_EVENTS))
    for session in range(n_sessions):
        own, own_weights = _history(events, session, weights.history_decay)
        count, total = 0, 0.0
        found = nearest_sessions(index, own, own_weights, per_item, weights.freshness, buffers)
        for key in buffers.best[:found]:
            peer = key_tie(key)
            anchor = buffers.anchor[peer]
            first = max(index.offsets[peer], anchor - _RECENT_EVENTS + 1)
            for at in range(first, min(index.offsets[peer + 1], anchor + _RECENT_EVENTS)):
                distance = min(abs(weights.step[at] - weights.step[anchor]), _RECENT_EVENTS - 1)
                vote, item = key_score(key) * by_distance[distance] + 1e-300, index.item[at]
                keys[count] = item
                count += not votes[item]
                votes[item] += vote
                total += vote
        for at in range(count):
            item = keys[at]
            keys[at], votes[item] = rank_key(votes[item] / total, item), 0
        starts[session + 1] = starts[session] + select_top(keys, count, best)
        for at in range(starts[session], starts[session + 1]):
            key = best[at - starts[session]]
            neighbour[at], share[at] = key_tie(key), key_score(key)
    return starts, neighbour[: starts[-1]], share[: starts[-1]]


@kernel
def _history(events: EventArrays, session: int, decay: float) -> tuple[Array, Array]:
    """A session's distinct recent items, newest first, and their weights."""
    offsets, item, time, _ = events
    end = offsets[session + 1]
    size = min(end - offsets[session], _RECENT_EVENTS)
    own, weights, count, step = np.empty(size, np.int32), np.empty(size), 0, 0
    for at in range(end - 1, end - 1 - size, -1):
        step += at + 1 < end and time[at] != time[at + 1]
        own[count], weights[count] = item[at], np.exp(-decay * step)
        count += item[at] not in own[:count]
    return own[:count], weights[:count]
