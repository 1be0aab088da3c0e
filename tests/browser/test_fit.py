"""Text keeps to its place at 1280×720."""

import pandas as pd
from playwright.sync_api import expect

from tests.driving import finish, go_to, open_view, scrolls_sideways, slider


def test_a_wide_files_preview_fits_and_its_ids_stay_whole(page, server, tmp_path):
    rows = [(f"SO-{10_000 + n // 3}", f"A-{n % 7}", "long name " * 9) for n in range(90)]
    lines = pd.DataFrame(rows, columns=["Order No", "SKU", "Product Name"])
    lines = lines.assign(**{f"extra {n}": "x" * 300 for n in range(9)})
    lines.to_csv(file := tmp_path / "wide.csv", index=False)
    page.goto(f"{server.url}/data?data=Import")
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_text("SO-10000 · SO-10001")).to_be_visible()
    finish(page)
    assert not scrolls_sideways(page)
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("list", name="Bought together")).to_be_visible()
    go_to(page, "Take it away")
    open_view(page, "Lists", "Sessions")
    finish(page)
    expect(page.get_by_text("SO-10000").first).to_have_css("white-space", "nowrap", timeout=9000)


def test_a_sliders_ends_do_not_cover_the_next_label(page, server):
    page.goto(f"{server.url}/products?products=Neighbours")
    finish(page)
    slider(page, "Time window").focus()
    expect(page.get_by_test_id("stSliderTickBar").first).to_have_css("visibility", "hidden")
