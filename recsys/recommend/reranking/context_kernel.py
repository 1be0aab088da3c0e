"""The features that set a candidate in its context: the session's course, its list, the user."""

import numpy as np

from recsys.core.arrays import Array
from recsys.core.compiled import lean_kernel
from recsys.core.vectors import prefetch
from recsys.data.log import EventArrays
from recsys.data.types import MICROSECONDS
from recsys.recommend.reranking.embeddings import add_vector, dot
from recsys.recommend.scorers.history_kernel import HISTORY, PER_QUERY, ListBuffers, Matrices
from recsys.recommend.scorers.sum_kernel import HOP_WIDTH
from recsys.sources.customers.habits import HABIT_TERMS, USER_TERMS, Habits
from recsys.sources.session_index import SessionIndex

COURSE_FEATURES = (
    "session's share of repeats",
    "session's seconds",
    "seconds before the last event",
    "times the last item was seen",
    "is seen",
    "nearness to the session's end",
    "is the session's first item",
    "seconds spent on it",
    "came after the last item before",
    "came before the last item",
)
SEQUEL_FEATURES = (
    "sessions with the last two items in a row",
    "times after the last two items",
    "times right after the last item",
    "times right before the last item",
    "times soon after the last item",
    "times soon before the last item",
    "times lately near the last item",
)
LIST_FEATURES = (
    "share of the list's score",
    "best share of the list's score",
    "popularity over the list's",
    "likeness to the list",
    "best likeness to the history",
    "mean likeness to the history",
    "last item's likeness to the history",
)
CUSTOMER_FEATURES = (
    *HABIT_TERMS,
    "is the customer's",
    "place among the customer's items",
    "customer's purchases per item",
    "customer's items per order",
    "likeness to the customer's items",
)

_SESSIONS_FOR_SEQUELS = 200
_SOON = 4
_LIKENED = 8  # of the session's latest items
_N_TERMS = len(HABIT_TERMS)
_TIMES, _ORDERS = map(HABIT_TERMS.index, ("times bought", "customer's orders"))


@lean_kernel
def add_course(
    events: EventArrays, session: int, own: int, buffers: ListBuffers, rows: Array, first: int
) -> None:
    """COURSE_FEATURES, for a session with `own` items."""
    offsets, item, time, _ = events
    start, last, place = offsets[session], offsets[session + 1] - 1, buffers.place
    repeats, seconds = 1 - own / (last + 1 - start), (time[last] - time[start]) / MICROSECONDS
    pause = (time[last] - time[max(start, last - 1)]) / MICROSECONDS
    for slot in range(len(rows)):
        rows[slot, first], rows[slot, first + 1], rows[slot, first + 2] = repeats, seconds, pause
        rows[slot, first + 3] = buffers.times[0]
    for at in range(min(own, HISTORY)):
        slot = place[buffers.touched[at]] - 1
        if slot >= 0:
            rows[slot, first + 4], rows[slot, first + 5] = 1, 1 / (1 + at)
    for at in range(max(start, last + 1 - HISTORY), last + 1):
        slot = place[item[at]] - 1
        if slot >= 0:
            rows[slot, first + 6] += at == start
            rows[slot, first + 7] += (time[min(last, at + 1)] - time[at]) / MICROSECONDS
            rows[slot, first + 8] += (at > start) & (item[max(start, at - 1)] == item[last])
            rows[slot, first + 9] += (at < last) & (item[min(last, at + 1)] == item[last])


@lean_kernel
def add_sequels(
    index: SessionIndex, last: int, before: int, place: Array, rows: Array, first: int
) -> None:
    """SEQUEL_FEATURES: plain counts of what stood around the `last` item in its latest sessions."""
    offsets, item, starts, holders, positions = index
    entries = range(starts[last], min(starts[last + 1], starts[last] + _SESSIONS_FOR_SEQUELS))
    for entry in entries:
        prefetch(item, positions[entry])
    pairs = 0
    for entry in entries:
        anchor, start, stop = positions[entry], offsets[holders[entry]], offsets[holders[entry] + 1]
        is_pair = anchor > start and item[anchor - 1] == before
        pairs, freshness = pairs + is_pair, 1 / (1 + 50 * holders[entry] / len(offsets))
        for at in range(max(start, anchor - _SOON), min(stop, anchor + _SOON + 1)):
            slot = place[np.uint32(item[np.uint64(at)])] - 1
            if slot >= 0 and at != anchor:
                rows[slot, first + 1] += is_pair & (at == anchor + 1)
                rows[slot, first + 2 + (at < anchor) + 2 * (abs(at - anchor) > 1)] += 1
                rows[slot, first + 6] += freshness / abs(at - anchor)
    for slot in range(len(rows)):
        rows[slot, first] = pairs


