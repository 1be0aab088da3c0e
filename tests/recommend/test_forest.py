import lightgbm
import numpy as np
import pytest

from recsys.recommend.forest_kernel import forest_of, score_rows


@pytest.mark.parametrize("leaves", [2, 20, 32])
def test_scores_equal_lightgbms_also_on_the_thresholds(leaves):
    random = np.random.default_rng(leaves)
    rows = random.normal(size=(3001, 6)).astype(np.float32)
    rows[:, 0] = rows[:, 0].round()
    data = lightgbm.Dataset(rows, rows[:, 0] * rows[:, 1] + np.sin(rows.sum(axis=1)))
    booster = lightgbm.train({"num_leaves": leaves, "verbose": -1}, data, 20)
    forest = forest_of(booster.dump_model()["tree_info"])
    # LightGBM takes the tiniest numbers for zero.
    edges = random.choice(forest.threshold[abs(forest.threshold) > 1e-30], rows.shape)
    for each in (rows, edges, np.nextafter(edges, np.float32(9))):
        np.testing.assert_allclose(score_rows(forest, each), booster.predict(each), atol=1e-12)
