"""scikit-learn's estimators, cells with several values, and libFM's text."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

import recsys
from tests.fm.planted import NOISE, planted


@parametrize_with_checks([recsys.FMClassifier(epochs=8), recsys.FMRegressor(epochs=8)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("optimiser", ["gibbs", "adagrad"])
def test_a_search_over_a_pipeline_finds_that_factors_help(optimiser):
    rows = planted(4000)
    pipeline = make_pipeline(OneHotEncoder(), recsys.FMRegressor(optimiser=optimiser, epochs=20))
    grid = {"fmregressor__factors": [0, 8]}
    search = GridSearchCV(pipeline, grid, scoring="neg_root_mean_squared_error", cv=3)
    search.fit(rows[["user", "item"]], rows["stars"])
    assert search.best_params_ == {"fmregressor__factors": 8}
    assert -search.best_score_ < 1.4 * NOISE


def test_a_frame_may_hold_text_lists_and_blanks(interaction):
    rows = interaction.astype({"a": "category"}).assign(
        b=[[f"b{b}", f"n{n}"] for b, n in zip(interaction["b"], interaction["noise"], strict=True)],
        noise=interaction["noise"].where(interaction["noise"] > 3),
    )
    labels = np.where(rows.pop("y") > 0, "won", "lost")
    model = recsys.FMClassifier(epochs=15).fit(rows[:5000], labels[:5000])
    assert model.score(rows[5000:], labels[5000:]) > 0.97
    low, high = model.predict_interval(rows[5000:]).T
    assert ((low <= (chance := model.predict_proba(rows[5000:])[:, 1])) & (chance <= high)).all()


def tagged(spell):
    """Synthetic rows of up to four tags, whose label depends on the user and on one of them."""
    random = np.random.default_rng(0)
    tags = [random.choice(25, random.integers(5), replace=False).tolist() for _ in range(3000)]
    user = random.integers(6, size=3000)
    label = np.array([0 in each or 1 in each or 2 in each for each in tags]) == (user % 2 == 0)
    return pd.DataFrame(
        {"user": user, "tags": [spell([f"t{t}" for t in ts]) for ts in tags], "y": label}
    )


@pytest.mark.parametrize(
    ("spell", "told", "optimiser"),
    [("|".join, [], "gibbs"), (str, [], "adagrad"), ("; ".join, ["tags"], "adagrad")],
)
def test_each_value_of_a_list_is_a_feature(spell, told, optimiser, tmp_path):
    rows, training = tagged(spell), {"optimiser": optimiser, "epochs": 30}
    settings = {"task": {"label": "y"}, "features": {"as_lists": told}, "training": training}
    recsys.train_fm(rows, settings).save(tmp_path / "m")
    model = recsys.load_fm(tmp_path / "m")
    assert model.report.preparation.fields[1].features == 26  # With the empty list.
    assert min(model.report.model.auc, model.report.lightgbm.auc) > 0.97

    cells = [spell(each) for each in (["t1", "t9"], ["t9", "t1"], ["t1", "new", "newer"], [])]
    prediction = model.predict(later := pd.DataFrame({"user": 0, "tags": cells}))
    assert prediction.values[0] == prediction.values[1] > 0.8
    assert prediction.gaps["tags"] == {"unseen": 1, "missing": 1}
    for row, chance in enumerate(prediction.values):
        score = recsys.explain_fm(model, later, row)["contribution"].sum()
        assert 1 / (1 + np.exp(-score)) == pytest.approx(chance, abs=1e-5)


def test_written_libfm_text_gives_the_models_scores(run):
    rows = tagged("|".join).assign(size=np.linspace(0, 1, 3000))
    rows.to_csv("t.csv", index=False)
    run("train t.csv --label y --numbers scaled --optimiser adagrad --no-baselines -o m")
    run("encode m t.csv -o t.libfm")
    run("factors m -o factors.csv")
    table, model = pd.read_csv("factors.csv"), recsys.load_fm("m")
    x, labels = load_svmlight_file("t.libfm", n_features=len(table), zero_based=True)
    x, factors = x.toarray(), table.filter(like="factor_").to_numpy()
    pairs = ((x @ factors) ** 2 - x**2 @ factors**2).sum(axis=1) / 2
    scores = model.parameters.bias[0] + x @ table["weight"] + pairs
    np.testing.assert_allclose(1 / (1 + np.exp(-scores)), model.predict(rows).values, atol=1e-4)
    assert np.array_equal(labels, rows["y"])


@pytest.mark.parametrize(("n_features", "amount"), [(40, 1), (40, 0.5), (6000, 0.5)])
def test_a_libsvm_file_is_learned_from_and_a_few_of_its_lines_score_alike(run, n_features, amount):
    random = np.random.default_rng(0)
    x = amount * (random.random((2500, n_features)) < 4 / n_features)
    x[:, :2] = amount * (random.random((2500, 2)) < 0.5)
    labels = np.where(x[:, 0] == x[:, 1], 1, -1)
    dump_svmlight_file(x, labels, "all.txt")
    dump_svmlight_file(x[:1], labels[:1], "first.txt")
    assert run("train all.txt --epochs 15 --no-baselines -o m --json")["auc"] > 0.95
    whole, first = (recsys.load_fm("m").predict(name).values for name in ("all.txt", "first.txt"))
    assert first == pytest.approx(whole[:1], abs=1e-5)
