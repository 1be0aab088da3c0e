"""From a goal to a verdict on uploaded lists, in Chromium."""

import io
import json
import zipfile

import pandas as pd
from playwright.sync_api import expect

from tests.driving import choose, download, settle


def test_a_goal_is_chosen_and_outside_lists_are_scored_by_it(page, server, tmp_path):
    page.goto(f"{server.url}/experiments")
    main = page.get_by_test_id("stMain")
    expect(main.get_by_text("On lists for sessions")).to_contain_text("Recall@20")
    page.get_by_role("button", name="Goal").click()
    choose(page, "Metric", "NDCG")
    page.get_by_text("Unseen only").click()
    expect(main.get_by_text("On lists for sessions")).to_contain_text("NDCG@20 of unseen items")
    page.keyboard.press("Escape")

    main.get_by_text("Outside lists").click()
    settle(page)
    packed = download(page, page.get_by_role("button", name="Download the hold-out"))
    with zipfile.ZipFile(io.BytesIO(packed)) as split:
        sessions = pd.read_parquet(io.BytesIO(split.read("test.parquet")))["session"].unique()
    lists = {session: ["1001", "1001", "gone"] for session in sessions[1:]}
    (path := tmp_path / "mine.json").write_text(json.dumps(lists))
    page.locator("input[type=file]").set_input_files(path)
    expect(main.get_by_text("blend beats mine.json")).to_contain_text("NDCG@20 of unseen items")
    expect(main.get_by_text("not in the log")).to_contain_text(f"misses: {len(lists):,}")
