"""Describe each candidate of each session to a reranker."""

from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Array
from recsys.core.compiled import inline, lean_kernel
from recsys.core.ranking import key_score, key_tie
from recsys.core.vectors import LANES, prefetch
from recsys.data.log import EventArrays
from recsys.data.types import CART, MICROSECONDS, ORDER
from recsys.recommend.reranking import context_kernel as context
from recsys.recommend.reranking.embeddings import DEPTHS
from recsys.recommend.scorers.amounts_kernel import Summing
from recsys.recommend.scorers.history_kernel import (
    HISTORY,
    PER_QUERY,
    ListBuffers,
    Matrices,
    TopItems,
)
from recsys.recommend.scorers.sum_kernel import weigh_history
from recsys.sources.session_index import PeerBuffers, SessionIndex, nearest_sessions

CANDIDATE_FEATURES = ("blend rank", "blend score", "blend score over the best")
SESSION_FEATURES = ("session events", "session items", "last event type", "last item's sessions")
SEEN_FEATURES = (
    "times seen",
    "times carted",
    "times ordered",
    "events since seen",
    "seconds since seen",
    "say in the history",
)
CATALOGUE_FEATURES = (
    "id distance to the last item",
    "id distance to the history",
    "popularity over the last item's",
)
VECTOR_FEATURES = tuple(
    f"{depth} likeness to the {other}" for depth in DEPTHS for other in ("last item", "history")
)
PEER_FEATURES = ("similar sessions", "most similar sessions", "nearby in similar sessions")
MATRIX_FEATURES = ("from the last item", "from the history", "mean", "best", "sources")
CONTEXT_FEATURES = (*context.COURSE_FEATURES, *context.SEQUEL_FEATURES, *context.LIST_FEATURES)

_SESSION = len(CANDIDATE_FEATURES)
_SEEN = _SESSION + len(SESSION_FEATURES)
_CATALOGUE = _SEEN + len(SEEN_FEATURES)
_VECTOR = _CATALOGUE + len(CATALOGUE_FEATURES)
_PEER = _VECTOR + len(VECTOR_FEATURES)
FIRST_MATRIX = _PEER + len(PEER_FEATURES)
_PER_MATRIX = len(MATRIX_FEATURES)
_SEQUELS = len(context.COURSE_FEATURES)
_LIST = _SEQUELS + len(context.SEQUEL_FEATURES)
_FAR = 1e7
_SESSIONS_PER_ITEM = 300


class FeatureIndex(NamedTuple):
    """What the features know of each item."""

    item_features: Array  # items × features; the first is the item's sessions
    id_rank: Array  # per item: its place among the ids that have events
    vector_row: Array  # per item
    vectors: Array  # rows × depths × width


class FeatureBuffers(NamedTuple):
    """One thread's working memory."""

    lists: ListBuffers
    peers: PeerBuffers
    vector: Array
    own_vectors: Array  # HISTORY places
    listed_vectors: Array  # per candidate


