"""Users' text stays text, and only those who may see the data do."""

import sys

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import recsys
from tests.driving import (
    PROGRAM,
    ROOT,
    download,
    every_view,
    finish,
    open_view,
    serving,
    slide,
    slider,
    upload,
)
from tests.logs import frame_of

TRAPS = ["![](/trap)", "<img src=/trap>", "[a](/trap)", "<a href=/trap>a</a>", "=1+1'; --\"../"]
PASSWORD = "correct horse"


def hostile_log(path):
    frame = frame_of(recsys.demo_shop(600))
    trap = np.array(TRAPS)[frame["aid"].astype(int) % len(TRAPS)]
    frame["item_name"], frame["".join(TRAPS)] = trap + frame["aid"], trap
    frame["aid"] = pd.Series(trap).str.replace(" ", "/") + frame["aid"]
    frame["session"] = TRAPS[0] + frame["session"]
    frame.to_csv(path, index=False)
    return path


def test_markup_stays_text_on_every_page_and_in_the_report(page, server, tmp_path):
    def check():
        expect(page.locator("[src*=trap], [href='/trap']")).to_have_count(0, timeout=1000)
        assert not sprung

    sprung = []
    page.on("request", lambda request: request.url.endswith("/trap") and sprung.append(request))
    upload(page, server, hostile_log(tmp_path / "<img src=trap> ![](trap) '.csv"))
    address = page.url.partition("?")[2]
    for _ in every_view(page, server, address):
        finish(page)
        check()

    open_view(page, "Report")
    finish(page)
    report = tmp_path / "report.html"
    report.write_bytes(download(page, page.get_by_role("button", name="Download report")))
    page.context.set_offline(True)
    page.goto(report.as_uri())
    expect(page.locator("#fm-curves polyline")).to_have_count(4)
    for trap in TRAPS:
        expect(page.locator("body")).to_contain_text(trap)
    check()


def test_a_link_opens_the_same_view_on_a_fresh_server_behind_its_password(page, tmp_path):
    with serving(tmp_path) as first:
        upload(page, first, ROOT / "data" / "synthetic_otto_train.csv")
        page.goto(f"{first.url}/neighbours?{page.url.partition('?')[2]}&item=1150")
        slide(page, "Cart weight", 2)
        page.wait_for_url("**settings=*8.0*")
        page.reload()
        expect(slider(page, "Cart weight")).to_have_attribute("aria-valuetext", "8")
        link = page.url.removeprefix(first.url)
        page.goto("about:blank")

    command = (PROGRAM, "app", "--host", "0.0.0.0", "--port")
    with serving(tmp_path, command, RECSYS_PASSWORD=PASSWORD) as second:
        for path in (link, "/export", "/_stcore/health", "/media/a.csv"):
            assert 'type="password"' in page.request.get(second.url + path).text()
        assert page.request.post(second.url, form={"password": "guess"}).status == 401
        page.goto(second.url + link)
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Open").click()
        expect(page.get_by_role("combobox", name="Item")).to_have_value("1150")
        expect(page.get_by_role("combobox", name="Dataset")).to_have_value(
            "synthetic_otto_train.csv"
        )
        expect(slider(page, "Cart weight")).to_have_attribute("aria-valuetext", "8")
        page.goto("about:blank")


@pytest.mark.parametrize("password", ["", PASSWORD])
def test_an_open_address_gives_no_page_and_no_socket_to_a_stranger(tmp_path, password):
    from requests import get
    from websockets.exceptions import InvalidStatus
    from websockets.sync.client import connect

    flags = ["--server.address", "0.0.0.0", "--browser.serverAddress", "localhost", "--server.port"]
    command = (sys.executable, "-m", "streamlit", "run", ROOT / "app.py", *flags)
    with serving(tmp_path, command, RECSYS_PASSWORD=password) as server:
        assert ("Password" if password else "shows no\ndata") in get(server.url).text
        with pytest.raises(InvalidStatus, match="403"):
            connect(f"{server.url.replace('http', 'ws')}/_stcore/stream")
