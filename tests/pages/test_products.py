"""The shop window and the page for a product show what the package gives."""

import json

import pandas as pd
import pytest

import recsys
from recsys.ui.common.text import plain
from recsys.workspace.datasets import add_dataset, open_dataset
from tests.pages.widgets import column, labelled, listed, press, said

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


@pytest.mark.parametrize("page", ["home", "products"])
def test_a_list_has_names_prices_and_reasons_and_one_click_keeps_fees_out(open_page, shop, page):
    app, title = open_page(page, dataset=shop, item="b"), "Bought together"
    log = open_dataset(shop).log
    assert column(app, title) == recsys.fit(log).recommend_for_items("b", 8).to_dict()["b"]
    assert set(column(app, title, "name")[:3]) == {"Green *tent*", "Mat", "Postage"}
    first = listed(app)[title][0]
    assert (first["price"], first["reason"]) == ("2.50", "Bought together in 100 orders")
    text = said([*app.markdown, *app.caption])
    assert "2.50 · Camping" in text
    assert recsys.evaluate_items(log, goal=recsys.Goal(k=8)).verdict in text
    assert "POST" not in column(press(app, "Keep fees out"), title)
    assert "Keep fees out" not in [each.label for each in app.button]


def test_the_shop_window_opens_on_a_product_and_leads_to_the_import(open_page, shop):
    app = open_page("home", dataset=shop)
    assert said(app.title) in {"Green *tent*", "Pegs", "Mat"}
    assert press(app, "Load your own file").file_uploader


def test_every_view_starts_on_one_product_though_a_fee_is_more_frequent(open_page):
    rows = [(n, item) for n in range(60) for item in ["POST", "ab"[n % 3 == 0], "cde"[n % 3]]]
    events = pd.DataFrame(rows, columns=["invoice", "sku"])
    log = recsys.import_log(events.assign(description=events["sku"].replace("POST", "Postage")))
    dataset = add_dataset("fees", recsys.Reading(), log)
    assert said(open_page("home", dataset=dataset).title) == "a"
    for view in ("Lists", "Neighbours"):
        app = open_page("products", dataset=dataset, products=view)
        assert labelled(app.selectbox, "Item").value.startswith("a")
    for address, first in (({}, "p1: a"), ({"item": "d"}, "p1: d")):
        app = open_page("products", dataset=dataset, products="Basket", **address)
        assert app.main.slider[0].label.replace("\\", "").startswith(first)


def test_the_verdicts_say_which_lists_and_how_many_labels_the_rules_keep_out(open_page, shop):
    rules, log = [{"kind": "fees"}], open_dataset(shop).log
    app = open_page("experiments", dataset=shop, settings=json.dumps({"list_rules": rules}))
    text = said([*app.main.success, *app.main.info, *app.main.warning])
    assert recsys.evaluate_items(log, goal=recsys.Goal(k=8), list_rules=rules).verdict in text
    assert "The products' “bought together” lists" in text
    assert "On lists for sessions, blend" in text
    labels = recsys.hold_out(log).labels
    fees = labels.item_ids.take(labels.item).to_pylist().count("POST")
    assert f"keep out the items of {fees} of the {len(labels)} labels" in text
    assert not recsys.evaluate(log).rule_notes()


def test_a_shop_of_orders_takes_away_named_products_lists_or_sessions_orders(open_page, shop):
    table = open_page("export", dataset=shop, export="Lists").main.table[0].value
    assert table["item\\_name"][0] == plain(NAMES[table["item"][0]])
    assert "neighbour" in table
    app = open_page("export", dataset=shop, export="Lists", lists_for="sessions")
    assert labelled(app.selectbox, "Lists").value == "orders"
    assert "Kaggle" not in said([*app.main.markdown, *app.main.caption])


def test_submit_warns_of_fees(cli, shop, tmp_path):
    command = "submit", f"dataset:{shop}", "--recipe", "classic", "-o", tmp_path / "s.csv"
    assert "look like fees" in cli(*command).err
    assert "look like fees" not in cli(*command, "--exclude-fees").err


def test_a_product_without_events_is_found_and_has_alternatives(open_page, shop):
    app = open_page("products", dataset=shop, item="new")
    assert "no events yet" in said(app.caption)
    assert column(app, "Similar")[0] == "a"


def test_more_support_changes_the_list_and_says_how(open_page):
    app = open_page("products", item="1008")
    before = column(app, "Bought together")
    labelled(app.select_slider, "Minimum support").set_value(50).run()
    marks = {each["id"]: each["change"] for each in listed(app)["Bought together"]}
    assert (
        {id_ for id_, mark in marks.items() if mark == "new"} == set(marks) - set(before) != set()
    )
    assert "really worse than the start" in said(app.caption)
    assert column(press(app, "Reset"), "Bought together") == before


def test_each_rule_shows_what_it_removes_and_costs(open_page, shop):
    app = open_page("products", dataset=shop, products="List rules")
    table = press(press(app, "Keep inactive items out"), "Keep fees out").table[0].value
    assert table["Items removed"].tolist() == [2, 1]
    assert table["Such as"][1] == "Postage · POST"
    rules = json.loads(app.session_state["link"]["settings"])["list_rules"]
    expected = recsys.rule_effects(open_dataset(shop).log, list_rules=rules)
    gains = [float(cell.replace("\\", "").split()[0]) for cell in table.iloc[:, 3]]
    assert gains == pytest.approx([row["gain"] for row in expected], abs=0.05)
    labelled(app.selectbox, "Encoding").select("cp949").run()
    stock = "a\nb\n텐트\n".encode("cp949")
    labelled(app.file_uploader, "Stock file").set_value(("s.csv", stock, "text/csv")).run()
    assert app.table[0].value["Rule"][2] == "only a, b, 텐트"


def test_bundles_follow_the_rules(open_page, shop):
    settings = json.dumps({"list_rules": [{"kind": "fees"}]})
    address = {"products": "Bundles", "size": "Three or more", "settings": settings}
    app = open_page("products", dataset=shop, **address)
    assert column(app, "Bundles", "figure") == ["100.00%", "9.00%"]
    assert {name for _, name in column(app, "Bundles", "items")[0]} == {
        "Green *tent*",
        "Pegs",
        "Mat",
    }
    labelled(app.number_input, "Minimum support").set_value(10).run()
    assert len(listed(app)["Bundles"]) == 1
