import json
from contextlib import chdir
from urllib.parse import urlencode

from playwright.sync_api import expect
from typer.testing import CliRunner

from recsys.cli import app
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

    go_to(page, "Neighbours")
    page.get_by_test_id("stTopNavLink").filter(has_text="Factorization machine").first.click()
    after_switch = first_length_shown()
    page.reload()
    assert length < after_switch < first_length_shown()

    stop.click()
    expect(page.get_by_role("button", name="Start again")).to_be_visible()
    expect(page.get_by_test_id("stMain").get_by_test_id("stMetric")).to_have_count(0)


def test_the_shown_command_gives_the_downloaded_model(page, server, tmp_path):
    open_fm(page, server, {"epochs": 2}, fm_view="Save")
    buttons = page.get_by_test_id("stDownloadButton").get_by_role("button")
    model = download(page, buttons.filter(has_text="Model"))
    settings = download(page, buttons.filter(has_text="Settings"))
    settle(page)
    (tmp_path / "fm.toml").write_bytes(settings)
    _, *arguments = page.get_by_test_id("stCode").inner_text().split()
    with chdir(tmp_path):
        assert CliRunner().invoke(app, arguments).exit_code == 0
    assert (tmp_path / "model.npz").read_bytes() == model
