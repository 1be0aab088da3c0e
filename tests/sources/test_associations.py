import numpy as np
import pandas as pd
import pytest
from mlxtend.frequent_patterns import apriori, association_rules
from scipy.stats import chi2_contingency

from recsys.sources.covisit.associations import (
    MEASURES,
    associates,
    basket,
    default_support,
    purchases_of,
    sessions_behind,
    strongest_rules,
)
from tests.logs import log_of
from tests.otto_shaped import otto_shaped


@pytest.fixture(scope="module")
def log():
    return otto_shaped(4000, 60, seed=3)


@pytest.fixture(scope="module")
def held(log):
    """sessions × items."""
    table = np.zeros((log.n_sessions, log.n_items), int)
    table[np.repeat(np.arange(log.n_sessions), log.lengths), log.item] = 1
    return table


def test_rules_equal_mlxtends(log, held):
    frame = pd.DataFrame(held > 0, columns=log.item_ids.to_pylist())
    sets = apriori(frame, 4.5 / log.n_sessions, use_colnames=True, max_len=2)
    theirs = association_rules(sets, metric="support", min_threshold=0)
    theirs.index = [(*a, *b) for a, b in zip(theirs.antecedents, theirs.consequents, strict=True)]
    ours = (
        strongest_rules(log, min_sessions=5, top=10**6).to_pandas().set_index(["item", "neighbour"])
    )
    assert len(ours) > 100
    assert set(ours.index) == set(theirs.index)
    for measure in ("support", "confidence", "lift"):
        assert ours[measure].to_dict() == pytest.approx(theirs[measure].to_dict())


@pytest.mark.parametrize("by", MEASURES)
def test_one_items_rules_are_the_catalogues_best_for_it(log, by):
    every = strongest_rules(log, by, 3, 10**6).to_pandas()
    assert every[by].round(9).is_monotonic_decreasing
    expected = every[every["item"] == "7"].head(5).reset_index(drop=True)
    pd.testing.assert_frame_equal(associates(log, 7, by, 3, 5).to_pandas(), expected)
    pd.testing.assert_frame_equal(strongest_rules(log, by, 3, 9).to_pandas(), every.head(9))


def test_surprise_is_the_g_statistic(log, held):
    for rule in associates(log, 7, "surprise", top=5).to_pylist():
        table = pd.crosstab(held[:, 7], held[:, int(rule["neighbour"])])
        statistic = chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
        assert rule["surprise"] == pytest.approx(statistic)


def test_basket_is_c_times_p(log, held):
    p = np.zeros(log.n_items)
    p[[3, 9, 20]] = 2, 1, -0.5
    totals = held.T @ held @ p
    result = basket(log, {3: 2, 9: 1, 20: -0.5}, top=5)
    assert result.totals.tolist() == totals[result.best].tolist()
    assert result.totals.tolist() == sorted(totals[p == 0], reverse=True)[:5]


def test_sessions_behind_a_pair(log, held):
    assert sessions_behind(log, 3, 9).tolist() == np.flatnonzero(held[:, 3] & held[:, 9]).tolist()


@pytest.mark.parametrize(
    ("types", "kind", "code"), [(4, "orders", 2), (2, "carts", 1), (1, "views", 0)]
)
def test_purchases_are_orders_then_carts_then_views(types, kind, code):
    rows = [
        (s, 10 * each + at, at, each) for s in range(5) for each in range(types) for at in (1, 2)
    ]
    purchases = purchases_of(log_of([*rows, (9, 1, 0, 0)]))
    rules = strongest_rules(purchases.log).to_pandas()
    assert (purchases.kind, set(rules.item)) == (kind, {str(10 * code + 1), str(10 * code + 2)})
    assert set(rules.support) == {1 if code else 5 / 6}


@pytest.mark.parametrize(("sessions_a_pair", "support"), [(1, 1), (3, 2), (5, 4), (9, 8)])
def test_the_default_support_shows_rules(sessions_a_pair, support):
    rows = [(s, s // sessions_a_pair * 2 + at, 0, 2) for s in range(8000) for at in (0, 1)]
    assert default_support(log_of(rows)) == support
