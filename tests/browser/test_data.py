"""From a shop's own export to its receipt and overview, in Chromium."""

import json
import os
import subprocess

from playwright.sync_api import expect

from tests.driving import (
    PROGRAM,
    ROOT,
    choose,
    download,
    go_to,
    open_view,
    serving,
    settle,
    slide,
    upload,
)

MARKUP = "![x](http://127.0.0.1:9/x.png) <b>:red[y]</b>"
EXPORT = f"""주간 보고서

고객번호;상품코드;상품명;일시;이벤트;{MARKUP}
u1;007;{MARKUP};01/02/2024 오후 3:05;조회;{MARKUP}
u1;7;텐트;01/02/2024 오후 3:06;{MARKUP};a
u2;7;텐트;02/02/2024 오전 9:00;구매;a
=1+1
"""


def test_an_untidy_export_is_asked_about_accounted_for_and_stays_text(page, server, tmp_path):
    export = tmp_path / "**주문** [a](b).csv"
    export.write_bytes(EXPORT.encode("cp949"))
    page.goto(f"{server.url}/data?data=Import")
    settle(page)
    page.locator("input[type=file]").set_input_files(export)
    expect(page.get_by_text("is not UTF-8 text")).to_be_visible()
    settle(page)
    choose(page, "Encoding", "cp949")
    expect(page.get_by_text("What do these event names mean?")).to_be_visible()
    meaning = page.get_by_placeholder("Choose", exact=True).first
    meaning.scroll_into_view_if_needed()  # Scrolling later would close its list.
    settle(page)
    meaning.click()
    page.get_by_role("option", name="cart").click()
    settle(page)
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_role("button", name="Day/month/year: 01 February 2024").click()
    expect(page.get_by_text("Loaded: 3 events, 0 rows ignored, 1 rejected")).to_be_visible()
    go_to(page, "My data")
    open_view(page, "Receipt")
    expect(page.get_by_text("from 2024-02-01 15:05:00 to 2024-02-02 09:00:00")).to_be_visible()
    settle(page)

    rejects = download(page, page.get_by_role("button", name="CSV")).decode("utf-8-sig")
    assert rejects.splitlines()[1].endswith(",7,wrong number of cells,,'=1+1")
    mapping = tmp_path / "mapping.toml"
    mapping.write_bytes(download(page, page.get_by_role("button", name="Mapping")))
    command = [PROGRAM, "inspect", export, "--mapping", mapping, "--json"]
    summary = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert summary["types"] == {"click": 1, "cart": 1, "order": 1}

    open_view(page, "Overview")
    expect(page.get_by_test_id("stVegaLiteChart")).to_have_count(7)
    expect(page.get_by_test_id("stMain").locator("img, b")).to_have_count(0)
    expect(page.get_by_role("list", name="Top items")).to_contain_text("텐트")


def test_a_colleagues_import_of_the_same_name_leaves_my_dataset_chosen(page, tmp_path):
    def import_as_outlet(name):
        command = [PROGRAM, "import", ROOT / "data" / name, "--name", "outlet", "--json"]
        printed = subprocess.check_output(command, env=os.environ | {"RECSYS_HOME": str(tmp_path)})
        return json.loads(printed)["dataset"].removeprefix("dataset:")

    mine = import_as_outlet("synthetic_otto_test.csv")
    with serving(tmp_path) as server:
        page.goto(f"{server.url}/experiments")
        settle(page)
        choose(page, "Dataset", "outlet")
        import_as_outlet("synthetic_otto_train.csv")  # Both labels now gain their ids.
        for _ in range(3):
            slide(page, "Time window", -1)
            settle(page)
        assert f"dataset={mine}" in page.url
        page.goto("about:blank")


def test_an_import_ends_at_the_top_of_the_first_screen(page, server, tmp_path):
    rows = [f"{at},a,1659304800" for at in range(200)] + ["broken"] * 20
    (export := tmp_path / "log.csv").write_text("\n".join(["session,aid,ts", *rows]))
    page.set_viewport_size({"width": 1280, "height": 400})  # So that Import must be scrolled to.
    upload(page, server, export)
    assert page.get_by_test_id("stMain").evaluate("main => main.scrollTop") == 0
    expect(page.get_by_role("heading", level=1)).to_be_in_viewport()
