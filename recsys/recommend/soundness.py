"""The kernels check no bounds, so all that they rely on in a loaded model is checked here."""

import numpy as np

from recsys.core.arrays import Array
from recsys.core.files import expect, is_within
from recsys.data.types import TARGETS
from recsys.recommend.model import Model
from recsys.recommend.reranking.embeddings import DEPTHS
from recsys.recommend.reranking.feature_kernel import FeatureIndex
from recsys.recommend.reranking.features import _ITEM_FEATURES, feature_names
from recsys.recommend.scorers.priors import ItemPriors
from recsys.recommend.scorers.sum_kernel import RANK

_LARGEST = 1e30


def check_model(model: Model) -> None:
    """Call it inside `damage_as`."""
    catalogue, scorer, n_items = model.catalogue, model.scorer, len(model.catalogue)
    expect(not catalogue.ids.null_count, len(catalogue.ids.unique()) == n_items)
    expect(catalogue.names is None or len(catalogue.names) == n_items)
    _check_profile(scorer.profile, n_items, has_priors=model.recipe.rule != "votes")
    expect(is_within(scorer.used, 0, len(model.recipe.matrices)))
    for matrix in scorer.by_position.values():
        _check(matrix.neighbour, np.int32, [None], 0, n_items)
        _check(matrix.weight, np.float32, [len(matrix.neighbour)], 0, _LARGEST)
        _check_starts(matrix.starts, n_items, len(matrix.neighbour))
    if reranker := model.reranker:
        _check_context(reranker.context, n_items)
        for target, ranker in reranker.rankers.items():
            expect(target in range(len(TARGETS)), ranker.n_features == len(feature_names(scorer)))


def _check_profile(profile: ItemPriors, n_items: int, has_priors: bool) -> None:
    _check(profile.priors, np.float64, [n_items * has_priors, RANK + 1], 0, _LARGEST)
    _check(profile.by_popularity, np.int32, [n_items], 0, n_items)
    _check(profile.popular, np.int32, [None], 0, n_items)
    expect(is_within(profile.priors[:, RANK], 0, n_items))
    expect(
        *(len(np.unique(each)) == len(each) for each in (profile.by_popularity, profile.popular))
    )
    _check(profile.return_rates, np.float64, [len(TARGETS)], 0, _LARGEST)
    _check(profile.stand_ins, np.int64, [len(TARGETS)], 0, len(TARGETS))
    _check(profile.simultaneous_share, np.float64, [], 0, _LARGEST)


def _check_context(context: FeatureIndex, n_items: int) -> None:
    n_sessions, n_events = len(context.offsets) - 1, len(context.item)
    _check(context.item_features, np.float32, [n_items, len(_ITEM_FEATURES)], -_LARGEST, _LARGEST)
    _check(context.id_rank, np.int64, [n_items], 0, n_items + 1)
    _check(context.vectors, np.float32, [None, len(DEPTHS), None], -2, 2)
    expect(context.vectors.size)
    _check(context.vector_row, np.int32, [n_items], 0, len(context.vectors))
    _check(context.item, np.int32, [None], 0, n_items)
    _check_starts(context.offsets, n_sessions, n_events)
    _check(context.holders, np.int32, [None], 0, n_sessions)
    _check(context.positions, np.int32, [len(context.holders)], 0, n_events)
    _check_starts(context.item_starts, n_items, len(context.holders))
    expect(
        (np.diff(context.offsets) > 0).all(),
        is_within(np.diff(context.item_starts), 0, n_sessions + 1),
    )


def _check_starts(starts: Array, n_runs: int, total: int) -> None:
    _check(starts, np.int64, [n_runs + 1], 0, total + 1)
    expect(starts[0] == 0, starts[-1] == total, (np.diff(starts) >= 0).all())


def _check(array: Array, kind: type, shape: list[int | None], low: float, high: float) -> None:
    """A length of None may be any."""
    expect(array.dtype == kind, array.flags.c_contiguous, is_within(array, low, high))
    expect(*(wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)))
