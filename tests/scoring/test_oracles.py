"""Each metric equals an independent library's.

Our recall is OTTO's: hits summed over the lists, over labels summed, at most k a list. ranx takes
the mean of each list's hits over all its labels. Both follow from the hits per list, compared here.
"""

import json

import numpy as np
import pytest
from sklearn import metrics

import recsys
from recsys import Goal
from recsys.scoring.label_files import read_labels

PLACES = (1, 5, 20, 50)


@pytest.mark.parametrize("k", PLACES)
def test_synthetic_lists_score_as_in_ranx(golden, k):
    files = golden / "ranx" / "lists.json", golden / "ranx" / "labels.jsonl"
    theirs = json.loads((golden / "ranx" / "figures.json").read_text())
    ours = recsys.score_submission(*files, Goal(k=k))
    for name in ("hit_rate", "ndcg", "mrr"):
        assert ours.summary[name] == pytest.approx(theirs[f"{name}@{k}"])
    hits, labels = ours.hits.found[:, 0], np.bincount(read_labels(files[1])[0].query)
    assert (hits / labels).mean() == pytest.approx(theirs[f"recall@{k}"])
    assert ours.summary["recall"] == pytest.approx(
        theirs[f"hits@{k}"] / np.minimum(labels, k).mean()
    )


@pytest.fixture(scope="module", params=[("rsc15", "clicks"), ("shop", "orders")], ids=str)
def case(request, shared):
    """A real log's hold-out, and as sessions × items: each item's rank, and which are wanted."""
    name, target = request.param
    products = shared / "cases" / name / "products.csv.gz"
    log = recsys.read_log(
        shared / "cases" / name / "train.csv.gz", products=products if products.exists() else None
    )
    holdout = recsys.Holdout(most_sessions=100)
    split = recsys.hold_out(log, holdout)
    lists = recsys.fit(split.train, "session-knn").recommend(split.visible, max(PLACES))
    rank = np.full((len(lists), log.n_items), log.n_items)
    listed = lists.item[("clicks", "carts", "orders").index(target)]
    np.put_along_axis(rank, listed, 1 + np.arange(max(PLACES)), axis=1)
    is_wanted = np.zeros(rank.shape, bool)
    is_wanted[split.labels.query, split.labels.item] = True
    return log, holdout, lists, rank, is_wanted


@pytest.mark.parametrize("k", PLACES)
def test_a_real_log_scores_as_in_scikit_learn(case, k):
    log, holdout, lists, rank, is_wanted = case
    ours = recsys.evaluate_lists(log, lists, holdout=holdout, goal=Goal(k=k)).metrics
    counts = metrics.multilabel_confusion_matrix(is_wanted, rank <= k, samplewise=True)
    hits, labels = counts[:, 1, 1], counts[:, 1].sum(axis=1)
    assert ours["recall"] == pytest.approx(hits.sum() / np.minimum(labels, k).sum())
    assert ours["ndcg"] == pytest.approx(metrics.ndcg_score(is_wanted, -rank, k=k))

    # Hit rate and MRR look at a list's best-placed label alone.
    best, items = np.where(is_wanted, rank, rank.max() + 1).argmin(axis=1), range(log.n_items)
    assert ours["hit_rate"] == pytest.approx(
        metrics.top_k_accuracy_score(best, -rank, k=k, labels=items)
    )
    is_best = np.array(items) == best[:, None]
    mrr = metrics.label_ranking_average_precision_score(is_best, -rank, sample_weight=hits > 0)
    assert ours["mrr"] == pytest.approx(mrr * (hits > 0).mean())

    if log.item_prices is not None:
        prices = np.broadcast_to(np.nan_to_num(log.item_prices), rank.shape)
        wanted = prices[is_wanted]
        share = metrics.recall_score(wanted >= 0, rank[is_wanted] <= k, sample_weight=wanted)
        assert ours["hit_value"] == pytest.approx(share * wanted.sum())
        dearest = np.sort(prices * is_wanted)[:, -k:].sum()
        assert ours["value"] == pytest.approx(ours["hit_value"] / dearest)
