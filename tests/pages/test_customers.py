import re

import pandas as pd
import pytest

import recsys
from recsys.workspace.datasets import add_dataset, open_dataset
from tests.pages.widgets import labelled


def dataset_of(frame):
    return add_dataset("shop", recsys.Reading(), recsys.import_log(frame))


def plain(element):
    return element.value.replace("\\", "").replace("\u2060", "")


def lists_on(app):
    """Each list's (name, reason) pairs."""
    found = (re.findall(r"\d+\. (.*)  \n.*gray\[(.*)\]\]", plain(m)) for m in app.main.markdown)
    return [each for each in found if each]


@pytest.fixture(scope="module")
def demo():
    log = open_dataset("demo").log
    return log, recsys.fit(log)


def test_a_customer_is_found_with_their_orders_and_the_models_three_lists(open_page, demo):
    log, model = demo
    app = open_page("recommendations", recommendations="Customers")
    orders = log.to_frame().query("type == 'order'")
    counts = orders.groupby("user")["session"].nunique()
    assert counts[labelled(app.selectbox, "Customer").value] == counts.max()

    app = open_page("recommendations", recommendations="Customers", customer="u7")
    own = orders.query("user == 'u7'").sort_values("time", ascending=False)
    assert app.main.dataframe[0].value["Item"].str[-4:].tolist() == own["item"].tolist()
    for shown, kind in zip(lists_on(app), ("next", "again", "new"), strict=True):
        table = model.recommend_for_users("u7", 8, kind=kind, reasons=True).to_frame()
        assert shown == list(zip(table["item_name"], table["reason"], strict=True))
    assert "for next order" in app.main.expander[0].label


def test_what_was_sent_back_is_marked_and_is_not_for_buying_again(open_page):
    frame = pd.DataFrame({
        "invoice": ["1", "1", "C2", "3"], "sku": ["*a*", "b", "*a*", "*a*"],
        "quantity": [2, 1, -2, 1], "customer": ["u", "u", "u", "v"],
        "date": ["2024-05-01", "2024-05-01", "2024-05-02", "2024-05-03"],
    })  # fmt: skip
    address = {"recommendations": "Customers", "customer": "u", "dataset": dataset_of(frame)}
    app = open_page("recommendations", **address)
    assert app.main.dataframe[0].value.to_dict("list") == {
        "Day": ["2024-05-01", ""], "Item": ["↩ *a*", "b"],
    }  # fmt: skip
    assert [[name for name, _ in each] for each in lists_on(app)[1:]] == [["b"], ["*a*"]]


def test_a_log_without_users_is_told_how_to_name_them(open_page):
    dataset = dataset_of(pd.DataFrame({"session": [1, 1], "item": ["a", "b"]}))
    app = open_page("recommendations", recommendations="Customers", dataset=dataset)
    assert "choose their column as **User**" in app.main.info[0].value


def test_a_sessions_reasons_draw_on_its_customers_earlier_orders(open_page, demo):
    frame = demo[0].to_frame().query("user == 'u7' and type == 'order'")
    session = frame[frame.duplicated("item")]["session"].iloc[-1]
    app = open_page("recommendations", recommendations="Reasons", session=session, list="orders")
    assert app.main.dataframe[0].value["Main reason"].str.match("Bought|Goes with the cust").any()
    assert "learned from this log, for orders" in app.main.expander[0].label
    app = open_page("recommendations", session=session)
    assert "Customer u7's earlier visits count" in plain(app.main.caption[-1])
