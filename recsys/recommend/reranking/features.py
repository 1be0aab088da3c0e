"""The features of a reranker."""

import numpy as np

from recsys.core.arrays import Flags, Floats, Ints, offsets_of
from recsys.core.threads import chunks_of
from recsys.data.log import EventArrays, EventLog, count_codes
from recsys.data.stats import recent_counts, stats_of
from recsys.data.ties import in_tie_order
from recsys.data.types import CART, ORDER
from recsys.recommend.reranking import feature_kernel as kernel
from recsys.recommend.reranking.embeddings import embed
from recsys.recommend.reranking.feature_kernel import FeatureIndex
from recsys.recommend.scorers.history_kernel import TopItems
from recsys.recommend.scorers.priors import popularity_half_life
from recsys.recommend.scorers.scorer import NOTHING_EXCLUDED, Scorer, new_top_items

_HALF_LIVES = {"very short": 1 / 16, "short": 1 / 4, "medium": 1, "long": 4}
_ITEM_FEATURES = (
    "item's sessions",
    "item's events per session",
    "entry rate",
    "cart rate",
    "order rate",
    *(f"popularity, {name} term" for name in _HALF_LIVES),
    "momentum",
    "item's mean age",
)
_PEER_EVENTS = 5_000_000
_SESSIONS_AT_ONCE = 100_000

MOST_DESCRIBED_AT_ONCE = 2000
"""Sessions. Their features take about 50 MB."""


def feature_names(scorer: Scorer) -> list[str]:
    matrices = [scorer.recipe.matrices[index].name for index in scorer.used]
    return [
        *kernel.CANDIDATE_FEATURES,
        *kernel.SESSION_FEATURES,
        *kernel.SEEN_FEATURES,
        *kernel.CATALOGUE_FEATURES,
        *kernel.VECTOR_FEATURES,
        *kernel.PEER_FEATURES,
        *(f"{matrix}: {name}" for matrix in matrices for name in kernel.MATRIX_FEATURES),
        *_ITEM_FEATURES,
    ]


def candidates_of(
    scorer: Scorer,
    context: FeatureIndex,
    events: EventArrays,
    target: int,
    n_items: int,
    excluded: Flags = NOTHING_EXCLUDED,
) -> tuple[TopItems, Floats]:
    """Each session's candidates, and their features as sessions × candidates × features."""
    found = new_top_items(len(events.offsets) - 1, scorer.recipe.reranking.candidates)
    memory = scorer.run(events, target, n_items, found, excluded), kernel.new_buffers(context)
    features = np.zeros((*found.item.shape, len(feature_names(scorer))), np.float32)
    rule = scorer.by_target[target]
    kernel.describe(events, scorer.matrices, scorer.used, rule, context, *memory, found, features)
    return found, features


def feature_index_of(log: EventLog) -> FeatureIndex:
    return log.memo.get("context", lambda: _context(log))


def _context(log: EventLog) -> FeatureIndex:
    stats = stats_of(log)
    half_life, newest = popularity_half_life(stats), log.time_range[1]
    recent = [recent_counts(log, half_life * scale, newest) for scale in _HALF_LIVES.values()]
    shares = [counts / counts.sum() for counts in recent]
    item_features = [
        stats.sessions / log.n_sessions,
        (stats.events + 1) / (stats.sessions + 1),
        (count_codes(_first_items(log), log.n_items) + 1) / (stats.events + 4),
        *(
            count_codes(log.item[log.type == kind], log.n_items) / (stats.events + 10)
            for kind in (CART, ORDER)
        ),
        *shares,
        (shares[1] * len(log) + 10) / (stats.events + 10),
        stats.age_sums[:, 0] / np.maximum(stats.events, 1),
    ]

    newest_first = np.argsort(-log.time[log.offsets[:-1]], kind="stable")
    lengths = log.lengths[newest_first]
    lengths = lengths[: 1 + np.searchsorted(np.cumsum(lengths), _PEER_EVENTS)]
    offsets, session = offsets_of(lengths), np.repeat(np.arange(len(lengths)), lengths)
    latest = newest_first[: len(lengths)]
    rows = np.arange(offsets[-1]) + (log.offsets[latest] - offsets[:-1])[session]
    events = log.item[rows], log.time[rows], log.type[rows]
    peers = EventLog(offsets, *events, log.session_ids.take(latest), log.item_ids)
    item = in_tie_order(peers).item.copy()  # Writable, as a loaded model's is.
    order = np.argsort(item, kind="stable")
    is_last = np.append((np.diff(item[order]) != 0) | (np.diff(session[order]) != 0), True)
    positions = order[is_last]
    vector_row, vectors = embed(offsets, item, log.n_items)
    return FeatureIndex(
        item_features=np.column_stack(item_features).astype(np.float32),
        id_rank=np.cumsum(stats.events > 0),
        vector_row=vector_row,
        vectors=vectors,
        offsets=offsets,
        item=item,
        item_starts=offsets_of(np.bincount(item[positions], minlength=log.n_items)),
        holders=session[positions].astype(np.int32),
        positions=positions.astype(np.int32),
    )


def _first_items(log: EventLog) -> Ints:
    chunks = chunks_of(log.n_sessions, _SESSIONS_AT_ONCE)
    parts = (in_tie_order(log.session_range(chunk.start, chunk.stop)) for chunk in chunks)
    return np.concatenate([part.item[part.offsets[:-1]] for part in parts])
