"""A shop's owner keeps postage out, and walks from product to product."""

import pandas as pd
from playwright.sync_api import expect

from tests.driving import go_to, settle, upload


def test_one_click_keeps_postage_out_and_a_new_product_is_found(page, server, tmp_path):
    names = {"1": "Green tent", "2": "Pegs", "3": "Foam mat", "POST": "Postage"}
    rows = [(order, item, f"2024-01-{1 + order % 28:02}") for order in range(60) for item in names]
    pd.DataFrame(rows, columns=["invoice", "sku", "date"]).to_csv(tmp_path / "orders.csv")
    products = pd.DataFrame([*names.items(), ("9", "Green tent XL")], columns=["sku", "name"])
    products.to_csv(tmp_path / "products.csv", index=False)
    upload(page, server, tmp_path / "orders.csv", tmp_path / "products.csv")
    go_to(page, "What goes with it")
    expect(page.get_by_role("button", name="Postage")).to_be_visible()
    page.get_by_role("button", name="Keep fees out").click()
    expect(page.get_by_role("button", name="Postage")).to_have_count(0)
    settle(page)

    picker = page.get_by_test_id("stMain").get_by_role("combobox")
    picker.fill("XL")
    picker.press("Enter")
    expect(page.get_by_text("it has no events yet")).to_be_visible()
    settle(page)
    page.get_by_role("button", name="Pegs").click()
    expect(page.get_by_text("Bought together in 60 orders")).to_have_count(2)
