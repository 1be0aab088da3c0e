"""A page's figures say what their titles say."""

from pathlib import Path

import pytest

import recsys
from recsys.ui.common import score
from recsys.workspace.datasets import add_dataset, open_dataset
from recsys.workspace.runs import record_run
from tests.logs import frame_of, log_of
from tests.pages.widgets import column, listed


def dataset_of(source):
    source = frame_of(log_of(source)) if isinstance(source, list) else source
    return add_dataset("log", recsys.Reading(), recsys.import_log(source))


def pairs(kind, first, sessions):
    return [(s, f"{first}{at}", 1.7e9 + 100 * s + at, kind) for s in sessions for at in (1, 2)]


@pytest.mark.parametrize(
    ("kind", "item", "said"),
    [(2, "bought", "count orders"), (1, "bought", "count carts"), (0, "seen", "count views")],
)
def test_bought_together_and_basket_count_purchases(open_page, kind, item, said):
    dataset = dataset_of(pairs(0, "seen", range(30)) + pairs(kind, "bought", range(1)))
    rules = open_page("products", dataset=dataset, products="Bundles")
    assert set(column(rules, "Association rules")) == {f"{item}1", f"{item}2"}
    basket = open_page("products", dataset=dataset, products="Basket", basket='{"bought1": 1}')
    assert (column(basket, "The best items to add") == ["bought2"]) == bool(kind)
    for app in (rules, basket):
        assert any(said in each.value for each in app.caption)


def test_a_mistyped_item_is_named_and_left_out(open_page):
    def typed(text):
        return open_page("recommendations", **{"from": "Type one in", "typed": text})

    app, sound = typed("1008, 10o8:cart, 17"), typed("1008.0")
    assert ["10o8" in each.value for each in app.main.warning] == [True, False]
    assert listed(app) == listed(sound) != {}
    assert not listed(typed("10o8"))


def test_a_locked_weight_of_zero_empties_nothing(open_page):
    address = {"settings": '{"type_weights": {"order": 0}}', "neighbours": "Session pairs"}
    app = open_page("neighbours", dataset=dataset_of(pairs(2, "a", range(9))), **address)
    assert listed(app)["Neighbours"]
    assert any("2 of 2 pairs counted" in each.value for each in app.markdown)


def test_a_window_that_leaves_nothing_is_named(open_page):
    dataset = dataset_of(pairs(0, "a", range(9)))
    for page in ("neighbours", "recommendations"):
        app = open_page(page, dataset=dataset, settings='{"window": "0s"}', session="1")
        assert "time window 0s" in app.main.error[0].value


def test_a_recipe_without_matrices_says_where_to_look(open_page):
    app = open_page("products", recipe="history", products="Neighbours")
    assert "Choose blend or classic" in app.main.info[0].value
    assert not app.error


def test_one_session_gets_no_score(open_page):
    dataset = dataset_of(Path(__file__).parents[1] / "exports" / "one_session_scored.csv")
    app = open_page("experiments", dataset=dataset)
    assert not app.sidebar.metric
    assert not app.sidebar.error
    for shown in (app.sidebar.caption, app.main.error):
        assert any("One session is too few" in each.value for each in shown)


def test_a_run_whose_baskets_were_cut_by_row_is_not_compared():
    rows = [(s, item, 1.7e9 + s, 2) for s in range(60) for item in (1, 2, 3 + s % 4)]
    dataset = open_dataset(dataset_of(rows))
    new, other = (score.record(dataset, recsys.evaluate(dataset.log, n)) for n in ("blend", "otto"))
    assert score.compare_runs(new, other).value == new.metrics["score"] - other.metrics["score"]
    old = record_run("recipe", "old", dataset.listing, recsys.load_recipe("otto"), {"score": 0.5})
    with pytest.raises(recsys.RecsysError, match="other events hidden"):
        score.compare_runs(new, old)
