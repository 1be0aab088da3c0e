"""Start the real app, and drive it in Chromium. The benchmarks use this too."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

lazy from recsys.ui.navigation import TITLES

ROOT = Path(__file__).parents[1]
CHROMIUM = os.environ.get("CHROMIUM") or shutil.which("chromium")
PROGRAM = os.environ.get("RECSYS_PROGRAM") or Path(sys.executable).with_name("recsys")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]

expect.set_options(timeout=90_000)  # The first run compiles the kernels.


class Server:
    def __init__(self, process, port, home):
        self.process, self.home, self.url = process, home, f"http://127.0.0.1:{port}"


@contextmanager
def serving(home, command=(PROGRAM, "app", "--port"), **environment):
    """The app on a free loopback port, with `home` as its workspace."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    home.mkdir(parents=True, exist_ok=True)
    settings = {"RECSYS_HOME": str(home), "STREAMLIT_SERVER_HEADLESS": "true", **environment}
    with (home / "server.log").open("w") as output:
        process = subprocess.Popen(
            [*command, str(port)],
            cwd=home,
            env=os.environ | settings,
            stdout=output,
            stderr=output,
        )
    try:
        while not _answers(port):
            assert process.poll() is None, (home / "server.log").read_text()
            time.sleep(0.02)
        yield Server(process, port, home)
    finally:
        process.kill()
        process.wait()


def _answers(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        yield browser
        browser.close()


def new_page(browser, **options):
    page = browser.new_context(**{"viewport": {"width": 1280, "height": 720}, **options}).new_page()
    page.set_default_timeout(90_000)
    return page


def settle(page):
    """Wait until the app has finished drawing."""
    idle = page.locator('[data-testid="stApp"][data-test-script-state="notRunning"]')
    page.locator('h1, [data-testid="stException"]').first.wait_for()
    for _ in range(2):
        page.wait_for_timeout(250)
        idle.wait_for()
    expect(page.get_by_test_id("stException")).to_have_count(0, timeout=1000)


def go_to(page, title):
    link = page.get_by_test_id("stTopNavLink").filter(has_text=title).first
    link.click()
    expect(link).to_have_attribute("aria-current", "page")
    if title != TITLES["home"]:  # Its heading is a product's name.
        expect(page.get_by_role("heading", level=1)).to_have_text(title)
    settle(page)


def every_view(page, server, address="", only=()):
    """Open each view of each page in turn, and give the page's path and the view's name."""
    page.goto(f"{server.url}/?{address}")
    for path, title in TITLES.items():
        if only and path not in only:
            continue
        go_to(page, title)
        if path == "home":
            yield path, ""
            continue
        views = page.get_by_role("radiogroup", name="View", exact=True).get_by_role("radio")
        views.first.wait_for()
        for name in views.all_inner_texts():
            views.get_by_text(name, exact=True).click()
            yield path, name


def finish(page):
    """Wait until the app has drawn, and its background work has ended."""
    for _ in range(2):
        page.wait_for_timeout(700)  # Longer work shows its progress by then.
        expect(page.get_by_test_id("stProgress")).to_have_count(0, timeout=600_000)
        settle(page)


def scrolls_sideways(page):
    """The parts of the page that do."""
    return page.evaluate("""() => [...document.querySelectorAll('.stMain, .stMain *')]
        .filter(each => /auto|scroll/.test(getComputedStyle(each).overflowX))
        .filter(each => each.scrollWidth > each.clientWidth + 1)
        .map(each => each.outerHTML.slice(0, 150))""")


def open_view(page, *names):
    """Choose a view of the open page, and then any choices within it."""
    for name in names:
        settle(page)
        page.get_by_test_id("stMain").get_by_role("radio", name=name, exact=True).click()
    settle(page)


def choose(page, label, option):
    box = page.get_by_test_id("stSelectbox").filter(has=page.get_by_text(label, exact=True))
    box.get_by_role("combobox").click()
    box.get_by_role("combobox").fill(option)
    page.get_by_role("option").filter(has_text=option).first.click()
    settle(page)


def slider(page, label):
    return page.locator(f'input[type=range][aria-label="{label}"]')


def slide(page, label, steps):
    """Move a slider by some stops, with the keyboard."""
    slider(page, label).focus()
    for _ in range(abs(steps)):
        page.keyboard.press("ArrowRight" if steps > 0 else "ArrowLeft")


def upload(page, server, *files):
    """Import some files, which leads to the first screen."""
    if not page.url.startswith(f"{server.url}/data"):
        page.goto(f"{server.url}/data")
    open_view(page, "Import")
    page.locator("input[type=file]").set_input_files(files)
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_role("button", name="Load your own file").wait_for()
    settle(page)


def places(page, title):
    """The items of a ranked list."""
    return page.get_by_role("list", name=title, exact=True).get_by_role("link")


def curve_longer_than(page, length):
    """Wait until the validation curve has more points than that, and say how many."""
    points = """(document.querySelector('.js-plotly-plot')?.data ?? [])
        .find(trace => trace.name === 'Validation')?.x.length ?? 0"""
    return page.wait_for_function(f"(n => n > {length} && n)({points})").json_value()


def download(page, button):
    with page.expect_download() as event:
        button.click()
    return Path(event.value.path()).read_bytes()
