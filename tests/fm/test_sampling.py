"""Regression, and Gibbs sampling with its intervals."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import mean_absolute_error, root_mean_squared_error

import recsys
from recsys.fm.objectives.logistic import Logistic
from recsys.fm.parameters import Parameters, aligned_zeros
from recsys.fm.rows import EncodedRows
from recsys.fm.solvers.gibbs_kernel import FeatureRows, FieldPriors, draw_block
from tests.fm.planted import NOISE, asking, planted


def held(truth, table, name):
    return ((table[f"{name}_low"] <= truth) & (truth <= table[f"{name}_high"])).mean()


@pytest.mark.parametrize("label", ["stars", "liked"])
def test_90_percent_intervals_hold_the_truth_about_90_percent_of_the_time(label):
    shares = []
    for seed in range(3):
        rows = planted(8000, seed)
        table = recsys.train_fm(rows[:6000], asking(label)).predict(rows[6000:]).table.to_pandas()
        later = rows[6000:].reset_index()
        if label == "stars":
            shares.append(held(later["score"], table, "prediction"))
            assert held(later["stars"], table, "label") == pytest.approx(0.9, abs=0.025)
        else:
            shares.append(held(expit(later["score"]), table, "probability"))
    # The model has 16 factors for the truth's 3, and doubt about the others widens its intervals.
    assert 0.88 < np.mean(shares) < 0.96


def test_the_kernel_draws_a_linear_models_exact_posterior():
    random = np.random.default_rng(0)
    rows = EncodedRows(np.tile([0, 1, 2], (30, 1)), 3, values=random.normal(1, 1, (30, 3)))
    x, columns = rows.values.astype(float), rows.to_sparse().tocsc()
    labels, precisions = np.float32([random.normal(size=30), random.uniform(0.5, 2, 30)])
    covariance = np.linalg.inv(x.T * precisions @ x + 2 * np.eye(3))
    mean = covariance @ (x.T * precisions @ labels + 2 * 0.5)

    by_feature = FeatureRows(
        columns.indptr.astype(np.int64), np.int32(columns.indices), columns.data
    )
    priors = FieldPriors(np.zeros(3, np.int64), *np.float32([[[0.5]], [[2]]]))
    state, draws = Parameters.of(0, np.zeros(3), np.zeros((3, 0))), []
    for noise in random.standard_normal((6000, 3, 1), np.float32):
        room = labels - state.score(rows), precisions, aligned_zeros(30, 16)
        draw_block(by_feature, priors, *state.arrays[1:], 0, noise, *room)
        draws.append(state.weights.copy())
    np.testing.assert_allclose(np.mean(draws, axis=0), mean, atol=0.01)
    np.testing.assert_allclose(np.cov(np.transpose(draws)), covariance, atol=0.002)


@pytest.mark.parametrize(("score", "weight"), [(0, 1), (1.5, 1), (-4, 1), (2, 3.5)])
def test_polya_gamma_draws_have_the_known_mean_and_variance(score, weight):
    rows = np.float32([[1], [score], [weight]]).repeat(200_000, axis=1)
    _, drawn = Logistic().as_gaussian(*rows, np.random.default_rng(0))
    c = abs(score) or 0.01
    assert drawn.mean() == pytest.approx(weight * np.tanh(c / 2) / (2 * c), rel=0.01)
    variance = weight * (np.sinh(c) - c) / (4 * c**3 * np.cosh(c / 2) ** 2)
    assert drawn.var() == pytest.approx(variance, rel=0.03)


@pytest.mark.parametrize(
    "training", [{"optimiser": o} for o in ("gibbs", "adagrad", "sgd")] + [{"factors": 20}], ids=str
)
def test_regression_comes_near_the_noise_in_any_unit(training):
    rows, errors = planted(), []
    for unit in (1, 5000):
        scaled = rows.assign(stars=unit * (rows["stars"] + 9))
        model = recsys.train_fm(scaled[:5000], asking("stars", **training))
        values = model.predict(scaled[5000:]).values
        errors.append(root_mean_squared_error(scaled["stars"][5000:], values) / unit)
    assert errors[0] < 1.25 * NOISE
    assert errors[1] == pytest.approx(errors[0], rel=0.02)


def test_regression_from_the_command_line(run):
    rows = planted().drop(columns=["score", "liked"])
    rows[:5000].to_csv("a.csv", index=False)
    rows[5000:].to_csv("b.csv", index=False)
    trained = run("train a.csv --label stars --task regression -o m --json")
    assert trained["rmse_low"] < trained["rmse"] < trained["rmse_high"] < trained["linear_rmse"]
    run("predict m b.csv -o out.csv")
    out, scored = pd.read_csv("out.csv"), run("score m b.csv --json")
    assert scored["rmse"] == pytest.approx(root_mean_squared_error(out["stars"], out["prediction"]))
    assert scored["mae"] == pytest.approx(mean_absolute_error(out["stars"], out["prediction"]))
    assert out["prediction"].between(out["prediction_low"], out["prediction_high"]).all()
    sizes, shares = np.transpose(recsys.load_fm("m").report.model.residuals)
    assert (shares @ sizes**2) ** 0.5 == pytest.approx(trained["rmse"], rel=0.03)
    assert "takes no steps" in run("train a.csv --label stars --optimiser gibbs --patience 2 -o m")


def test_a_label_that_is_no_number_is_named():
    rows = planted(200).astype({"stars": str})
    rows.loc[7, "stars"] = "five"
    with pytest.raises(recsys.RecsysError, match="holds five"):
        recsys.train_fm(rows, asking("stars"))


def test_a_copy_of_an_amount_is_a_leak_and_a_strong_column_is_not():
    rows = planted(2000).assign(with_tax=lambda rows: 1.2 * rows["stars"])
    rows["strong"] = rows["stars"] + np.random.default_rng(0).normal(0, 0.1, 2000)
    model = recsys.train_fm(rows, asking("stars", epochs=1) | {"features": {}})
    assert model.report.preparation.leaks == ["with_tax"]


def test_a_saved_sampler_gives_the_same_intervals_and_goes_on(tmp_path):
    rows = planted(2000)
    model = recsys.train_fm(rows, asking("stars", epochs=10, optimiser="gibbs"))
    model.save(tmp_path / "m")
    assert recsys.load_fm(tmp_path / "m").predict(rows).table == model.predict(rows).table
    further = recsys.train_fm(rows, start=tmp_path / "m")
    assert [point["epoch"] for point in further.report.curve] == list(range(1, 21))
    assert further.report.model.rmse < 1.02 * model.report.model.rmse
    stepped = recsys.train_fm(rows, asking("stars", learning_rate=0.02), start=model)
    assert not stepped.predict(rows).intervals


def test_steps_take_over_where_sampling_overfits_repeated_rows():
    rows = planted(800)
    assert recsys.train_fm(planted(), asking("stars")).report.training.optimiser == "gibbs"
    repeated = pd.concat([rows] * 4)
    assert recsys.train_fm(repeated, asking("liked")).report.training.optimiser == "adagrad"
