import math
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as oracle

from recsys.core import memory
from recsys.core.errors import Cancelled, RecsysError
from recsys.fm.objectives import metrics
from recsys.fm.objectives.logistic import Logistic
from recsys.fm.report import Quality
from recsys.fm.rows import EncodedRows
from recsys.fm.settings import Training
from recsys.fm.solvers.base import Diverged, base_rate
from recsys.fm.solvers.fitting import fit_parameters

STEADY = Training(learning_rate=0.1, factor_penalty=0.001, factors=5, early_stopping=False)


fit_logistic, quality_of = partial(fit_parameters, Logistic()), partial(Quality.of, Logistic())


def noisy_rows(count, seed=0, bias=-1.0):
    random = np.random.default_rng(seed)
    features = random.integers(20, size=(count, 3)) + 20 * np.arange(3)
    chances = metrics.probability(bias + np.sin(features).sum(axis=1))
    return EncodedRows(features, 61, random.random(count) < chances)


def points(steps):
    return [step.point for step in steps if step.point]


ROWS, HELD_OUT = noisy_rows(600), noisy_rows(600, seed=1)


def test_early_stopping_restores_the_best_epoch():
    result = fit_logistic(
        ROWS, HELD_OUT, STEADY.replace(early_stopping=True, epochs=200, patience=4)
    )
    losses = [point["validation_loss"] for point in result.curve]
    assert np.argmin(losses) + 1 == result.epoch == len(losses) - 4
    chances = metrics.probability(result.parameters.score(HELD_OUT))
    assert oracle.log_loss(HELD_OUT.labels, chances) == pytest.approx(min(losses), abs=1e-6)


@pytest.mark.parametrize("optimiser", ["sgd", "adagrad"])
def test_continuing_equals_training_for_longer(optimiser):
    training = STEADY.replace(optimiser=optimiser, epochs=3)
    first = fit_logistic(ROWS, HELD_OUT, training)
    before = first.parameters.factors.copy()
    continued = fit_logistic(ROWS, HELD_OUT, training, start=first)
    whole = fit_logistic(ROWS, HELD_OUT, training.replace(epochs=6))
    assert continued.curve == whole.curve
    assert np.array_equal(continued.parameters.factors, whole.parameters.factors)
    assert np.array_equal(first.parameters.factors, before)


def test_continuing_with_other_factors_is_refused():
    with pytest.raises(RecsysError, match="5 factors"):
        fit_logistic(
            ROWS, HELD_OUT, STEADY.replace(factors=6), start=fit_logistic(ROWS, HELD_OUT, STEADY)
        )


def test_the_seed_decides_the_model():
    a, b, c = (fit_logistic(ROWS, None, STEADY.replace(seed=seed)).parameters for seed in (1, 1, 2))
    assert np.array_equal(a.factors, b.factors)
    assert not np.allclose(a.weights, c.weights)


def test_rows_sorted_by_label_are_shuffled():
    rows = noisy_rows(5000)
    training = STEADY.replace(optimiser="sgd", learning_rate=0.02, epochs=2)
    result = fit_logistic(rows.take(np.argsort(rows.labels)), HELD_OUT, training)
    assert result.point["validation_loss"] < base_rate(Logistic(), rows, HELD_OUT)["loss"]


def test_an_open_learning_rate_is_the_best_of_the_trials():
    steps = []
    result = fit_logistic(ROWS, HELD_OUT, Training(optimiser="adagrad"), steps.append)
    assert {point["trial"] for point in points(steps)} == {1, 2, 3}
    assert result.point["validation_loss"] == min(p["validation_loss"] for p in points(steps))
    assert fit_logistic(ROWS, HELD_OUT, result.training).curve == result.curve


def test_down_sampled_negatives_give_calibrated_probabilities():
    rows, held_out = noisy_rows(60_000, bias=-3.5), noisy_rows(30_000, 1, bias=-3.5)
    result = fit_logistic(rows, held_out, Training(negative_share=0.1))
    chances = metrics.probability(result.parameters.score(held_out))
    assert chances.mean() == pytest.approx(held_out.labels.mean(), rel=0.1)
    assert result.point["training_loss"] == pytest.approx(result.point["validation_loss"], rel=0.1)


def test_large_data_gives_several_live_points_an_epoch():
    steps = []
    fit_logistic(noisy_rows(200_000), HELD_OUT, STEADY.replace(epochs=1), steps.append)
    assert [point["epoch"] for point in points(steps)] == [0.25, 0.5, 0.75, 1]
    assert steps[-1].point["validation_auc"] > 0.7


def test_progress_can_stop_training():
    def stop(step):
        raise Cancelled

    with pytest.raises(Cancelled):
        fit_logistic(ROWS, HELD_OUT, STEADY, stop)


def test_a_feature_that_training_never_saw_adds_nothing():
    parameters = fit_logistic(ROWS, None, STEADY).parameters
    assert parameters.weights[60] == 0
    assert not parameters.factors[60].any()


def test_divergence_gives_advice_and_no_model():
    with pytest.raises(Diverged, match="Lower the learning rate from 2"):
        fit_logistic(ROWS, HELD_OUT, STEADY.replace(optimiser="sgd", learning_rate=2))


def test_training_that_cannot_fit_in_memory_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 1000)
    with pytest.raises(RecsysError, match="fewer factors"):
        fit_logistic(ROWS)


@settings(max_examples=150)
@given(
    st.builds(
        Training,
        epochs=st.integers(1, 4),
        factors=st.sampled_from([0, 1, 20, 256]),
        learning_rate=st.sampled_from([None, 0.0001, 0.3, 1, 2]),
        weight_penalty=st.sampled_from([0, 0.1, 1]),
        factor_penalty=st.sampled_from([None, 0, 0.1, 1]),
        optimiser=st.sampled_from(["sgd", "adagrad", "gibbs"]),
        early_stopping=st.booleans(),
        negative_share=st.sampled_from([0.01, 1]),
    )
)
@pytest.mark.filterwarnings("error")
def test_any_settings_give_finite_figures_or_advice(training):
    steps = []
    try:
        scores = fit_logistic(ROWS, HELD_OUT, training, steps.append).parameters.score(HELD_OUT)
        assert 0 < quality_of(HELD_OUT.labels, scores).log_loss < 100
    except Diverged:
        pass
    assert all(math.isfinite(value) for point in points(steps) for value in point.values())


@given(st.lists(st.tuples(st.booleans(), st.integers(-6, 6)), max_size=40))
def test_measures_agree_with_scikit_learn_on_tied_scores(pairs):
    labels, scores = map(np.array, zip((True, 0), (False, 1), *pairs, strict=True))
    quality, chances = quality_of(labels, scores / 2), 1 / (1 + np.exp(-scores / 2))
    assert quality.auc == pytest.approx(oracle.roc_auc_score(labels, scores))
    assert quality.log_loss == pytest.approx(oracle.log_loss(labels, chances))
    assert quality.average_precision == pytest.approx(
        oracle.average_precision_score(labels, scores)
    )
    assert oracle.auc(*np.transpose(quality.roc)) == pytest.approx(quality.auc, abs=1e-4)


def test_the_calibration_chart_shows_overconfidence():
    random = np.random.default_rng(0)
    scores = random.normal(size=50_000)
    labels = random.random(len(scores)) < metrics.probability(scores)
    honest, inflated = (np.array(quality_of(labels, s).calibration) for s in (scores, scores + 1))
    assert len(honest) == 10
    np.testing.assert_allclose(honest[:, 0], honest[:, 1], atol=0.025)
    assert (inflated[:, 0] > inflated[:, 1] + 0.05).all()