@lean_kernel
def add_list(
    vectors: Array,
    own: Array,
    listed: Array,
    scores: Array,
    popularity: int,
    centre: Array,
    rows: Array,
    first: int,
) -> None:
    """LIST_FEATURES. `own` and `listed` hold vectors' starts; `popularity` is a column."""
    width, whole, typical = len(centre), 1e-30, 1e-30
    centre[:] = 0
    for slot, start in enumerate(listed):
        weight = max(scores[slot], 0.0)
        whole, typical = whole + weight, typical + weight * rows[slot, popularity]
        add_vector(centre, vectors, start, weight)
    likened, coherence = min(len(own), _LIKENED), 0.0
    for at in range(1, likened):
        coherence += float(dot(vectors, own[0], vectors, own[at], width)) / (likened - 1)
    for slot, start in enumerate(listed):
        rows[slot, first], rows[slot, first + 1] = scores[slot] / whole, scores[0] / whole
        rows[slot, first + 2] = rows[slot, popularity] * whole / typical
        rows[slot, first + 3] = dot(vectors, start, centre, 0, width) / whole
        best = summed = np.float32(0)
        for at in range(likened):
            likeness = dot(vectors, start, vectors, own[at], width) * (own[at] != start)
            best, summed = max(best, likeness), summed + likeness
        rows[slot, first + 4], rows[slot, first + 5] = best, summed / max(1, likened)
        rows[slot, first + 6] = coherence


@lean_kernel
def add_customer(
    habits: Habits,
    session: int,
    vectors: Array,
    vector_row: Array,
    listed: Array,
    centre: Array,
    place: Array,
    rows: Array,
    first: int,
) -> None:
    """CUSTOMER_FEATURES, for a user with habits. `listed` holds where the items' vectors start."""
    start, stop, more = habits.starts[session], habits.starts[session + 1], first + _N_TERMS
    purchases = whole = 0.0
    centre[:] = 0
    for entry in range(start, stop):
        item, weight = habits.item[entry], habits.weight[entry]
        purchases, whole = purchases + np.exp(habits.terms[entry, _TIMES]), whole + weight
        add_vector(centre, vectors, vector_row[item] * vectors[0].size, weight)
        slot = place[item] - 1
        if slot >= 0:
            for term in range(_N_TERMS - USER_TERMS):
                rows[slot, first + term] = habits.terms[entry, term]
            rows[slot, more], rows[slot, more + 1] = 1, 1 / (1 + entry - start)
    per_order = purchases / np.exp(habits.terms[start, _ORDERS] + 1)
    for slot in range(len(listed)):
        for term in range(_N_TERMS - USER_TERMS, _N_TERMS):
            rows[slot, first + term] = habits.terms[start, term]
        rows[slot, more + 2], rows[slot, more + 3] = purchases / (stop - start), per_order
        rows[slot, more + 4] = dot(vectors, listed[slot], centre, 0, len(centre)) / whole


@lean_kernel
def add_customers_neighbours(
    matrices: Matrices, used: Array, session: int, place: Array, rows: Array, first: int
) -> None:
    """For each `used` matrix, what the rows of the user's weightiest items hold."""
    habits = matrices.habits
    start = habits.starts[session]
    for index, matrix in enumerate(used):
        if matrices.source_types[matrix] == PER_QUERY:
            continue
        starts, neighbour = matrices.starts[matrix], matrices.neighbour[matrix]
        weights = matrices.weight[matrix]
        for habit in range(start, min(habits.starts[session + 1], start + HOP_WIDTH)):
            source, say = habits.item[habit], habits.weight[habit]
            for entry in range(starts[source], starts[source + 1]):
                slot = place[np.uint32(neighbour[np.uint64(entry)])] - 1
                if slot >= 0:
                    rows[slot, first + index] += say * weights[np.uint64(entry)]
