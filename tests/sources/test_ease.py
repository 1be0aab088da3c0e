"""EASE against the closed form, written out with a dense inverse."""

import numpy as np
import pytest
from hypothesis import given, settings

import recsys
from recsys.core.progress import silent
from recsys.sources.ease import Ease
from tests.logs import log_of, random_rows


def closed_form(log, regularisation, items):
    holds = np.zeros((log.n_sessions, log.n_items))
    holds[np.repeat(np.arange(log.n_sessions), log.lengths), log.item] = 1
    inverse = np.linalg.inv(
        holds[:, items].T @ holds[:, items] + regularisation * np.eye(len(items))
    )
    weights = np.zeros((log.n_items, log.n_items))
    weights[np.ix_(items, items)] = np.eye(len(items)) - inverse / inverse.diagonal()
    return weights


def dense(matrix):
    size = len(matrix.starts) - 1
    weights = np.zeros((size, size))
    weights[np.repeat(np.arange(size), np.diff(matrix.starts)), matrix.neighbour] = matrix.weight
    return weights


@settings(max_examples=30)
@given(random_rows)
def test_the_weights_are_the_closed_forms(rows):
    log = log_of(rows)
    matrix = Ease(kind="ease", regularisation=2).learn(log, silent)
    assert dense(matrix) == pytest.approx(closed_form(log, 2, range(log.n_items)), abs=1e-5)


def test_the_memory_holds_the_most_frequent_items_and_each_keeps_its_largest_weights():
    log = recsys.demo_shop(3000)
    frequent = np.argsort(-log.item_counts, stable=True)[:500]  # 500² × 4 bytes are 1 MB.
    expected = closed_form(log, 100, frequent)
    found = dense(Ease(kind="ease", memory=1, most_weights=60).learn(log, silent))
    assert log.n_items > 500
    assert (found < 0).any()
    assert found == pytest.approx(expected * (found != 0), abs=1e-5)
    assert np.sort(abs(found))[:, -60:] == pytest.approx(np.sort(abs(expected))[:, -60:], abs=1e-5)


def test_a_baskets_list_is_ranked_by_the_sum_of_its_rows_also_below_zero():
    random = np.random.default_rng(0)
    log = log_of([(s, i, s, 2) for s in range(80) for i in random.choice(25, 12, replace=False)])
    sources = [{"kind": "ease", "regularisation": 1}]
    model = recsys.fit(log, "ease", sources=sources, fill=False, hide_seen=True)
    ids, scores = zip(*model.recommend_one([3, 7], k=25, scores=True), strict=True)
    sums = closed_form(log, 1, range(25))[[3, 7]].mean(axis=0)
    assert list(map(int, ids)) == [i for i in np.argsort(-sums) if i not in (3, 7)]
    assert scores == pytest.approx(sums[list(map(int, ids))], abs=1e-5)
    assert min(scores) < 0
