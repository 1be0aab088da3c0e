"""Recipes at the edges: idle sources, weights below zero, and targets that are nearly alike."""

from dataclasses import replace

import numpy as np
import pytest

import recsys
from recsys.data.types import CART, CLICK, ORDER, TARGETS
from recsys.recommend.scorers.history_kernel import PER_QUERY
from recsys.recommend.scorers.sum_kernel import RANK
from tests.logs import log_of


def random_log(n_items, n_sessions=300):
    """Synthetic sessions of three clicks, mostly on the first items."""
    random = np.random.default_rng(0)
    shares = 1 / np.arange(1, n_items + 1)
    items = random.choice(n_items, (n_sessions, 3), p=shares / shares.sum())
    return log_of([(s, item, 60 * s + at, CLICK) for (s, at), item in np.ndenumerate(items)])


def test_a_source_that_no_list_uses_is_never_read_by_session():
    log = random_log(5)
    model = recsys.fit(log, "session-knn", sources=[{"kind": "session-knn", "strength": 0}])
    maker = model.list_maker(log)
    matrices = maker.scorer.batch(maker.queries(log)).matrices
    for starts, types in zip(matrices.starts, matrices.source_types, strict=False):
        assert len(starts) == 1 + (log.n_sessions if types == PER_QUERY else log.n_items)
    assert model.recommend(log).without_candidates == log.n_sessions


def test_a_short_list_is_the_start_of_a_long_one_though_weights_are_below_zero():
    log = random_log(30)
    model = recsys.fit(log, "ease", sources=[{"kind": "ease", "most_weights": 8}])
    allowed = model.recommend_one([29], k=30, hide_seen=True)[1::2]
    model = model.with_rules(items=allowed)
    singles = log_of([(item, item, 0, CLICK) for item in range(30)])
    longest = model.recommend(singles, 30, hide_seen=True)
    assert longest.score.min() < 0
    for k in range(1, 10):
        assert np.array_equal(
            model.recommend(singles, k, hide_seen=True).item, longest.item[:, :, :k]
        )


def test_no_hop_starts_from_an_item_that_counts_against():
    log = random_log(12)
    recipe = recsys.load_recipe("ease").replace_at("blending.two_hop", 1)
    model, table = recsys.fit(log, recipe), recsys.neighbours(log, recipe)
    assert table.weight.min() < 0
    for item, rows in table.groupby("item"):
        reasons = [reason for each in recsys.explain(model, [item]) for reason in each.reasons]
        starts = {reason.source for reason in reasons if reason.kind == "two hops"}
        assert starts == set(rows.neighbour[rows.weight > 0])


def test_targets_that_differ_only_in_their_returns_get_their_own_lists():
    # Carts are always on a new item, and orders on a seen one.
    steps = ((0, CLICK), (1, CART), (0, ORDER))
    log = log_of(
        [
            (s, (s + shift) % 7, 60 * s + at, kind)
            for s in range(100)
            for at, (shift, kind) in enumerate(steps)
        ]
    )
    model = recsys.fit(log, "popular")
    lists = model.recommend(log)
    assert model.recommend_one([0], target="carts") != model.recommend_one([0], target="orders")
    for target in TARGETS:
        assert lists.to_dict(target)["0"] == model.recommend_one(
            [0, 1, 0], ["click", "cart", "order"], target
        )


def test_a_saved_model_whose_items_share_a_rank_is_refused(tmp_path):
    """The kernels' choice of the best never ends among equal keys."""
    model = recsys.fit(random_log(5), "popular")
    by_item = model.scorer.priors.by_item.copy()
    by_item[:, RANK] = 0
    scorer = replace(model.scorer, priors=replace(model.scorer.priors, by_item=by_item))
    replace(model, scorer=scorer).save(path := tmp_path / "model.npz")
    with pytest.raises(recsys.RecsysError, match="damaged"):
        recsys.load_model(path)
