import os

import pytest

from tests.driving import CHROMIUM, chromium, new_page, serving


@pytest.fixture(scope="session")
def browser():
    if not CHROMIUM:
        reason = "Chromium is not on PATH: install it, or set CHROMIUM to a Chrome program"
        (pytest.fail if os.environ.get("RECSYS_REQUIRE_BROWSER") else pytest.skip)(reason)
    with chromium() as started:
        yield started


@pytest.fixture(scope="session")
def server(browser, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("served")) as started:
        yield started
    log = (started.home / "server.log").read_text()
    assert "Traceback" not in log
    assert "deprecat" not in log.lower()


@pytest.fixture
def page(browser):
    """A tab that must log no error, and must ask nothing of any other machine."""
    page, faults = new_page(browser), []

    def on_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "blob:", "data:", "file:")):
            faults.append(request.url)

    page.on("request", on_request)
    page.on("pageerror", lambda error: faults.append(error))
    page.on(
        "console", lambda line: line.type == "error" and faults.append((line.text, line.location))
    )
    yield page
    page.context.close()
    assert not faults
