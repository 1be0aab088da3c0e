"""Typed sessions, sessions without events, and settings that leave nothing to count."""

from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pytest

import recsys
from recsys import RecsysError
from recsys.core import memory
from recsys.core.progress import silent
from recsys.data.catalogue import Catalogue
from recsys.recommend.learning import scorer_of
from recsys.recommend.reranking.examples import gather
from recsys.recommend.typed import typed_session
from tests.logs import frame_of, log_of, rows_of


@pytest.fixture(scope="module")
def shop():
    return recsys.demo_shop(600, seed=5)


@pytest.fixture(scope="module")
def model(shop):
    return recsys.fit(shop)


@pytest.fixture(scope="module")
def orders(shop):
    return log_of([(*row[:3], 2) for row in rows_of(shop)])


@pytest.mark.parametrize(
    "items",
    ["1002", 1002, 1002.0, ["1002.0"], [" 1002"], [Decimal("1002.00")], np.float32([1002])],
    ids=repr,
)
def test_one_item_may_be_given_in_any_spelling(model, items):
    wanted = model.recommend_one(["1002"])
    assert "1002" in wanted
    assert model.recommend_one(items) == wanted
    assert [each.item for each in recsys.explain(model, items, "click")] == wanted


def test_one_type_serves_every_item(model):
    wanted = model.recommend_one(["1002", "1008"], ["cart", "cart"])
    assert model.recommend_one(pd.Series([1002.0, 1008.0]), "cart") == wanted
    assert model.recommend_one(iter([1002, 1008]), np.array(["Cart", "carts"])) == wanted
    assert typed_session(model.scorer, model.catalogue, [1002, 1008], "cart").type.tolist() == [
        1,
        1,
    ]


@pytest.mark.parametrize("name", ["blend", "classic", "history"])
def test_an_unknown_item_is_never_listed(shop, name):
    model = recsys.fit(shop, name)
    assert model.recommend_one(["1002", "10o8"])[0] == "1002"
    assert {*model.recommend_one(["10o8", "x"])} <= {*shop.item_ids.to_pylist()}


@pytest.mark.parametrize(
    ("items", "message"),
    [
        ("1002, 1008", "no item '1002, 1008'. Give a list"),
        ([], "at least one item"),
        ([None], "not an item id"),
        ([float("nan")], "not an item id"),
        ([["1002"]], "not an item id"),
        (b"1002", "not an item id"),
    ],
)
def test_what_is_no_session_is_refused(model, items, message):
    for call in (model.recommend_one, lambda it: recsys.explain(model, it)):
        with pytest.raises(RecsysError, match=message):
            call(items)


def test_a_model_whose_ids_were_saved_as_decimals_knows_both_spellings(model):
    decimals = pc.binary_join_element_wise(model.catalogue.ids, ".0", "")
    old = replace(model, catalogue=Catalogue(decimals))
    wanted = [f"{id_}.0" for id_ in model.recommend_one(["1002"])]
    assert old.recommend_one(["1002"]) == old.recommend_one(["1002.0"]) == wanted
    assert [each.item for each in recsys.explain(old, [1002])] == wanted


@pytest.mark.parametrize("name", ["blend", "otto"])
def test_a_weight_of_zero_does_not_silence_a_logs_only_type(orders, name):
    def results(weight):
        recipe = recsys.load_recipe(name, type_weights={"order": weight})
        lists = recsys.fit(orders, recipe).recommend(orders).to_frame()
        return lists, *(recsys.neighbours(orders, recipe, each.name) for each in recipe.matrices)

    for found, wanted in zip(results(0), results(1), strict=True):
        assert len(wanted)
        pd.testing.assert_frame_equal(found, wanted)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--window", "0s"], "time window 0s"),
        (["--type-weights", "click=0,cart=0"], "clicks and carts weigh 0"),
    ],
)
@pytest.mark.parametrize("command", ["neighbours", "submit"])
def test_settings_that_leave_nothing_are_refused(cli, tmp_path, command, options, cause):
    log = log_of([(s, at, 100 * s + at, at % 2) for s in range(9) for at in range(3)])
    frame_of(log).to_csv(tmp_path / "log.csv", index=False)
    printed = cli(command, tmp_path / "log.csv", "-o", tmp_path / "out.csv", *options, code=2)
    assert cause in " ".join(printed.err.split())
    assert not (tmp_path / "out.csv").exists()


def test_an_empty_table_names_its_cause(shop):
    clicks = log_of([(*row[:3], 0) for row in rows_of(shop)])
    with pytest.raises(RecsysError, match="pairs carts and orders, and the log has none"):
        recsys.neighbours(clicks, matrix="buy-to-buy")
    with pytest.raises(RecsysError, match="no session holds two different items"):
        recsys.neighbours(log_of([(0, 1, 0, 0), (1, 2, 0, 0)]))
    with pytest.raises(RecsysError, match=r"'popular' counts no pairs.*such as blend"):
        recsys.neighbours(shop, "popular")


def test_a_score_of_such_settings_says_so(shop):
    weights = dict.fromkeys(("click", "cart", "order", "like"), 0)
    assert "nothing to count" in recsys.evaluate(shop, type_weights=weights).notes()[-1]
    assert "nothing to count" not in " ".join(recsys.evaluate(shop).notes())


def test_examples_that_cannot_fit_are_refused(shop, monkeypatch):
    scorer = scorer_of(shop, recsys.load_recipe("fm"))
    monkeypatch.setattr(memory, "available_memory", lambda: 1_000_000)
    with pytest.raises(RecsysError, match=r"reranker's examples needs about.*most_sessions"):
        gather(shop, scorer, {0}, recsys.Goal(), silent)
