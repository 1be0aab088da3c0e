import json
import re
from contextlib import chdir
from urllib.parse import urlencode

import pyarrow as pa
from playwright.sync_api import expect
from typer.testing import CliRunner

from recsys.cli import app
from recsys.workspace.tables import add_table, list_tables
from tests.driving import curve_longer_than, download, go_to, settle


def open_fm(page, server, training, **address):
    page.goto(f"{server.url}/fm?{urlencode({'fm': json.dumps({'training': training}), **address})}")


def test_the_curve_grows_through_a_page_switch_and_a_refresh_until_stopped(page, server):
    endless = {"epochs": 1000, "factors": 256, "early_stopping": False}
    open_fm(page, server, endless | {"learning_rate": 0.01, "factor_penalty": 0.01})
    stop = page.get_by_test_id("stMain").get_by_role("button", name="Stop")
    length = curve_longer_than(page, curve_longer_than(page, 40))
    expect(stop).to_be_visible()

    def first_length_shown():
        return curve_longer_than(page, 0)

    go_to(page, "What goes with it")
    page.get_by_test_id("stTopNavLink").filter(has_text="Factorization machine").first.click()
    after_switch = first_length_shown()
    page.reload()
    assert length < after_switch < first_length_shown()

    stop.click()
    notice = page.get_by_text(re.compile(r"Training was stopped at epoch"))
    expect(notice).to_be_visible()
    expect(page.get_by_test_id("stMain").get_by_test_id("stMetric")).to_have_count(3)
    kept = first_length_shown()
    assert kept > after_switch
    page.reload()
    expect(notice).to_be_visible()
    assert first_length_shown() == kept

    page.get_by_role("button", name="Continue training").click()
    curve_longer_than(page, kept)
    stop.click()
    expect(page.get_by_role("button", name="Start afresh")).to_be_visible()
    expect(notice).to_be_visible()


def test_a_table_is_deleted_only_once_its_name_is_confirmed(page, server, monkeypatch):
    monkeypatch.setenv("RECSYS_HOME", str(server.home))
    kept, doomed = (add_table(name, pa.table({name: ["a", "b"]})) for name in ("kept", "doomed"))
    open_fm(page, server, {}, fm_table=doomed)
    page.get_by_test_id("stMain").get_by_role("button", name="Data").click()
    page.get_by_role("button", name="Delete table").click()
    expect(page.get_by_text(re.compile("Delete the table doomed"))).to_be_visible()
    assert len(list_tables()) == 2
    page.get_by_role("button", name="Delete for good").dblclick()
    expect(page.get_by_role("button", name="Delete table")).to_have_count(0)
    assert [table.id for table in list_tables()] == [kept]


def test_the_shown_command_gives_the_downloaded_model(page, server, tmp_path):
    open_fm(page, server, {"epochs": 2})
    page.get_by_role("button", name="Save").click()
    buttons = page.get_by_test_id("stDownloadButton").get_by_role("button")
    model = download(page, buttons.filter(has_text="Download the FM"))
    settings = download(page, buttons.filter(has_text="Settings"))
    settle(page)
    (tmp_path / "fm.toml").write_bytes(settings)
    _, *arguments = page.get_by_test_id("stCode").last.inner_text().split()
    with chdir(tmp_path):
        assert CliRunner().invoke(app, arguments).exit_code == 0
    assert (tmp_path / "model.npz").read_bytes() == model
