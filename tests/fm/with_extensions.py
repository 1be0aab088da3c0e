"""Run by `test_seams`, with the objective and the solver of `extensions` registered."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_squared_error

import recsys
from recsys.export.report import save_report
from recsys.fm.explanations.effects import contributions
from recsys.fm.explanations.study import study_features
from recsys.fm.preparing.examples import prepare
from recsys.fm.solvers.base import Fit
from recsys.fm.solvers.descent import Descent
from recsys.fm.solvers.fitting import fit_parameters
from recsys.workspace.datasets import DEMO, open_dataset
from recsys.workspace.tables import add_table
from tests.fm.test_seams import test_an_objectives_gradient_loss_and_base_rate_agree  # noqa: F401
from tests.pages.conftest import open_page  # noqa: F401
from tests.pages.widgets import listed, settled

TASK = {"label": "stars", "objective": "squared"}
NOISE = 0.5


def settings(**training):
    return recsys.FmSettings(task=TASK, training={"factors": 4, **training})


@pytest.fixture
def ratings():
    """Synthetic ratings over time: a bias for each user and item, an interaction, and noise."""
    random = np.random.default_rng(0)
    user, item = random.integers(20, size=(2, 5000))
    own, taste = random.normal(0, 0.5, (2, 20)), random.choice([-0.8, 0.8], (2, 20))
    stars = 3 + own[0][user] + own[1][item] + taste[0][user] * taste[1][item]
    time = pd.date_range("2024-01-01", periods=5000, freq="s")
    columns = {"user": user, "item": item, "time": time}
    return pd.DataFrame(columns).assign(stars=stars + random.normal(0, NOISE, 5000))


def test_a_linear_model_is_least_squares(ratings):
    training = {"factors": 0, "weight_penalty": 0, "learning_rate": 0.1, "early_stopping": False}
    training |= {"refit": False}
    values = recsys.train_fm(ratings, settings(**training)).predict(ratings).values
    one_hot = pd.get_dummies(ratings[["user", "item"]].astype(str))
    oracle = LinearRegression().fit(one_hot[:4000], ratings["stars"][:4000])
    np.testing.assert_allclose(values, oracle.predict(one_hot), atol=0.05)


def test_the_report_the_file_and_the_predictions(ratings, tmp_path):
    recsys.train_fm(ratings, settings(refit=False)).save(tmp_path / "m")
    model = recsys.load_fm(tmp_path / "m")
    prediction, metrics = model.predict(ratings[4500:]), model.report.metrics
    assert list(metrics) == ["mse", "mse_low", "mse_high", "linear_mse", "base_rate_mse"]
    held_out = ratings["stars"][4500:]
    assert metrics["mse"] == pytest.approx(mean_squared_error(held_out, prediction.values), 1e-4)
    assert metrics["mse"] < 1.15 * NOISE**2 < metrics["linear_mse"] / 1.5
    guess = np.full(500, ratings["stars"][:4000].mean())
    assert metrics["base_rate_mse"] == pytest.approx(mean_squared_error(held_out, guess), 1e-4)
    assert not model.report.warnings
    assert prediction.table.column_names[-1] == "prediction"
    row = {name: column.at(4500) for name, column in model.columns_of(ratings).items()}
    parts = contributions(model, row)["contribution"]
    assert sum(parts.to_pylist()) == pytest.approx(prediction.values[0], abs=1e-4)
    assert recsys.train_fm(ratings, start=tmp_path / "m").report.metrics["mse"] < 1.15 * NOISE**2
    with pytest.raises(recsys.RecsysError, match="no probabilities"):
        _ = prediction.probability


@pytest.mark.parametrize(
    ("path", "value"), [("training.negative_share", 0.5), ("task.positives", ["3"])]
)
def test_settings_for_yes_or_no_are_refused(ratings, path, value):
    with pytest.raises(recsys.RecsysError, match="These labels"):
        recsys.train_fm(ratings, settings().replace_at(path, value))


def test_the_commands(ratings, run):
    ratings.drop(columns="time").to_csv("r.csv", index=False)
    Path("fm.toml").write_text(settings().to_toml())
    assert (
        run("train r.csv --settings fm.toml --optimiser twins -o m --json")["mse"] < 1.2 * NOISE**2
    )
    run("predict m r.csv -o out.csv")
    assert (
        mean_squared_error(ratings["stars"], pd.read_csv("out.csv")["prediction"]) < NOISE**2 * 1.1
    )


def test_tuning_and_the_feature_study(ratings):
    tuned = recsys.tune_fm(ratings, settings(factors=0), recsys.Tuning(most_trials=4))
    assert tuned.measure == "squared error"
    assert tuned.check.candidate < tuned.check.start
    study = study_features(prepare(ratings, settings().task), groups={"a": ["user"], "b": ["item"]})
    assert study.column_names == ["group", "mse", "gain"]
    assert min(study["gain"].to_pylist()) > 0.05


def test_a_solver_may_keep_more_columns_than_its_rank(ratings, tmp_path):
    twins = settings(optimiser="twins", epochs=3, early_stopping=False)
    recsys.train_fm(ratings, twins).save(tmp_path / "m")
    model = recsys.load_fm(tmp_path / "m")
    assert (model.report.training.factors, model.parameters.n_factors) == (4, 8)
    assert [point["epoch"] for point in model.report.curve] == [1, 2, 3]
    further = recsys.train_fm(ratings, twins.replace_at("training.optimiser", "sgd"), start=model)
    assert further.report.epoch == 6

    examples = prepare(ratings, twins.task)
    objective, rows, used = examples.objective, examples.training, model.report.training
    first = fit_parameters(objective, rows, None, used.replace(optimiser="sgd", epochs=1))
    start, scores = Fit(first.parameters, used), []
    for seed in (1, 2):
        alone = Descent(objective, rows, replace(start, training=used.replace(seed=seed)))
        scores.append(alone.fit(None, lambda point: False).parameters.score(rows))
    together = fit_parameters(objective, rows, None, used, start=start).parameters.score(rows)
    np.testing.assert_allclose(together, np.mean(scores, axis=0), atol=1e-5)


def test_every_view_of_the_page(ratings, open_page):  # noqa: F811
    table = add_table("ratings", pa.table(ratings.astype(str)))
    chosen = settings(optimiser="twins", epochs=3)
    address = {"fm_table": table, "fm": json.dumps(chosen.model_dump(exclude_none=True))}
    report = recsys.train_fm(ratings, chosen).report
    app = settled(open_page("fm", **address))
    assert [f"{each.label} {each.value}" for each in app.main.metric] == [report.headline]
    views = ["Quality", "Columns", "Weights", "Feature study", "Map", "Top items", "Explain"]
    for view in (*views, "Save", "Predict"):
        app = settled(open_page("fm", fm_view=view, **address))
        assert not app.exception
        assert not app.error
    assert listed(app)["Predictions"]
    assert not settled(open_page("experiments", **address)).exception


def test_the_html_report(ratings, tmp_path):
    dataset, report = open_dataset(DEMO), recsys.train_fm(ratings, settings()).report
    model = recsys.fit(dataset.log, "popular")
    save_report(tmp_path / "r.html", dataset.reported(), model, "", [], report)
    assert "<h3>Squared error</h3>" in (tmp_path / "r.html").read_text("utf-8")
