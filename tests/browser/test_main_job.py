"""From an upload to a submission, in Chromium."""

import json
import subprocess
from urllib.parse import urlencode

import pandas as pd
import pytest
from playwright.sync_api import expect

import recsys
from tests.driving import (
    PROGRAM,
    ROOT,
    choose,
    curve_longer_than,
    download,
    go_to,
    open_view,
    places,
    slide,
    upload,
)

TRAIN, TEST = (ROOT / "data" / f"synthetic_otto_{part}.csv" for part in ("train", "test"))


def submitted_by_command(folder, train, test, *options):
    output = folder / "submission.csv"
    subprocess.run([PROGRAM, "submit", train, "--test", test, "-o", output, *options], check=True)
    return output.read_bytes()


def submitted_by_page(page):
    go_to(page, "Take it away")
    open_view(page, "Lists", "Kaggle submission")
    expect(page.get_by_text("sessions of the uploaded test file")).to_be_visible()
    return download(page, page.get_by_role("button", name="Download submission.csv"))


def test_upload_tune_look_train_and_submit(page, server, tmp_path):
    slow = {"epochs": 1000, "factors": 256, "early_stopping": False}
    page.goto(f"{server.url}/data?{urlencode({'fm': json.dumps({'training': slow})})}")
    upload(page, server, TRAIN, TEST)
    go_to(page, "What goes with it")
    open_view(page, "Neighbours")
    slide(page, "Time window", -17)
    expect(page.get_by_test_id("stSidebar").get_by_text("2m", exact=True)).to_be_visible()

    log = recsys.read_log(TRAIN)
    choose(page, "Item", "1008")
    table = recsys.neighbours(log, window="2m").query("item == '1008'")
    expect(places(page, "Neighbours")).to_have_text(table["neighbour"].tolist())

    go_to(page, "What to show")
    session = page.get_by_role("combobox", name="Session").input_value()
    lists = recsys.fit(log, window="2m").recommend(recsys.read_log(TEST)).to_frame()
    page.get_by_role("radio", name="Carts").click()
    wanted = lists.query("session == @session and target == 'carts'")["item"].tolist()
    expect(places(page, "What to show next")).to_have_text(wanted)
    assert session in set(lists["session"])

    page.get_by_test_id("stTopNavLink").filter(has_text="Factorization machine").first.click()
    curve_longer_than(page, curve_longer_than(page, 0))
    page.get_by_test_id("stMain").get_by_role("button", name="Stop").click()
    expect(page.get_by_role("button", name="Start again")).to_be_visible()

    expected = submitted_by_command(tmp_path, TRAIN, TEST, "--window", "2m")
    assert submitted_by_page(page) == expected != submitted_by_command(tmp_path, TRAIN, TEST)


@pytest.mark.parametrize("case", ["rsc15", "retailrocket", "baskets"])
def test_a_real_log_gives_the_command_lines_submission(page, server, shared, tmp_path, case):
    train, test = (shared / "cases" / case / f"{part}.csv.gz" for part in ("train", "test"))
    upload(page, server, train, test)
    assert submitted_by_page(page) == submitted_by_command(tmp_path, train, test)
    rows = pd.read_csv(tmp_path / "submission.csv")
    assert len(rows) == 3 * pd.read_csv(test)["session"].nunique()
    assert all(len(set(labels.split())) == 20 for labels in rows["labels"])