@lean_kernel
def describe(
    events: EventArrays,
    matrices: Matrices,
    used: Array,
    summing: Summing,
    known: FeatureIndex,
    peers: SessionIndex,
    buffers: FeatureBuffers,
    candidates: TopItems,
    sessions: Array,
    features: Array,
) -> None:
    """Fill `features` (`sessions` × candidates × features, all zero) from the `used` matrices."""
    offsets, item, time, kind = events
    list_buffers, peer_buffers = buffers[:2]
    score, place, touched, _, _, history_weight, types = list_buffers[:7]
    n_items, first_item_feature = len(known.id_rank), FIRST_MATRIX + _PER_MATRIX * len(used)
    for number, session in enumerate(sessions):
        own, recent = weigh_history(events, session, summing, list_buffers)
        for at in range(own):
            score[touched[at]] = place[touched[at]] = 0
        rows, listed, end = features[number], candidates.item[session], offsets[session + 1]
        last = touched[0] if own else n_items
        for candidate in listed:
            for lane in range(0, known.item_features.shape[1] + LANES - 1, LANES):
                prefetch(known.item_features, candidate * known.item_features.shape[1] + lane)
            prefetch(known.id_rank, candidate)
            prefetch(known.vector_row, candidate)
        for slot, candidate in enumerate(listed):
            if candidate < 0:
                break
            place[candidate], row = slot + 1, rows[slot]
            row[0], row[1] = slot, candidates.score[session, slot]
            row[2] = row[1] / max(candidates.score[session, 0], 1e-30)
            row[_SESSION], row[_SESSION + 1] = end - offsets[session], own
            row[_SESSION + 2] = kind[end - 1] if own else -1
            row[_SESSION + 3] = known.item_features[last, 0] if last < n_items else 0
            row[_SEEN + 3] = row[_SEEN + 4] = row[_CATALOGUE] = row[_CATALOGUE + 1] = _FAR
            if candidate >= n_items:
                continue
            for feature in range(known.item_features.shape[1]):
                row[first_item_feature + feature] = known.item_features[candidate, feature]
            row[_CATALOGUE + 2] = row[first_item_feature] / max(row[_SESSION + 3], 1e-9)
            for at in range(recent):
                if touched[at] < n_items:
                    distance = abs(known.id_rank[candidate] - known.id_rank[touched[at]])
                    row[_CATALOGUE + 1] = min(row[_CATALOGUE + 1], distance)
                    if at == 0:
                        row[_CATALOGUE] = distance

        for at in range(max(offsets[session], end - HISTORY), end):
            if place[item[at]]:
                row = rows[place[item[at]] - 1]
                row[_SEEN] += 1
                row[_SEEN + 1] += kind[at] == CART
                row[_SEEN + 2] += kind[at] == ORDER
                row[_SEEN + 3] = end - 1 - at
                row[_SEEN + 4] = (time[end - 1] - time[at]) / MICROSECONDS

        for at in range(recent):
            source = touched[at]
            if place[source]:
                rows[place[source] - 1, _SEEN + 5] = history_weight[at]
            for index, matrix in enumerate(used):
                if source >= n_items or not types[at] & matrices.source_types[matrix]:
                    continue
                column, starts = FIRST_MATRIX + _PER_MATRIX * index, matrices.starts[matrix]
                neighbour, weights = matrices.neighbour[matrix], matrices.weight[matrix]
                for entry in range(starts[source], starts[source + 1]):
                    slot, weight = place[neighbour[entry]] - 1, weights[entry]
                    if slot >= 0:
                        rows[slot, column] += weight * (at == 0)
                        rows[slot, column + 1] += weight * history_weight[at]
                        rows[slot, column + 2] += weight / recent
                        rows[slot, column + 3] = max(rows[slot, column + 3], weight)
                        rows[slot, column + 4] += 1 / recent

        for index, matrix in enumerate(used):
            if matrices.source_types[matrix] == PER_QUERY:
                starts, from_history = (
                    matrices.starts[matrix],
                    FIRST_MATRIX + _PER_MATRIX * index + 1,
                )
                for entry in range(starts[session], starts[session + 1]):
                    slot = place[matrices.neighbour[matrix][entry]] - 1
                    if slot >= 0:
                        rows[slot, from_history] = matrices.weight[matrix][entry]

        _add_likeness(known, touched[:recent], history_weight, buffers.vector, listed, rows)
        _add_peers(peers, list_buffers, peer_buffers, recent, rows)
        scores = candidates.score[session]
        _add_context(
            events,
            matrices,
            used,
            known,
            peers,
            buffers,
            session,
            (own, recent),
            listed,
            scores,
            rows,
        )
        for candidate in listed:
            if candidate >= 0:
                place[candidate] = 0


