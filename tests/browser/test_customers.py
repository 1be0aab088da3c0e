"""A shop's week in Chromium: add an export, and look a customer up."""

from playwright.sync_api import expect

from tests.driving import go_to, settle, upload

HEADER = "invoice,sku,name,quantity,date,customer\n"
FIRST = "1,a,Tent,1,2024-05-01,ann\n1,b,Mat,2,2024-05-01,ann\n2,c,Lamp,1,2024-05-02,bo\n"
SECOND = "2,c,Lamp,1,2024-05-02,bo\nC3,a,Tent,-1,2024-05-08,ann\n4,b,Mat,1,2024-05-09,bo\n"


def test_a_return_in_next_weeks_export_shows_on_the_customers_orders(page, server, tmp_path):
    for name, rows in (("first.csv", FIRST), ("second.csv", SECOND)):
        (tmp_path / name).write_text(HEADER + rows)
    upload(page, server, tmp_path / "first.csv")
    page.get_by_role("radio", name="Datasets").click()
    settle(page)
    page.get_by_role("button", name="Add an export", disabled=False).first.click()
    page.get_by_text("Adding to").wait_for()
    settle(page)
    page.locator("input[type=file]").set_input_files(tmp_path / "second.csv")
    page.get_by_test_id("stBaseButton-primary").filter(has_text="Add").click()
    page.get_by_text("Purchases sent back in full: 1").wait_for()

    go_to(page, "What to show")
    page.get_by_role("radio", name="Customers").click()
    box = page.get_by_role("combobox", name="Customer")
    box.fill("ann")
    box.press("Enter")
    page.get_by_text("sent back in full (1 here)").wait_for()
    page.get_by_test_id("stDataFrame").get_by_text("↩ Tent · a").wait_for(state="attached")
    again = page.get_by_test_id("stMain").get_by_role("list").nth(1)
    expect(again.get_by_role("listitem")).to_contain_text(["Mat"])
    expect(again).not_to_contain_text("Tent")
