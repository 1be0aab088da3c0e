"""The saved model learns from every row, and its figures come from rows that chose nothing."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as oracle

import recsys
from recsys.fm.objectives.intervals import bounds_and_gains
from recsys.fm.objectives.logistic import Logistic
from recsys.fm.report import Quality
from recsys.fm.rows import EncodedRows
from tests.fm.planted import asking, planted

METHODS = pytest.mark.parametrize("optimiser", ["adagrad", "gibbs"])


def dated(rows, start="2024-01-01"):
    return rows.assign(time=pd.date_range(start, periods=len(rows), freq="min"))


def with_a_new_hit(rows, first):
    """An item that everyone likes, which is on sale from some row on."""
    is_hit = (np.arange(len(rows)) >= first) & (rows["item"] < 12)
    return rows.assign(item=rows["item"].mask(is_hit, 999), liked=rows["liked"] | is_hit)


@METHODS
def test_the_saved_model_knows_what_only_the_test_rows_hold(optimiser):
    rows = dated(with_a_new_hit(planted(4000), 3600))
    whole, part = (
        recsys.train_fm(rows, asking("liked", optimiser=optimiser, refit=refit))
        for refit in (True, False)
    )
    hits = rows[rows["item"] == 999]
    assert whole.predict(hits).values.mean() > 0.8 > 0.6 > part.predict(hits).values.mean()
    assert (whole.report.learned_rows, part.report.learned_rows) == (4000, 3200)
    assert whole.report.metrics == part.report.metrics
    later = rows[3600:]
    chances = part.predict(later).probability
    assert part.report.model.auc == pytest.approx(oracle.roc_auc_score(later["liked"], chances))


def test_the_test_rows_choose_nothing():
    rows, settings = dated(planted(4000)), asking("liked", optimiser="adagrad", refit=False)
    flipped = rows.assign(liked=rows["liked"] ^ (rows.index >= 3600))
    usual, other = (recsys.train_fm(each, settings) for each in (rows, flipped))
    assert np.array_equal(usual.parameters.factors, other.parameters.factors)
    assert other.report.model.auc == pytest.approx(1 - usual.report.model.auc)


def test_a_table_with_no_rows_to_spare_says_so():
    rows = planted(400).assign(liked=np.arange(400) < 14)
    report = recsys.train_fm(rows, asking("liked", epochs=2)).report
    assert "test" not in report.preparation.rows
    assert any("may be too good" in warning for warning in report.warnings)


@pytest.mark.parametrize("copies", [1, 5])
def test_95_percent_intervals_hold_the_true_auc_also_where_rows_repeat(copies):
    random, held = np.random.default_rng(0), []
    groups = np.arange(400).repeat(copies)
    for _ in range(600):
        labels = random.random(400) < 0.3
        scores = (random.normal(size=400) + labels)[groups]
        rows = EncodedRows(np.zeros((len(groups), 1)), 1, labels[groups])
        [(low, high)] = bounds_and_gains(Logistic.measures["auc"], rows, groups, {"": scores})[
            0
        ].values()
        held.append(low < 0.76025 < high)  # Φ(1 / √2)
    assert np.mean(held) == pytest.approx(0.95, abs=0.025)


def test_it_says_whom_the_model_beats_and_which_column_carries_it():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.random((4000, 2)), columns=["wave", "other"])
    rows["y"] = random.random(4000) < 0.5 + 0.45 * np.sin(30 * rows["wave"])  # Finer than the bins.
    coarse = {"task": {"label": "y"}, "features": {"bins": 2}, "training": {"epochs": 8}}
    report = recsys.train_fm(rows, coarse).report
    assert any(line.startswith("The FM loses to LightGBM") for line in report.findings)
    assert any("does not clearly beat the linear" in line for line in report.findings)

    report = recsys.train_fm(rows, {"task": {"label": "y"}, "features": {"bins": 30}}).report
    assert report.main_column.name == "wave"
    assert report.main_column.figure_without == pytest.approx(0.5, abs=0.07)
    report = recsys.train_fm(planted(), asking("stars", baselines=True, epochs=10)).report
    assert report.findings[0].startswith("The FM beats the linear model")


def test_columns_that_share_the_result_are_not_singled_out():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.integers(5, size=(3000, 4)), columns=[*"abcd"])
    rows["y"] = rows.sum(axis=1) + random.normal(0, 1, 3000) > 8
    settings = {"task": {"label": "y"}, "training": {"epochs": 8}}
    assert recsys.train_fm(rows, settings).report.main_column is None


def test_online_shoppers_rests_on_page_values(shared):
    settings = {"task": {"label": "Revenue"}, "training": {"epochs": 15}}
    report = recsys.train_fm(shared / "data" / "online_shoppers.csv", settings).report
    assert report.main_column.name == "PageValues"
    assert report.main_column.figure_without < 0.82 < 0.9 < report.model.auc


def test_a_handful_of_purchases_singles_out_no_column(shared):
    log = recsys.import_log(shared / "data" / "rees46_events.csv").log
    assert recsys.train_fm(log, {"task": {"question": "visit"}}).report.main_column is None


@METHODS
def test_training_goes_on_with_next_weeks_rows(optimiser, tmp_path):
    rows = dated(with_a_new_hit(planted(7000), 5000))
    old, new, last = rows[:5000], rows[5000:6000], rows[6000:]
    settings = asking("liked", optimiser=optimiser)
    recsys.train_fm(old, settings).save(tmp_path / "m")
    further = recsys.train_fm(new, start=tmp_path / "m")
    rivals = recsys.load_fm(tmp_path / "m"), recsys.train_fm(new, settings)
    assert all(further.evaluate(last).model.auc > m.evaluate(last).model.auc for m in rivals)
    assert not further.report.may_have_seen
    further.save(tmp_path / "m")
    again = recsys.train_fm(new, start=tmp_path / "m").report
    assert again.curve[-1]["epoch"] > further.report.epoch
    assert not again.may_have_seen
    assert "may have learned" in " ".join(recsys.train_fm(old, start=further).report.warnings)


@pytest.mark.parametrize(
    ("changes", "message"),
    [(asking("stars"), "same label"), ({"features": {"min_count": 500}}, "same features")],
)
def test_going_on_with_another_question_is_refused(changes, message):
    rows, settings = planted(500), asking("liked", epochs=1)
    with pytest.raises(recsys.RecsysError, match=message):
        recsys.train_fm(rows, settings | changes, start=recsys.train_fm(rows, settings))


def test_weighted_figures_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    labels, scores = random.random(300) < 0.4, random.integers(-6, 6, 300) / 2
    weights = random.exponential(size=300)
    quality, chances = Quality.of(Logistic(), labels, scores, weights), 1 / (1 + np.exp(-scores))
    measures = oracle.roc_auc_score, oracle.log_loss, oracle.average_precision_score
    expected = [measure(labels, chances, sample_weight=weights) for measure in measures]
    assert list(quality.figures.values()) == pytest.approx(expected)


def test_lift_is_each_deciles_rate_over_that_of_all():
    random = np.random.default_rng(0)
    scores = random.normal(size=1000)
    labels = random.random(1000) < 1 / (1 + np.exp(-scores))
    expected = labels[np.argsort(-scores)].reshape(10, -1).mean(axis=1) / labels.mean()
    lifts = np.transpose(Quality.of(Logistic(), labels, scores).lift)[1]
    np.testing.assert_allclose(lifts, expected, rtol=1e-6)


@METHODS
def test_a_row_counts_as_its_weight_says(optimiser):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"a": random.integers(3, size=4000), "y": random.random(4000) < 0.5})
    rows["w"] = np.where(rows["y"], 300, 100) * (rows.index > 9)
    settings = {"task": {"label": "y", "weight": "w"}, "training": {"optimiser": optimiser}}
    model = recsys.train_fm(rows, settings)
    assert (model.encoder.names, model.report.learned_rows) == (["a"], 3990)
    np.testing.assert_allclose(model.predict(rows).probability, 0.75, atol=0.04)
    with pytest.raises(recsys.RecsysError, match="holds '-1'"):
        recsys.train_fm(rows.assign(w=-1), settings)


def test_the_commands_score_weigh_explain_and_study(run, interaction):
    interaction[:5000].to_csv("a.csv", index=False)
    later = interaction[5000:].assign(y=lambda rows: rows["y"].where(rows.index % 5 > 0, 1))
    later.to_csv("b.csv", index=False)
    run("train a.csv --label y --optimiser adagrad --no-baselines -o m")
    chances = recsys.load_fm("m").predict(later).probability

    scored = run("score m b.csv --json")
    assert scored["auc"] == pytest.approx(oracle.roc_auc_score(later["y"], chances))
    assert scored["auc_low"] < scored["auc"] < scored["auc_high"]
    explained = run("explain m b.csv --row 3 --json")
    assert explained["probability"] == pytest.approx(chances[2], abs=1e-5)
    assert explained["parts"][1]["part"] == "a × b"
    [strongest, *_] = run("weights m --interactions --json")["interactions"]
    assert (strongest["field"], strongest["with"]) == ("a", "b")
    run("weights m -o weights.csv")
    assert len(pd.read_csv("weights.csv")) == 90
    study = run("study a.csv --label y --optimiser adagrad --json")["columns"]
    assert [round(column["gain"], 1) for column in study] == [0.5, 0.5, 0]

    later.drop(columns="y").to_csv("bare.csv", index=False)
    later.assign(y=-1).to_csv("no.csv", index=False)
    assert "no column 'y'" in run("score m bare.csv")
    assert "one class" in run("score m no.csv")
    assert "There are 1,000 rows" in run("explain m b.csv --row 1001")


def test_a_logs_model_is_scored_on_a_later_file(events, tmp_path):
    is_later = events["session_id"] >= 300
    model = recsys.train_fm(recsys.read_log(events[~is_later]), {"training": {"epochs": 5}})
    events[is_later].to_csv(path := tmp_path / "later.csv", index=False)
    bought, chances = events["event"][is_later] == "purchase", model.predict(path).probability
    assert model.evaluate(path).model.auc == pytest.approx(oracle.roc_auc_score(bought, chances))
