"""A page's figures say what their titles say."""

from pathlib import Path

import pytest

import recsys
from recsys.ui.common import score
from recsys.workspace.datasets import add_dataset, open_dataset
from recsys.workspace.runs import record_run
from tests.logs import frame_of, log_of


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
    rules = open_page("neighbours", dataset=dataset, neighbours="Bought together")
    assert set(rules.main.dataframe[0].value["Item"]) == {f"{item}1", f"{item}2"}
    basket = open_page("neighbours", dataset=dataset, neighbours="Basket", basket='{"bought1": 1}')
    assert (set(basket.main.dataframe[0].value["Item"]) == {"bought2"}) == bool(kind)
    for app in (rules, basket):
        assert any(said in each.value for each in (*app.main.caption, *app.main.info))


def test_a_mistyped_item_is_named_and_left_out(open_page):
    def typed(text):
        return open_page("recommendations", **{"from": "Type one in", "typed": text})

    app, sound = typed("1008, 10o8:cart, 17"), typed("1008.0")
    assert ["10o8" in each.value for each in app.main.warning] == [True, False]
    for found, wanted in zip(app.main.dataframe, sound.main.dataframe, strict=True):
        assert found.value.equals(wanted.value)
    assert not typed("10o8").main.dataframe


@pytest.mark.parametrize("view", ["Ranked", "Session pairs"])
def test_a_locked_weight_of_zero_empties_nothing(open_page, view):
    address = {"settings": '{"type_weights": {"order": 0}}', "neighbours": view}
    app = open_page("neighbours", dataset=dataset_of(pairs(2, "a", range(9))), **address)
    table = app.main.dataframe[0].value
    assert len(table)
    assert view == "Ranked" or set(table["Verdict"]) == {"counted"}


def test_a_window_that_leaves_nothing_is_named(open_page):
    dataset = dataset_of(pairs(0, "a", range(9)))
    for page in ("neighbours", "recommendations"):
        app = open_page(page, dataset=dataset, settings='{"window": "0s"}')
        assert "time window 0s" in app.main.error[0].value


@pytest.mark.parametrize("view", ["Ranked", "Graph", "Session pairs"])
def test_a_recipe_without_matrices_says_where_to_look(open_page, view):
    app = open_page("neighbours", recipe="history", neighbours=view)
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
