"""Ranking learns whatever the number of an item's attributes."""

import numpy as np
import pandas as pd
import pytest

import recsys
from recsys.fm.objectives.ranking import Ranking
from recsys.fm.parameters import Parameters
from recsys.fm.rows import EncodedRows
from recsys.fm.settings import Training
from recsys.fm.solvers.base import Diverged, Fit
from recsys.fm.solvers.descent import Descent


def shop_with(n_traits):
    """Synthetic orders, each of four items from one of 20 shelves of ten, or now and then any."""
    random = np.random.default_rng(0)
    shelved = [10 * random.integers(20) + random.choice(10, 4, replace=False) for _ in range(1000)]
    items = np.where(random.random(4000) < 0.2, random.integers(200, size=4000), np.ravel(shelved))
    orders = np.arange(1000).repeat(4)
    rows = {"session": orders, "item": items, "ts": 1_700_000_000 + 600 * orders, "type": "order"}
    rows["category"] = [f"aisle {item // 20}" for item in items]
    rows["price"] = random.uniform(1, 50, 200).round(2)[items]
    rows |= {f"trait {n}": random.choice([*"abcd"], 200)[items] for n in range(n_traits)}
    return recsys.read_log(pd.DataFrame(rows))


def ranked(log, **training):
    settings = {"task": {"objective": "ranking"}, "training": {"baselines": False, **training}}
    return recsys.train_fm(log, settings)


@pytest.mark.parametrize(("n_traits", "optimiser"), [(0, None), (8, None), (150, None), (8, "sgd")])
def test_the_default_rate_suits_any_number_of_attributes(n_traits, optimiser):
    log = shop_with(n_traits)
    model = ranked(log, optimiser=optimiser)
    report = model.report
    assert len(report.preparation.fields) >= n_traits + 3
    assert report.model.bpr_loss < 0.6
    assert report.curve[-1]["training_loss"] < report.curve[0]["training_loss"]
    assert np.abs(model.predict(log).values).max() < 50


def test_the_two_rows_of_a_pair_take_equal_and_opposite_steps():
    rows = EncodedRows(np.array([[0, 1, 2], [0, 3, 4]]), 5, np.array([True, False]), is_paired=True)
    first = Parameters.of(0, np.zeros(5), np.full((5, 2), 0.5))
    training = Training(learning_rate=1, weight_penalty=0, factor_penalty=0)
    solver = Descent(Ranking(), rows, Fit(first, training))
    solver.step_through(np.arange(2, dtype=np.int32))
    moved = solver.parameters.factors - first.factors
    np.testing.assert_allclose(moved[:, 0], [0, 0.5, 0.5, -0.5, -0.5], atol=1e-6)
    np.testing.assert_allclose(solver.parameters.weights, [0, 0.5, 0.5, -0.5, -0.5], atol=1e-6)


def test_a_loss_that_settles_above_a_guess_gives_advice_and_no_model():
    losses = []

    def watch(step):
        losses.extend([step.point["training_loss"]] if step.point else [])

    training = {"optimiser": "sgd", "learning_rate": 0.016, "factor_penalty": 0.0005, "epochs": 6}
    settings = {"task": {"objective": "ranking"}, "training": training}
    with pytest.raises(Diverged, match="Lower the learning rate"):
        recsys.train_fm(shop_with(40), settings, watch)
    assert len(losses) == 6  # No point was bad enough to end it early.
    assert np.log(2) < losses[-1] < 2
