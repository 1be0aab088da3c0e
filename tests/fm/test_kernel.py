"""The kernels against the definitions, in float64 and without the O(n) trick."""

import json
from collections import Counter
from itertools import combinations, permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from recsys.core.errors import RecsysError
from recsys.fm.objectives.logistic import Logistic
from recsys.fm.objectives.metrics import log_loss
from recsys.fm.parameters import Parameters
from recsys.fm.rows import EncodedRows
from recsys.fm.settings import Training
from recsys.fm.solvers.base import Fit
from recsys.fm.solvers.descent import AdaGrad, Descent

SLOTS = 3
problems = given(
    factors=st.sampled_from([0, 1, 3, 15, 16, 17, 32, 33, 70]),
    fields=st.integers(1, 6),
    has_values=st.booleans(),
    seed=st.integers(0, 10**6),
)


def problem(n_rows, factors, fields, has_values, seed):
    random, size = np.random.default_rng(seed), SLOTS * fields
    features = random.integers(SLOTS, size=(n_rows, fields)) + SLOTS * np.arange(fields)
    values = random.normal(size=features.shape) if has_values else None
    rows = EncodedRows(features, size, random.random(n_rows) < 0.5, values)
    weights, vectors = random.normal(0, 0.3, size), random.normal(0, 0.2, (size, factors))
    return rows, Parameters.of(random.normal(), weights, vectors)


def learner_of(rows, training, first):
    solver = {"sgd": Descent, "adagrad": AdaGrad}[training.optimiser]
    return solver(Logistic(), rows, Fit(first, training))


def flat(parameters):
    parts = parameters.bias, parameters.weights, parameters.factors.ravel()
    return np.concatenate(parts).astype(float)


def dense(rows):
    x = np.zeros((len(rows), rows.n_features))
    np.put_along_axis(x, rows.features, 1 if rows.values is None else rows.values, axis=1)
    return x


def defined_score(theta, x):
    n = len(x)
    weights, vectors = theta[1 : n + 1], theta[n + 1 :].reshape(n, -1)
    pairs = sum(vectors[i] @ vectors[j] * x[i] * x[j] for i, j in combinations(x.nonzero()[0], 2))
    return theta[0] + weights @ x + pairs


def numerical_gradient(theta, x, label, training):
    def objective(theta):
        n, active = len(x), x != 0
        penalty = training.weight_penalty * (theta[1 : n + 1][active] ** 2).sum()
        penalty += training.factor_penalty * (theta[n + 1 :].reshape(n, -1)[active] ** 2).sum()
        return np.logaddexp(0, (-1 if label else 1) * defined_score(theta, x)) + penalty

    nudges = 1e-5 * np.eye(len(theta))
    return (
        np.array([objective(theta + nudge) - objective(theta - nudge) for nudge in nudges]) / 2e-5
    )


@problems
def test_scores_equal_the_sum_over_pairs(factors, fields, has_values, seed):
    rows, parameters = problem(5, factors, fields, has_values, seed)
    expected = [defined_score(flat(parameters), x) for x in dense(rows)]
    np.testing.assert_allclose(parameters.score(rows), expected, atol=2e-5)


@pytest.mark.parametrize("optimiser", ["sgd", "adagrad"])
@pytest.mark.parametrize("has_values", [False, True])
@pytest.mark.parametrize("factors", [0, 1, 10, 16, 17, 40])
def test_steps_follow_finite_differences(factors, has_values, optimiser):
    rows, parameters = problem(3, factors, 3, has_values, seed=factors)
    training = Training(
        factors=factors,
        optimiser=optimiser,
        learning_rate=0.3,
        weight_penalty=0.05,
        factor_penalty=0.11,
    )
    theta, squares = flat(parameters), 1.0
    for x, label in zip(dense(rows), rows.labels, strict=True):
        gradient = numerical_gradient(theta, x, label, training)
        squares = squares + gradient**2 * (optimiser == "adagrad")
        theta = theta - 0.3 * gradient / np.sqrt(squares)

    learner = learner_of(rows, training, parameters)
    learner.step_through(np.arange(3, dtype=np.int32))
    np.testing.assert_allclose(flat(learner.so_far(1).parameters), theta, atol=1e-5)


@pytest.mark.parametrize("bias", [-1e30, -16.01, -15.99, -7.3, -1.317, 0, 0.004, 2.2, 16, 1e30])
def test_the_slope_is_the_logistic_one_at_any_score(bias):
    rows = EncodedRows(np.zeros((1, 1)), 1, [False])
    training = Training(optimiser="sgd", learning_rate=1, weight_penalty=0, factor_penalty=0)
    first = Parameters.of(bias, np.zeros(1), np.zeros((1, 0)))
    learner = learner_of(rows, training, first)
    learner.step_through(np.zeros(1, np.int32))
    assert -learner.so_far(1).parameters.weights[0] == pytest.approx(expit(bias), abs=1e-6)


def test_five_epochs_match_the_golden_file(golden):
    case = json.loads((golden / "fm" / "sgd.json").read_text())
    x = np.array(case["x"])
    features = np.array([np.argsort(row == 0, kind="stable")[:4] for row in x])
    rows = EncodedRows(
        features, x.shape[1], np.array(case["y"]) > 0, np.take_along_axis(x, features, axis=1)
    )
    np.testing.assert_allclose(dense(rows), x, atol=1e-6)
    training = Training(
        factors=4,
        optimiser="sgd",
        learning_rate=case["learning_rate"],
        weight_penalty=case["reg_weights"],
        factor_penalty=case["reg_factors"],
    )
    first = Parameters.of(0, np.zeros(x.shape[1]), np.array(case["initial_factors"]))
    learner = learner_of(rows, training, first)

    order = np.arange(len(x), dtype=np.int32)
    losses = [log_loss(rows.labels, learner.step_through(order)) for _ in range(5)]

    last = learner.so_far(5).parameters
    np.testing.assert_allclose(losses, case["epoch_loss"], atol=1e-5)
    np.testing.assert_allclose(last.bias, case["bias"], atol=1e-5)
    np.testing.assert_allclose(last.weights, case["weights"], atol=1e-5)
    np.testing.assert_allclose(last.factors, case["factors"], atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0, 3]], 3), "between 0 and 2"),
        (([[0, -1]], 3), "between 0 and 2"),
        (([[0, 1]], 3, [1, 0]), "one label"),
        (([[0, 1]], 3, [1], [[1.0]]), "one finite value"),
        (([[0, 1]], 3, [1], [[1.0, np.nan]]), "one finite value"),
    ],
)
def test_rows_that_the_kernel_would_misread_are_refused(arguments, message):
    with pytest.raises(RecsysError, match=message):
        EncodedRows(*arguments)


def test_every_order_of_the_rows_is_as_likely():
    rows, parameters = problem(3, 1, 1, False, 0)
    training = Training(optimiser="sgd", learning_rate=0.1, factor_penalty=0)
    learner = learner_of(rows, training, parameters)
    orders = Counter(tuple(learner.shuffled(epoch)[1]) for epoch in range(3000))
    assert set(orders) == set(permutations(range(3)))
    assert all(430 < count < 570 for count in orders.values())


def test_rows_of_another_model_are_refused():
    with pytest.raises(RecsysError, match="another model"):
        Parameters.of(0, np.zeros(2), np.zeros((2, 1))).score(EncodedRows(np.array([[4]]), 5))
