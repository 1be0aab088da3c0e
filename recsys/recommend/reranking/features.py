"""The features of a reranker."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from recsys.core.arrays import Flags, Floats, Ints
from recsys.core.files import expect, expect_array
from recsys.core.progress import Progress
from recsys.core.threads import chunks_of
from recsys.core.vectors import LANES
from recsys.data.log import EventLog, count_codes
from recsys.data.stats import recent_counts, stats_of
from recsys.data.ties import in_tie_order
from recsys.data.types import CART, ORDER
from recsys.recommend.reranking import feature_kernel as kernel
from recsys.recommend.reranking.context_kernel import CUSTOMER_FEATURES
from recsys.recommend.reranking.embeddings import DEPTHS, embed
from recsys.recommend.reranking.feature_kernel import FeatureBuffers, FeatureIndex
from recsys.recommend.scorers.history_kernel import HISTORY, TopItems
from recsys.recommend.scorers.scorer import Batch, Scorer, new_top_items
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
    "popularity, latest",
    "time since its last session",
    "time since its first session",
    "rate of repeats in a row",
    "exit rate",
    "its sessions' length",
)
_PEERS = 100
_ROWS_AT_ONCE = 4000  # Their features stay in the processor's cache.
_SESSIONS_AT_ONCE = 100_000

MOST_DESCRIBED_AT_ONCE = 500
"""Sessions between two steps of progress."""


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
        expect(vectors.shape[2] % LANES == 0)
        expect_array(vector_row, np.int32, [n_items], 0, len(vectors) if vectors.size else 0)
        check_index(self.peers, n_items)
        return self


def feature_names(scorer: Scorer) -> list[str]:
    matrices = [scorer.recipe.all_sources[at].name for at in sorted(scorer.learned)]
    customers = *CUSTOMER_FEATURES, *(f"{matrix}: from the customer's items" for matrix in matrices)
    return [
        *kernel.CANDIDATE_FEATURES,
        *kernel.SESSION_FEATURES,
        *kernel.SEEN_FEATURES,
        *kernel.CATALOGUE_FEATURES,
        *kernel.VECTOR_FEATURES,
        *kernel.PEER_FEATURES,
        *(f"{matrix}: {name}" for matrix in matrices for name in kernel.MATRIX_FEATURES),
        *_ITEM_FEATURES,
        *kernel.CONTEXT_FEATURES,
        *(customers if scorer.knows_customers else ()),
    ]


def columns_of(scorer: Scorer, source: int) -> Ints:
    """The positions of the features that a source gives."""
    size, used = len(kernel.MATRIX_FEATURES), sorted(scorer.learned)
    columns = kernel.FIRST_MATRIX + size * used.index(source) + np.arange(size)
    last = len(feature_names(scorer)) - len(used) + used.index(source)
    return np.append(columns, last) if scorer.knows_customers else columns


def candidates_for(scorer: Scorer, batch: Batch, target: int, least: int = 0) -> TopItems:
    size = max(least, scorer.recipe.reranking.candidates)
    found = new_top_items(len(batch.events.offsets) - 1, size)
    scorer.run(batch, target, found)
    return found


def described(
    scorer: Scorer,
    index: Indexes,
    batch: Batch,
    target: int,
    found: TopItems,
    wanted: Flags | None = None,
) -> Iterator[tuple[Ints, Floats]]:
    """A few of the wanted sessions at a time, with sessions × candidates × features.

    The next block overwrites those features. There is at least one block.
    """
    (count, size), used = found.item.shape, np.array(sorted(scorer.learned), np.int64)
    sessions = np.arange(count) if wanted is None else np.flatnonzero(wanted)
    buffers = FeatureBuffers(
        scorer.buffers(),
        new_peer_buffers(index.peers, _PEERS),
        np.empty(index.features.vectors.shape[2], np.float32),
        *(np.empty(places, np.int64) for places in (HISTORY, size)),
    )
    blocks = np.array_split(sessions, 1 + len(sessions) * min(size, _ROWS_AT_ONCE) // _ROWS_AT_ONCE)
    room = np.empty((len(blocks[0]), size, len(feature_names(scorer))), np.float32)
    for block in blocks:
        features = room[: len(block)]
        features.fill(0)
        kernel.describe(
            *batch, used, scorer.scoring(target), *index, buffers, found, block, features
        )
        yield block, features


def indexes_of(log: EventLog, progress: Progress) -> Indexes:
    return log.memo.get("feature indexes", lambda: _indexes(log, progress))


def _indexes(log: EventLog, progress: Progress) -> Indexes:
    stats = stats_of(log)
    half_life, newest = stats.popularity_half_life, log.time_range[1]
    recent = [recent_counts(log, half_life * scale, newest) for scale in _HALF_LIVES.values()]
    shares = [counts / counts.sum() for counts in recent]
    latest = recent_counts(log, half_life / 64, newest)
    item_features: list[Floats] = [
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
        latest / latest.sum(),
    ]

    peers = index_sessions(log)
    item_features += _in_latest_sessions(peers, log.n_items)
    by_item = np.column_stack(item_features).astype(np.float32), np.cumsum(stats.events > 0)
    return Indexes(FeatureIndex(*by_item, *embed(peers, progress)), peers)


def _in_latest_sessions(peers: SessionIndex, n_items: int) -> list[Floats]:
    """The last five of the _ITEM_FEATURES. Time is a share of those sessions."""
    offsets, item, starts, holders, _ = peers
    sessions, lengths = np.diff(starts), np.diff(offsets)
    ends = (np.clip(at, 0, len(holders) - 1) for at in (starts[:-1], starts[1:] - 1))
    is_repeat = item[1:] == item[:-1]
    is_repeat[offsets[1:-1] - 1] = False
    events, sizes = count_codes(item, n_items), np.repeat(np.log(lengths), lengths)
    return [
        *(np.where(sessions, holders[at] / len(lengths), 1) for at in ends),
        (count_codes(item[1:][is_repeat], n_items) + 10 * is_repeat.sum() / len(item))
        / (events + 10),
        (count_codes(item[offsets[1:] - 1], n_items) + 1) / (events + 4),
        (np.bincount(item, sizes, n_items) + sizes.mean()) / (events + 1),
    ]


def _first_items(log: EventLog) -> Ints:
    chunks = chunks_of(log.n_sessions, _SESSIONS_AT_ONCE)
    parts = (in_tie_order(log.session_range(chunk.start, chunk.stop)) for chunk in chunks)
    return np.concatenate([part.item[part.offsets[:-1]] for part in parts])
