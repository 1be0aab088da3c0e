"""Half an hour of mixed use, which the server must get through within one memory budget."""

import random
import time
from collections import Counter
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.logs import csv_files
from benchmarks.measuring import PeakMemory
from benchmarks.pages import link
from recsys.core.memory import format_bytes
from tests.driving import (
    chromium,
    curve_longer_than,
    download,
    go_to,
    new_page,
    open_view,
    serving,
    settle,
    slide,
    upload,
)

BUDGET = 2 * 10**9
CACHE_MB = 500
EVENTS = 300_000
OPEN_TABS = 2


def run(seed, minutes):
    chance, done, tabs = random.Random(seed), Counter(), []
    with (
        TemporaryDirectory() as name,
        serving(Path(name), RECSYS_CACHE_MB=str(CACHE_MB)) as server,
        chromium() as browser,
        PeakMemory(server.process.pid) as memory,
    ):
        start = time.monotonic()
        for number in count():
            tabs.append(page := new_page(browser))
            upload(page, server, *csv_files(EVENTS, seed + number, server.home))
            done["Datasets"] += 1
            for tab in (page, chance.choice(tabs)):  # A new dataset, and one that may be evicted.
                done.update(work(tab, chance))
            if len(tabs) > OPEN_TABS:
                leaving = tabs.pop(chance.randrange(len(tabs)))
                link(leaving, "Factorization machine").click()
                slide(leaving, "Factors", 1)  # It leaves a job behind.
                settle(leaving)
                leaving.context.close()
                done["Tabs closed"] += 1
            if (seconds := time.monotonic() - start) > 60 * minutes:
                break
        assert "Traceback" not in (text := (server.home / "server.log").read_text()), text
    yield {
        "Minutes": round(seconds / 60),
        **done,
        "Peak memory": format_bytes(memory.peak),
        "Budget": f"{format_bytes(BUDGET)}, {'met' if memory.peak <= BUDGET else '**missed**'}",
    }
    assert memory.peak <= BUDGET, "The server went over its memory budget."


def work(page, chance):
    """One round of an analyst's work. Yields what was done."""
    for title, direction in (("What goes with it", -1), ("What to show", 1)):
        go_to(page, title)
        open_view(page, "Neighbours" if direction < 0 else "Session")
        for label in ("Time window", "Cart weight"):
            slide(page, label, direction * chance.randint(1, 3))
            settle(page)
            yield "Controls moved"
    link(page, "Factorization machine").click()
    curve_longer_than(page, 0)
    yield "FM visits"
    go_to(page, "Take it away")
    for view, path in (("submission", ["Lists", "Kaggle submission"]), ("report", ["Report"])):
        open_view(page, *path)
        assert download(page, page.get_by_role("button", name=f"Download {view}"))
        yield "Exports"
