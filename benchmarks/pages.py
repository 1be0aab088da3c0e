"""How long the app takes to answer in Chromium, from the gesture until it has finished."""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from playwright.sync_api import expect

from benchmarks.logs import SIZES, csv_files
from benchmarks.measuring import imported, spell
from recsys import read_log
from recsys.ui.navigation import TITLES
from tests.driving import chromium, finish, new_page, places, serving, slider

PAGES = [*TITLES.values()][::-1]

# Times the next click or key until the script has run and nothing waits. A quick run may never be
# drawn as running, so a new address shows it too, and any run right after it extends the time.
STOPWATCH = """patience => { window.answered = new Promise((resolve, reject) => {
    setTimeout(() => reject('no answer'), 1000 * patience);
    const app = document.querySelector('[data-testid=stApp]');
    let began, settled, ran = false, address = location.search;
    for (const gesture of ['pointerup', 'keydown'])
        addEventListener(gesture, () => began = performance.now(), {once: true, capture: true});
    const observer = new MutationObserver(() => {
        const isBusy = app.dataset.testScriptState !== 'notRunning';
        ran ||= began && (isBusy || address !== location.search);
        address = location.search;
        if (ran) clearTimeout(settled);
        if (ran && !isBusy && !document.querySelector('[data-testid=stProgress]')) {
            const seconds = (performance.now() - began) / 1000;
            settled = setTimeout(() => { observer.disconnect(); resolve(seconds) }, 400);
            ran = false;
        }
    });
    observer.observe(app, {attributes: true, childList: true, subtree: true});
})}"""


def run(seed, sizes=SIZES):
    with TemporaryDirectory() as name, chromium() as browser:
        for size, events in sizes.items():
            home = Path(name)
            train, test = csv_files(events, seed, home)
            dataset, items = imported(home, train, test), read_log(train).item_ids[:7].to_pylist()
            for action, budget, seconds in visit(browser, home, dataset, items):
                yield {
                    "Events": size,
                    "Action": action,
                    "Budget": spell(budget) if budget else "",
                    "Time": f"**{spell(seconds)}**"
                    if budget and seconds > budget
                    else spell(seconds),
                }


def visit(browser, home, dataset, items):
    page, start = new_page(browser), time.perf_counter()
    with serving(home) as server, page.context:
        page.goto(f"{server.url}/?dataset={dataset}")
        page.get_by_role("heading", level=1).wait_for()
        yield "From the start to the first product", 5, time.perf_counter() - start
        places(page, "Bought together").first.wait_for()
        yield "… to its list", None, time.perf_counter() - start
        page.get_by_text("strongest baseline").or_(page.get_by_text("A score needs")).wait_for()
        yield "… to its score", None, time.perf_counter() - start

        for recipe in ("classic", "blend"):
            page.goto(f"{server.url}/recommendations?dataset={dataset}&recipe={recipe}")
            rest(page)
            for label in ("Time window", "Cart weight"):
                seconds = median(move(page, label) for _ in range(3))
                yield f"`{recipe}`: {label.lower()} to new lists and score", 1, seconds
        page.goto(f"{server.url}/products?dataset={dataset}&products=Neighbours")
        rest(page)
        yield "Look up neighbours", 0.1, median(look_up(page, item) for item in items)

        first = {title: switch(page, title) for title in PAGES}
        slowest = max(first, key=first.get)
        yield f"The slowest first visit to a page: {slowest}", None, first[slowest]
        later = {title: switch(page, title) for title in PAGES}
        yield "Switch pages", 0.3, median(later.values())
        slowest = max(later, key=later.get)
        yield f"The slowest switch: {slowest}", 0.3, later[slowest]


def rest(page):
    """Wait for the page, and for the work that goes on behind it."""
    finish(page)
    expect(page.get_by_text("Scoring the baselines")).to_have_count(0)
    page.wait_for_timeout(500)


def timed(page, gesture, patience=60):
    page.evaluate(STOPWATCH, patience)
    gesture()
    seconds = page.evaluate("window.answered")
    assert not page.get_by_test_id("stException").count()
    return seconds


def link(page, title):
    return page.get_by_test_id("stTopNavLink").filter(has_text=title).first


def switch(page, title, patience=60):
    return timed(page, link(page, title).click, patience)


def look_up(page, item):
    """The item is typed, since it need not be among those offered."""
    page.get_by_role("combobox", name="Item").fill(str(item))
    page.wait_for_timeout(200)
    seconds = timed(page, lambda: page.keyboard.press("Enter"))
    assert f"item={item}" in page.url
    return seconds


def move(page, label, key="ArrowLeft"):
    slider(page, label).focus()
    return timed(page, lambda: page.keyboard.press(key))
