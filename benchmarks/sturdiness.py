"""Many browsers at once, and a long day's work in one."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.logs import csv_files
from benchmarks.measuring import RECSYS, process
from benchmarks.pages import move, rest
from recsys.core.memory import format_bytes
from tests.driving import chromium, download, go_to, new_page, open_view, serving, slider, upload


def run(seed):
    with TemporaryDirectory() as name:
        home, logs = Path(name), []
        for number in range(20):
            (home / str(number)).mkdir()
            logs.append(csv_files(200_000, seed + number, home / str(number)))
        with serving(home / "crowded") as server:
            yield crowd(server, logs[:8])
        with serving(home / "long") as server:
            yield from long_day(server, logs)
        for log in home.glob("*/server.log"):
            assert "Traceback" not in log.read_text(), log.read_text()


def memory_of(server):
    return format_bytes(psutil.Process(server.process.pid).memory_info().rss)


def crowd(server, logs):
    def work(number):
        with chromium() as browser:
            page = new_page(browser)
            upload(page, server, *logs[number])
            go_to(page, "What to show")
            for _ in range(1 + number):
                move(page, "Click weight", "ArrowRight")
            go_to(page, "Take it away")
            open_view(page, "Lists", "Kaggle submission")
            button = page.get_by_role("button", name="Download submission")
            button.wait_for()
            rest(page)
            weight = slider(page, "Click weight").get_attribute("aria-valuetext")
            return weight, download(page, button), page.url

    with ThreadPoolExecutor(len(logs)) as pool:
        results = list(pool.map(work, range(len(logs))))
    for (train, test), (weight, content, address) in zip(logs, results, strict=True):
        options = "--type-weights", f"click={weight}", "-o", train.with_name("out.csv")
        process(RECSYS, "submit", train, "--test", test, *options)
        assert content == options[-1].read_bytes(), (weight, address, len(content))
    outcome = "Each download equals the command line's"
    return {
        "Load": "Eight browsers at once",
        "Server's memory": memory_of(server),
        "Outcome": outcome,
    }


def long_day(server, logs):
    """After each upload, ten settings that were not tried on it before."""
    with chromium() as browser:
        page = new_page(browser)
        for done, files in enumerate(logs, 1):
            page.goto(f"{server.url}/data")
            upload(page, server, *files)
            go_to(page, "What to show")
            rest(page)
            for _ in range(10):
                move(page, "Time window")
            if done % 5 == 0:
                load = f"{done} uploads and {10 * done} changes"
                yield {"Load": load, "Server's memory": memory_of(server)}
