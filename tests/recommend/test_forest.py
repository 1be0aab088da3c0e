import lightgbm
import numpy as np
import pytest

from recsys.recommend.reranking.forest_kernel import forest_of, score_rows
from recsys.recommend.reranking.rankers import LightGBMRanker
from recsys.recommend.reranking.tree_text import read_trees


@pytest.mark.parametrize("leaves", [2, 20, 32])
def test_scores_equal_lightgbms_also_on_the_thresholds(leaves):
    random = np.random.default_rng(leaves)
    rows = random.normal(size=(3001, 6)).astype(np.float32)
    rows[:, 0] = rows[:, 0].round()
    data = lightgbm.Dataset(rows, rows[:, 0] * rows[:, 1] + np.sin(rows.sum(axis=1)))
    booster = lightgbm.train({"num_leaves": leaves, "verbose": -1}, data, 20)
    forest = forest_of(read_trees(booster.model_to_string())[0])
    # LightGBM takes the tiniest numbers for zero.
    edges = random.choice(forest.threshold[abs(forest.threshold) > 1e-30], rows.shape)
    for each in (rows, edges, np.nextafter(edges, np.float32(9))):
        np.testing.assert_allclose(score_rows(forest, each), booster.predict(each), atol=1e-12)


@pytest.mark.parametrize("least_in_leaf", [20, 10_000])  # The second leaves one leaf.
def test_rewritten_trees_score_and_explain_as_the_trained_ones(least_in_leaf):
    rows = np.random.default_rng(0).normal(size=(1000, 4)).astype(np.float32)
    settings = {"min_data_in_leaf": least_in_leaf, "feature_pre_filter": False, "verbose": -1}
    booster = lightgbm.train(settings, lightgbm.Dataset(rows, rows[:, 0] * rows[:, 1] + 1), 10)
    trees = LightGBMRanker(booster.model_to_string())
    np.testing.assert_allclose(trees.score(rows), booster.predict(rows), atol=1e-12)
    assert np.array_equal(trees.contributions(rows), booster.predict(rows, pred_contrib=True))
