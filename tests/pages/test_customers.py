import re

import pandas as pd
import pytest

import recsys
from recsys.recommend.scorers.weights import NAMES
from recsys.recommend.settings import USER_LISTS
from recsys.ui.common.goal import HOLDOUT
from recsys.ui.recommendations.learned import TERMS
from recsys.workspace.datasets import add_dataset, open_dataset
from tests.pages.widgets import column, labelled, listed, press, said


def dataset_of(frame):
    return add_dataset("shop", recsys.Reading(), recsys.import_log(frame))


@pytest.fixture(scope="module")
def demo():
    log = open_dataset("demo").log
    return log, recsys.fit(log)


def test_a_customer_is_found_with_their_orders_and_the_models_three_lists(open_page, demo):
    log, model = demo
    app = open_page("recommendations", recommendations="Customer")
    orders = log.to_frame().query("type == 'order'")
    counts = orders.groupby("user")["session"].nunique()
    assert counts[labelled(app.selectbox, "Customer").value] == counts.max()

    app = open_page("recommendations", recommendations="Customer", customer="u7")
    own = orders.query("user == 'u7'").sort_values("time", ascending=False)
    assert column(app, "Orders") == own["item"].tolist()
    assert f"**{own['session'].nunique()} orders**" in said(app.markdown)
    for kind, title in zip(USER_LISTS, ("Next order", "Buy again", "New to them"), strict=True):
        labelled(app.segmented_control, "List").set_value(kind).run()
        assert column(app, title) == model.recommend_for_users("u7", kind=kind).to_dict()["u7"]
        assert all(column(app, title, "reason"))


def test_what_was_sent_back_is_marked_and_is_not_for_buying_again(open_page):
    frame = pd.DataFrame({
        "invoice": ["1", "1", "C2", "3"], "sku": ["*a*", "b", "*a*", "*a*"],
        "quantity": [2, 1, -2, 1], "customer": ["u", "u", "u", "v"],
        "date": ["2024-05-01", "2024-05-01", "2024-05-02", "2024-05-03"],
    })  # fmt: skip
    address = {"recommendations": "Customer", "customer": "u", "dataset": dataset_of(frame)}
    app = open_page("recommendations", **address)
    assert [(each["lead"], each["id"], each["reason"]) for each in listed(app)["Orders"]] == [
        ("2024-05-01", "*a*", "Sent back in full"), ("", "b", ""),
    ]  # fmt: skip
    for kind, title, item in (("again", "Buy again", "b"), ("new", "New to them", "*a*")):
        assert column(open_page("recommendations", customer_list=kind, **address), title) == [item]


def test_postage_that_is_new_to_a_customer_is_kept_out_there(open_page):
    rows = [
        (at, item, f"u{at}") for at in range(40) for item in ["a", "b", "Postage"][: 2 + at % 2]
    ]
    dataset = dataset_of(pd.DataFrame(rows, columns=["invoice", "sku", "customer"]))
    address = {"recommendations": "Customer", "customer": "u0", "customer_list": "new"}
    app = open_page("recommendations", dataset=dataset, **address)
    assert column(app, "New to them") == ["Postage"]
    assert column(press(app, "Keep fees out"), "New to them") == []


def test_a_log_without_users_is_told_how_to_name_them(open_page):
    dataset = dataset_of(pd.DataFrame({"session": [1, 1], "item": ["a", "b"]}))
    app = open_page("recommendations", recommendations="Customer", dataset=dataset)
    assert "choose their column as **User**" in app.main.info[0].value


def test_a_sessions_reasons_draw_on_its_customers_earlier_orders(open_page, demo):
    frame = demo[0].to_frame().query("user == 'u7' and type == 'order'")
    session = frame[frame.duplicated("item")]["session"].iloc[-1]
    app = open_page("recommendations", session=session, list="orders")
    reasons = column(app, "What to show next", "reason")
    assert any(re.match("Bought|Goes with the cust", each) for each in reasons)
    for total, *parts in column(app, "What to show next", "parts"):
        assert sum(float(amount) for amount, _ in parts) == pytest.approx(float(total[0]), rel=0.05)
    press(app, "Customer u7's earlier visits count too")
    assert labelled(app.selectbox, "Customer").value == "u7"


def test_a_held_out_sessions_hits_are_what_came_next(open_page, demo):
    split = recsys.hold_out(demo[0], HOLDOUT)
    lists = recsys.fit(split.train).recommend(split.visible).to_dict("carts")
    app, found = open_page("recommendations", list="carts"), []
    frames = demo[0].to_frame(), split.visible.to_frame()
    for session in labelled(app.selectbox, "Session").options[:5]:
        labelled(app.selectbox, "Session").select(session).run()
        whole, seen = (frame[frame["session"] == session] for frame in frames)
        wanted = set(whole[len(seen) :].query("type == 'cart'")["item"])
        assert column(app, "What to show next") == lists[session]
        assert set(column(app, "What came next")) == wanted
        found.append({each["id"] for each in listed(app)["What to show next"] if each["hit"]})
        assert found[-1] == wanted & set(lists[session])
    assert any(found)


def test_every_learned_weight_is_put_in_words(open_page, demo):
    assert {term for part, term in NAMES if part != "source"} == set(TERMS)
    app = open_page("recommendations", recommendations="What it learned", weights="orders")
    weights = demo[1].learned_weights().query("list == 'orders'")
    factors = sorted(f"×{factor:.2f}" for factor in weights["factor"])
    assert sorted(column(app, "Learned weights", "figure")) == factors