@lean_kernel
def _add_context(
    events: EventArrays,
    matrices: Matrices,
    used: Array,
    known: FeatureIndex,
    peers: SessionIndex,
    buffers: FeatureBuffers,
    session: int,
    counts: tuple[int, int],
    listed: Array,
    scores: Array,
    rows: Array,
) -> None:
    """Fill the columns after the item's own."""
    own, recent = counts
    lists, vectors, centre = buffers.lists, known.vectors, buffers.vector
    popularity = FIRST_MATRIX + _PER_MATRIX * len(used)
    first = popularity + known.item_features.shape[1]
    history = _vector_starts(known, lists.touched[:recent], buffers.own_vectors)
    starts = _vector_starts(known, listed, buffers.listed_vectors)
    if own:
        context.add_course(events, session, own, lists, rows, first)
    if own and lists.touched[0] < len(known.id_rank):
        last, end = lists.touched[0], events.offsets[session + 1]
        before = events.item[end - 2] if end - events.offsets[session] > 1 else -1
        context.add_sequels(peers, last, before, lists.place, rows, first + _SEQUELS)
    context.add_list(vectors, history, starts, scores, popularity, centre, rows, first + _LIST)
    habits, first = matrices.habits, first + len(CONTEXT_FEATURES)
    is_known = len(habits.item) > 0 and habits.starts[session + 1] > habits.starts[session]
    if is_known and first < rows.shape[1]:
        place, by_item = lists.place, known.vector_row
        context.add_customer(habits, session, vectors, by_item, starts, centre, place, rows, first)
        first += len(context.CUSTOMER_FEATURES)
        context.add_customers_neighbours(matrices, used, session, place, rows, first)


@inline
def _vector_starts(known: FeatureIndex, items: Array, starts: Array) -> Array:
    """Where in the flat `vectors` each item's nearest one starts."""
    count = 0
    while count < len(items) and items[count] >= 0:
        row = known.vector_row[items[count]] if items[count] < len(known.vector_row) else 0
        starts[count], count = row * known.vectors[0].size, count + 1
    return starts[:count]


@lean_kernel
def _add_likeness(
    known: FeatureIndex,
    own: Array,
    history_weight: Array,
    history: Array,
    listed: Array,
    rows: Array,
) -> None:
    """The cosines between each candidate's vectors and those of the last item and the history."""
    vector_row, vectors = known.vector_row, known.vectors
    for item in listed:
        if 0 <= item < len(vector_row):
            for lane in range(0, vectors[0].size, LANES):
                prefetch(vectors, vector_row[item] * vectors[0].size + lane)
    last = vectors[vector_row[own[0]] if len(own) and own[0] < len(vector_row) else 0]
    for depth in range(vectors.shape[1]):
        history[:] = 0
        for at, item in enumerate(own):
            for lane in range(len(history) if item < len(vector_row) else 0):
                history[lane] += history_weight[at] * vectors[vector_row[item], depth, lane]
        square = np.float32(0)
        for value in history:
            square += value * value
        length = max(np.sqrt(square), 1e-20)
        for slot, item in enumerate(listed):
            to_last = to_history = np.float32(0)
            for lane in range(len(history) if 0 <= item < len(vector_row) else 0):
                to_last += vectors[vector_row[item], depth, lane] * last[depth, lane]
                to_history += vectors[vector_row[item], depth, lane] * history[lane]
            rows[slot, _VECTOR + 2 * depth] = to_last
            rows[slot, _VECTOR + 2 * depth + 1] = to_history / length


@lean_kernel
def _add_peers(
    index: SessionIndex, buffers: ListBuffers, peer_buffers: PeerBuffers, recent: int, rows: Array
) -> None:
    """Score candidates by the training sessions most like this one, as session-kNN does."""
    offsets, item, place, anchor = index.offsets, index.item, buffers.place, peer_buffers.anchor
    own, weights = buffers.touched[:recent], buffers.history_weight
    found = nearest_sessions(index, own, weights, _SESSIONS_PER_ITEM, weights[:0], peer_buffers)
    best = peer_buffers.best[:found]
    total = sharp_total = 1e-30
    for key in best:
        prefetch(item, offsets[key_tie(key)])
        total += key_score(key)
        sharp_total += key_score(key) ** 4
    for key in best:
        peer = np.uint32(key_tie(key))
        share, sharp_share = key_score(key) / total, key_score(key) ** 4 / sharp_total
        for at in range(max(offsets[peer], offsets[peer + 1] - HISTORY), offsets[peer + 1]):
            slot = place[np.uint32(item[np.uint64(at)])] - 1
            if slot >= 0:
                rows[slot, _PEER] += share
                rows[slot, _PEER + 1] += sharp_share
                rows[slot, _PEER + 2] += share / (1 + abs(at - anchor[peer]))
