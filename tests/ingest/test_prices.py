import numpy as np
import pandas as pd
import pytest

import recsys
from recsys import Reading, RecsysError
from recsys.data.assemble import concat
from recsys.data.store import open_log, save_log

EVENTS = pd.DataFrame(
    {
        "session": [1, 1, 2, 2, 3, 3, 3],
        "item": list("ababacd"),
        "UnitPrice": ["2.5", "n/a", "2.5", "-4", "9", "$1,200.00", None],
    }
)
PRODUCTS = pd.DataFrame({"item": list("abc"), "list_price": [3, 7, 5], "RRP": [30, 70, 50]})
NAN = float("nan")


def prices(events=EVENTS, products=None, **columns):
    found = recsys.read_log(events, Reading(columns=columns), products=products).item_prices
    return found if found is None else pytest.approx(found.tolist(), nan_ok=True)


def test_an_item_takes_its_most_frequent_price_and_else_the_product_tables():
    assert prices() == [2.5, NAN, 1200, NAN]
    assert prices(products=PRODUCTS) == [2.5, 7, 1200, NAN]
    assert prices(EVENTS[["session", "item"]], PRODUCTS) == [3, 7, 5, NAN]
    assert prices(EVENTS[["session", "item"]]) is None


def test_the_price_column_can_be_chosen_in_either_table_or_left_out():
    assert prices(products=PRODUCTS, price="rrp") == [30, 70, 50, NAN]
    assert prices(EVENTS.rename(columns={"UnitPrice": "x"}), price="x") == [2.5, NAN, 1200, NAN]
    assert prices(products=PRODUCTS, price="") is None
    with pytest.raises(RecsysError, match="has a column 'cost' for the price"):
        prices(products=PRODUCTS, price="cost")


def test_prices_stay_with_their_items(tmp_path):
    log = recsys.read_log(EVENTS)
    assert "UnitPrice" in log.column_names
    save_log(log, tmp_path / "log")
    recsys.fit(log, "popular").save(tmp_path / "model.npz")
    for catalogue in (
        open_log(tmp_path / "log").catalogue,
        recsys.load_model(tmp_path / "model.npz").catalogue,
    ):
        np.testing.assert_array_equal(catalogue.prices, [2.5, NAN, 1200, NAN])
    other = recsys.read_log(pd.DataFrame({"session": 9, "item": ["aa", "d"], "price": [6, 8]}))
    np.testing.assert_array_equal(concat([log, other]).item_prices, [2.5, 6, NAN, 1200, 8])
    joined = log.catalogue.joined(other.catalogue)[0]
    np.testing.assert_array_equal(joined.prices, [2.5, NAN, 1200, NAN, 6])
