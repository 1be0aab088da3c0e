"""A shop's week in Chromium: add an export, and look a customer up."""

from playwright.sync_api import expect

from tests.driving import go_to, open_view, places, settle, upload

HEADER = "invoice,sku,name,quantity,date,customer\n"
FIRST = "1,a,Tent,1,2024-05-01,ann\n1,b,Mat,2,2024-05-01,ann\n2,c,Lamp,1,2024-05-02,bo\n"
SECOND = "2,c,Lamp,1,2024-05-02,bo\nC3,a,Tent,-1,2024-05-08,ann\n4,b,Mat,1,2024-05-09,bo\n"


def test_a_return_in_next_weeks_export_shows_on_the_customers_orders(page, server, tmp_path):
    for name, rows in (("first.csv", FIRST), ("second.csv", SECOND)):
        (tmp_path / name).write_text(HEADER + rows)
    upload(page, server, tmp_path / "first.csv")
    go_to(page, "My data")
    open_view(page, "Import")
    page.get_by_role("button", name="Add an export", disabled=False).first.click()
    page.get_by_text("Adding to").wait_for()
    settle(page)
    page.locator("input[type=file]").set_input_files(tmp_path / "second.csv")
    page.get_by_role("button", name="Add", exact=True).click()
    page.get_by_text("Loaded:").wait_for()
    go_to(page, "My data")
    open_view(page, "Receipt")
    page.get_by_text("Purchases sent back in full: 1").wait_for()

    go_to(page, "What to show")
    open_view(page, "Customer")
    box = page.get_by_role("combobox", name="Customer")
    box.fill("ann")
    box.press("Enter")
    orders = page.get_by_role("list", name="Orders").get_by_role("listitem")
    expect(orders.filter(has_text="Sent back in full")).to_contain_text("Tent")
    page.get_by_role("radio", name="Buy again").click()
    expect(places(page, "Buy again")).to_have_text(["Mat"])
