"""A shop's owner keeps postage out, and walks from product to product."""

import pandas as pd
from playwright.sync_api import expect

import recsys
from tests.driving import go_to, places, settle, upload


def test_one_click_keeps_postage_out_and_a_new_product_is_found(page, server, tmp_path):
    names = {"1": "Green tent", "2": "Pegs", "3": "Foam mat", "POST": "Postage"}
    rows = [(order, item, f"2024-01-{1 + order % 28:02}") for order in range(60) for item in names]
    pd.DataFrame(rows, columns=["invoice", "sku", "date"]).to_csv(tmp_path / "orders.csv")
    products = pd.DataFrame([*names.items(), ("9", "Green tent XL")], columns=["sku", "name"])
    products.to_csv(tmp_path / "products.csv", index=False)
    upload(page, server, tmp_path / "orders.csv", tmp_path / "products.csv")
    go_to(page, "What goes with it")
    expect(places(page, "Bought together").filter(has_text="Postage")).to_be_visible()
    page.get_by_role("button", name="Keep fees out").click()
    expect(page.get_by_role("link", name="Postage")).to_have_count(0)
    settle(page)

    picker = page.get_by_test_id("stMain").get_by_role("combobox")
    picker.fill("XL")
    picker.press("Enter")
    expect(page.get_by_text("it has no events yet")).to_be_visible()
    settle(page)
    places(page, "Bought together").filter(has_text="Pegs").click()
    expect(
        page.get_by_role("list", name="Bought together").get_by_text("in 60 orders")
    ).to_have_count(2)


def test_the_app_opens_on_a_product_with_its_list_and_verdict_in_sight(page, server):
    page.goto(server.url)
    expect(places(page, "Bought together")).to_have_count(8)
    load = page.get_by_role("button", name="Load your own file")
    for part in (
        places(page, "Bought together").last,
        page.get_by_text("strongest baseline"),
        load,
    ):
        expect(part).to_be_in_viewport(ratio=1)
    name = places(page, "Bought together").first.inner_text()
    places(page, "Bought together").first.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(name)


def test_an_old_link_opens_the_graph_and_a_click_there_moves_to_that_item(page, server):
    page.goto(f"{server.url}/neighbours?neighbours=Graph&item=1008")
    page.get_by_role("figure", name="Graph").get_by_role("button").nth(1).click()
    best = recsys.neighbours(recsys.demo_shop()).query("item == '1008'")["neighbour"].iloc[0]
    page.wait_for_url(f"**/products?*item={best}*")


def test_a_reason_unfolds_and_a_listed_item_leads_to_its_page(page, server):
    page.goto(f"{server.url}/recommendations")
    listed = page.get_by_role("list", name="What to show next")
    listed.get_by_role("button").first.press("Enter")
    expect(listed.get_by_text("which is the sum of").first).to_be_visible()
    item = places(page, "What to show next").nth(2).get_attribute("title")
    places(page, "What to show next").nth(2).click()
    expect(places(page, "Similar")).to_have_count(8)
    assert page.get_by_role("combobox", name="Item").input_value().endswith(item)
