"""The Products page shows what the package gives."""

import json

import pandas as pd
import pytest

import recsys
from recsys.workspace.datasets import add_dataset, open_dataset
from tests.pages.test_recipes import dataset_of
from tests.pages.widgets import labelled, press

NAMES = {"a": "Green *tent*", "b": "Pegs", "c": "Mat", "old": "Lamp", "POST": "Postage"}


@pytest.fixture
def shop():
    rows = [
        (order, item, pd.Timestamp("2024-01-01") + pd.Timedelta(days=2 * order))
        for order in range(100)
        for item in ["a", "b", "c", "POST", *["old"] * (order < 9)]
    ]
    products = pd.DataFrame([*NAMES.items(), ("new", "Green tent XL")], columns=["sku", "name"])
    events = pd.DataFrame(rows, columns=["invoice", "sku", "date"])
    log = recsys.import_log(events, products=products.assign(price=2.5, category="Camping"))
    return add_dataset("shop", recsys.Reading(), log)


def cards(app):
    return [each.label.replace("\\", "")[2:-2] for each in app.button if "card" in str(each.key)]


def said(elements):
    return " ".join(each.value for each in elements).replace("\\", "")


def test_a_list_has_names_prices_and_reasons_and_one_click_keeps_fees_out(open_page, shop):
    app = open_page("products", dataset=shop, item="b")
    assert set(cards(app)[:3]) == {"Green *tent*", "Mat", "Postage"}
    assert "2.50 · Camping" in said(app.markdown)
    assert "Bought together in 100 orders" in said(app.caption)
    assert "recent best sellers: Recall@8" in said(app.markdown)
    assert "Postage" not in cards(press(app, "Keep fees out"))
    assert not app.main.warning
    assert press(app, "**Mat**").session_state["link"]["item"] == "c"


def test_a_product_without_events_is_found_and_has_alternatives(open_page, shop):
    app = open_page("products", dataset=shop, item="new", shelf="similar")
    assert "no events yet" in said(app.caption)
    assert cards(app)[0] == "Green *tent*"


def test_each_rule_shows_what_it_removes_and_costs(open_page, shop):
    app = open_page("products", dataset=shop, products="Rules")
    table = press(press(app, "Keep inactive items out"), "Keep fees out").dataframe[0].value
    assert table.removes.tolist() == [2, 1]
    assert table.such_as[1] == "Postage · POST"
    rules = json.loads(app.session_state["link"]["settings"])["list_rules"]
    expected = recsys.rule_effects(open_dataset(shop).log, list_rules=rules)
    assert table.gain.tolist() == [row["gain"] for row in expected]
    labelled(app.file_uploader, "Stock file").set_value(("s.csv", b"a\nb\n", "text/csv")).run()
    assert app.dataframe[0].value.rule[2] == "only a, b"


def test_bundles_follow_the_rules(open_page, shop):
    settings = json.dumps({"list_rules": [{"kind": "fees"}]})
    app = open_page("products", dataset=shop, products="Bundles", settings=settings)
    assert app.dataframe[0].value.orders.tolist() == [100, 9]
    assert set(app.dataframe[0].value.bundle[0].split(" + ")) == {"Green *tent*", "Pegs", "Mat"}
    labelled(app.number_input, "Minimum support").set_value(10).run()
    assert len(app.dataframe[0].value) == 1


@pytest.mark.parametrize("log", ["shop", "one event", "baskets"])
def test_every_view_draws_on_any_log(open_page, log):
    dataset, settings = dataset_of(log), json.dumps({"list_rules": [{"kind": "fees"}]})
    for view in ("Lists", "Rules", "Bundles"):
        assert not open_page(
            "products", dataset=dataset, products=view, settings=settings
        ).main.error
