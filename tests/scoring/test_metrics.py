from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import ndcg_score

from recsys import Goal, RecsysError, compare
from recsys.data.catalogue import Catalogue
from recsys.data.lists import Lists
from recsys.experiments.comparison import interval
from recsys.scoring.labels import Labels
from recsys.scoring.metrics import score

N_ITEMS = 400
ITEMS = pa.array([f"i{code}" for code in range(N_ITEMS)])
METRICS = ("recall", "mrr", "ndcg")


def lists_of(item, query="session"):
    ids = pa.array([f"q{code}" for code in range(item.shape[1])])
    return Lists(query, ids, Catalogue(ITEMS), item, np.zeros(item.shape))


def case(query="session", n_queries=40, shares=(0, 0.004, 0.02, 0.7), seed=0):
    """Lists of every item, and which are wanted: for some lists none, and for some hundreds."""
    random, n_lists = np.random.default_rng(seed), 1 if query == "item" else 3
    item = random.random((n_lists, n_queries, N_ITEMS)).argsort()
    is_wanted = random.random(item.shape) < random.choice(shares, (n_lists, n_queries, 1))
    lists, (target, at, code) = lists_of(item, query), np.nonzero(is_wanted)
    return lists, is_wanted, Labels.distinct(lists.query_ids, ITEMS, at, target, code)


def slowly(listed, is_wanted, k):
    """Per metric, what one list earns and could earn."""
    if not is_wanted.any():
        return dict.fromkeys(METRICS, (0, 0))
    ranks = [rank for rank, item in enumerate(listed[:k], 1) if is_wanted[item]]
    return {
        "recall": (len(ranks), min(k, is_wanted.sum())),
        "mrr": (1 / ranks[0] if ranks else 0, 1),
        "ndcg": (ndcg_score([is_wanted], [-listed.argsort()], k=k), 1),
    }


@pytest.mark.parametrize("k", [1, 5, 20, 128, 300, 1000])
@pytest.mark.parametrize("query", ["session", "user", "item"])
def test_each_querys_values_match_a_slow_reference(query, k):
    lists, is_wanted, truth = case(query)
    slow = [
        [slowly(listed, wanted, k) for listed, wanted in zip(*pair, strict=True)]
        for pair in zip(lists.item, is_wanted, strict=True)
    ]
    for metric in METRICS:
        found, possible = np.array([[each[metric] for each in row] for row in slow]).T
        hits = score(lists, truth, Goal(metric=metric, k=k)).hits
        np.testing.assert_allclose(hits.found, found)
        np.testing.assert_array_equal(hits.possible, possible)
        weights = [1] if query == "item" else [0.1, 0.3, 0.6]
        assert hits.score == pytest.approx(found.sum(0) / possible.sum(0) @ weights)


def test_lists_meet_labels_by_their_ids():
    truth = Labels.distinct(
        pa.array(["absent", "q1", "q0"]),
        pa.array(["unlisted", "i7", "i2"]),
        *np.array([[0, 1, 1, 2], [0, 0, 0, 0], [1, 0, 1, 2]]),
    )
    scores = score(lists_of(np.array([[[2, 7, -1], [5, 7, -1]]]), "item"), truth)
    assert scores.hits.found.tolist() == [[0], [1], [1]]
    assert scores.by_metric["mrr"].found.tolist() == [[0], [0.5], [1]]
    assert list(scores.summary()) == ["score", "recall", "hit_rate", "mrr", "ndcg"]


def test_labels_for_other_queries_or_targets_are_refused():
    lists, _, truth = case()
    for other in (replace(lists, query_ids=ITEMS[:40]), case("item")[0]):
        with pytest.raises(RecsysError, match="labels are not for these"):
            score(other, truth)


@pytest.mark.parametrize("k", [5, 200])
@pytest.mark.parametrize("metric", METRICS)
def test_intervals_match_a_plain_bootstrap(metric, k):
    lists, _, truth = case(n_queries=1500, shares=(0, 0.01, 0.1, 0.4))
    goal, turned = Goal(metric=metric, k=k), replace(lists, item=np.roll(lists.item, k // 2, 2))
    first, second = (score(each, truth, goal).hits for each in (lists, turned))
    # The two added queries: the first run wins one, and loses the other.
    typical = np.ceil([column[column > 0].mean() for column in first.possible.T])
    possible = np.vstack([first.possible, typical, typical])
    found = (
        np.vstack([first.found, typical, 0 * typical]),
        np.vstack([second.found, 0 * typical, typical]),
    )
    draws = np.random.default_rng(1).integers(1502, size=(1000, 1502))
    a, b = (each[draws].sum(1) / possible[draws].sum(1) @ [0.1, 0.3, 0.6] for each in found)
    for ours, plain in ((interval(first), a), (compare(first, second), a - b)):
        low, high = np.quantile(plain, [0.025, 0.975])
        assert (ours.low, ours.high) == pytest.approx((low, high), abs=0.1 * (high - low))


def test_only_equal_goals_and_labels_compare():
    lists = lists_of(np.zeros((1, 30, 1), int), "item")
    queries, zeros = np.arange(30), np.zeros(30, int)
    truth = Labels.distinct(lists.query_ids, ITEMS, queries, zeros, zeros)
    ours = score(lists, truth)
    assert compare(ours, score(lists, replace(truth))).value == 0
    with pytest.raises(RecsysError, match="different goals, Recall@20 and Recall@5"):
        compare(ours, score(lists, truth, Goal(k=5)))
    # With one label each, only the ids tell these apart.
    for changes in ({"query_ids": lists.query_ids[::-1]}, {"item": zeros + 1}):
        with pytest.raises(RecsysError, match="different sessions"):
            compare(ours, score(lists, replace(truth, **changes)))
