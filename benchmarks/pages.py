"""How long the app takes to answer in Chromium, from the gesture until it has finished."""

import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.logs import SIZES, csv_files
from benchmarks.measuring import imported, spell
from recsys import read_log
from tests.driving import chromium, new_page, serving, slider

PAGES = ["Neighbours", "Recommendations", "Factorization machine", "Experiments", "Export", "Data"]
PAGES += ["Overview"]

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


def run(seed):
    rows = defaultdict(dict)
    with TemporaryDirectory() as name, chromium() as browser:
        for size, events in SIZES.items():
            home = Path(name)
            train, test = csv_files(events, seed, home)
            dataset, items = imported(home, train, test), read_log(train).item_ids[:15].to_pylist()
            for (action, budget), seconds in visit(browser, home, dataset, items):
                is_late = budget and seconds > budget
                rows[action] |= {"Action": action, "Budget": spell(budget) if budget else ""}
                rows[action][size] = f"**{spell(seconds)}**" if is_late else spell(seconds)
    return list(rows.values())


def first_chart(browser, home, dataset):
    page, start = new_page(browser), time.perf_counter()
    with serving(home) as server, page.context:
        page.goto(f"{server.url}/?dataset={dataset}")
        page.get_by_test_id("stVegaLiteChart").locator("svg").first.wait_for()
        return time.perf_counter() - start


def visit(browser, home, dataset, items):
    starts = (first_chart(browser, home, dataset) for _ in range(3))
    yield ("From the start to the first chart", 5), median(starts)
    page = new_page(browser)
    with serving(home) as server:
        page.goto(f"{server.url}/?dataset={dataset}")
        rest(page)
        for title in PAGES:
            yield (f"First visit: {title}", None), switch(page, title)
        later = [[switch(page, title) for title in PAGES] for _ in range(3)]
        for title, seconds in zip(PAGES, zip(*later, strict=True), strict=True):
            yield (f"Switch to {title}", 0.3), median(seconds)
        switch(page, "Neighbours")
        yield ("Look up neighbours", 0.1), median(look_up(page, item) for item in items)
        for recipe in ("classic", "blend"):
            page.goto(f"{server.url}/recommendations?dataset={dataset}&recipe={recipe}")
            rest(page)
            for label in ("Time window", "Cart weight"):
                seconds = median(move(page, label) for _ in range(5))
                yield (f"`{recipe}`: {label.lower()} to new lists and score", 1), seconds
        page.context.close()


def rest(page):
    page.get_by_text("Score on").or_(page.get_by_text("Score these")).wait_for()
    page.locator('[data-test-script-state="notRunning"]').wait_for()
    page.wait_for_timeout(1000)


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
