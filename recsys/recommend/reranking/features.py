"""The features of a reranker."""

from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Floats, Ints
from recsys.core.files import expect_array
from recsys.core.threads import chunks_of
from recsys.data.log import EventLog, count_codes
from recsys.data.stats import recent_counts, stats_of
from recsys.data.ties import in_tie_order
from recsys.data.types import CART, ORDER
from recsys.recommend.reranking import feature_kernel as kernel
from recsys.recommend.reranking.embeddings import DEPTHS, embed
from recsys.recommend.reranking.feature_kernel import FeatureIndex
from recsys.recommend.scorers.history_kernel import TopItems
from recsys.recommend.scorers.scorer import Batch, Scorer, new_top_items
from recsys.sources.customers.habits import HABIT_TERMS
from recsys.sources.session_index import SessionIndex, check_index, index_sessions, new_peer_buffers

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
_PEERS = 100
_SESSIONS_AT_ONCE = 100_000

MOST_DESCRIBED_AT_ONCE = 2000
"""Sessions. Their features take about 50 MB."""


class Indexes(NamedTuple):
    """What the features need from the training log."""

    features: FeatureIndex
    peers: SessionIndex

    def checked(self, n_items: int) -> Indexes:
        """Itself, if it is safe for the kernels."""
        by_item, id_rank, vector_row, vectors = self.features
        expect_array(by_item, np.float32, [n_items, len(_ITEM_FEATURES)])
        expect_array(id_rank, np.int64, [n_items], 0, n_items + 1)
        expect_array(vectors, np.float32, [None, len(DEPTHS), None], -2, 2)
        expect_array(vector_row, np.int32, [n_items], 0, len(vectors) if vectors.size else 0)
        check_index(self.peers, n_items)
        return self


def feature_names(scorer: Scorer) -> list[str]:
    matrices = [scorer.recipe.all_sources[at].name for at in sorted(scorer.learned)]
    return [
        *kernel.CANDIDATE_FEATURES,
        *kernel.SESSION_FEATURES,
        *kernel.SEEN_FEATURES,
        *kernel.CATALOGUE_FEATURES,
        *kernel.VECTOR_FEATURES,
        *kernel.PEER_FEATURES,
        *(f"{matrix}: {name}" for matrix in matrices for name in kernel.MATRIX_FEATURES),
        *_ITEM_FEATURES,
        *(HABIT_TERMS if scorer.knows_customers else ()),
    ]


def columns_of(scorer: Scorer, source: int) -> Ints:
    """The positions of the features that a source gives."""
    size = len(kernel.MATRIX_FEATURES)
    return kernel.FIRST_MATRIX + size * sorted(scorer.learned).index(source) + np.arange(size)


def candidates_of(
    scorer: Scorer, index: Indexes, batch: Batch, target: int, least: int = 0
) -> tuple[TopItems, Floats]:
    """Each session's candidates, and their features as sessions × candidates × features."""
    size = max(least, scorer.recipe.reranking.candidates)
    found = new_top_items(len(batch.events.offsets) - 1, size)
    used = np.array(sorted(scorer.learned), np.int64)
    vector = np.empty(index.features.vectors.shape[2], np.float32)
    buffers = scorer.run(batch, target, found), new_peer_buffers(index.peers, _PEERS), vector
    features = np.zeros((*found.item.shape, len(feature_names(scorer))), np.float32)
    kernel.describe(*batch, used, scorer.scoring(target), *index, buffers, found, features)
    return found, features


def indexes_of(log: EventLog) -> Indexes:
    return log.memo.get("feature indexes", lambda: _indexes(log))


def _indexes(log: EventLog) -> Indexes:
    stats = stats_of(log)
    half_life, newest = stats.popularity_half_life, log.time_range[1]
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

    peers = index_sessions(log)
    by_item = np.column_stack(item_features).astype(np.float32), np.cumsum(stats.events > 0)
    return Indexes(FeatureIndex(*by_item, *embed(peers.offsets, peers.item, log.n_items)), peers)


def _first_items(log: EventLog) -> Ints:
    chunks = chunks_of(log.n_sessions, _SESSIONS_AT_ONCE)
    parts = (in_tie_order(log.session_range(chunk.start, chunk.stop)) for chunk in chunks)
    return np.concatenate([part.item[part.offsets[:-1]] for part in parts])
