"""A synthetic log of the whole competition's size, from disk to a submission."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.logs import as_table, cut_short
from benchmarks.measuring import RECSYS, apart, cost, imported, process, spell
from benchmarks.pages import move, rest
from recsys.core.memory import format_bytes
from recsys.export.tables import lines_of
from tests.driving import chromium, new_page, places, serving
from tests.otto_shaped import otto_shaped

SESSIONS, TEST_SESSIONS, ITEMS = 12_899_779, 1_671_803, 1_855_603
LISTS = "Neighbours", "What to show next"


def run(seed):
    with TemporaryDirectory() as name:
        small, full = Path(name) / "small", Path(name) / "full"
        yield submit(small, *apart(write, small, 0.046, seed), "parquet", "blend")
        yield from degenerate(small, seed)
        counts = apart(write, full, 1, seed)
        yield submit(full, *counts, "jsonl", "blend")
        for recipe in ("blend", "ranked"):
            yield submit(full, *counts, "parquet", recipe, "--learn-from-test")
        yield from in_the_app(full)


def submit(folder, events, sessions, ending, recipe, *flags):
    train, test = (folder / f"{part}.{ending}" for part in ("train", "test"))
    options = "--test", test, "--recipe", recipe, *flags, "-o", folder / "out.csv"
    seconds, peak, _ = process(RECSYS, "submit", train, *options)
    with options[-1].open() as lines:
        assert sum(line.count(" ") == 19 for line in lines) == 3 * sessions
    name = " ".join([recipe, *flags])
    work = f"`{name}`, {events / 1e6:.0f}M events in .{ending}, to {3 * sessions:,} rows"
    return {"Work": work, **cost(seconds, peak), "Per event": f"{seconds / events * 1e6:.2f} µs"}


def write(folder, share, seed):
    """Parquet and nested JSON Lines. Returns the training events and the test sessions."""
    border, end = round(SESSIONS * share), round((SESSIONS + TEST_SESSIONS) * share)
    whole = otto_shaped(17 * end, min(ITEMS, round(ITEMS * share**0.5)), seed)
    logs = whole.session_range(0, border), cut_short(whole.session_range(border, end), seed)
    folder.mkdir()
    for name, log in zip(("train", "test"), logs, strict=True):
        schema = as_table(log.session_range(0, 1)).schema
        with (
            pq.ParquetWriter(folder / f"{name}.parquet", schema) as flat,
            (folder / f"{name}.jsonl").open("wb") as nested,
        ):
            for first in range(0, log.n_sessions, 100_000):
                part = log.session_range(first, min(first + 100_000, log.n_sessions))
                flat.write_table(table := as_table(part))
                aid, ts, kind = (
                    table[n].combine_chunks().cast(pa.string()) for n in schema.names[1:]
                )
                pieces = '{"aid":', aid, ',"ts":', ts, ',"type":"', kind, '"}'
                events = pa.ListArray.from_arrays(
                    part.offsets, pc.binary_join_element_wise(*pieces, "")
                )
                listed = pc.binary_join(events, ",")
                nested.write(lines_of('{"session":', part.session_ids, ',"events":[', listed, "]}"))
    return len(logs[0]), end - border


def in_the_app(folder):
    start = time.perf_counter()
    dataset = imported(folder, folder / "train.parquet", folder / "test.parquet")
    yield step("`recsys import`", time.perf_counter() - start)
    top = pc.mode(pq.read_table(folder / "test.parquet")["aid"])[0]["mode"]
    views = {
        "the most popular item's neighbours": f"products?products=Neighbours&item={top}",
        "a test session's list": "recommendations?from=Test file",
    }
    with serving(folder) as server, chromium() as browser:
        page = new_page(browser)
        page.set_default_timeout(900_000)
        for (what, address), title in zip(views.items(), LISTS, strict=True):
            start = time.perf_counter()
            page.goto(f"{server.url}/{address}&dataset={dataset}")
            places(page, title).first.wait_for()
            yield step(f"App: first visit to {what}", time.perf_counter() - start)
            rest(page)
            yield step("App: three moved windows", *(move(page, "Time window") for _ in range(3)))
        page.goto(f"{server.url}/export?export=Lists&lists_for=kaggle&dataset={dataset}")
        button(page, "Make the lists").click()
        for stage in ("Indexing events", "Counting pairs", "Making lists"):
            yield step(f"App: Stop in *{stage}*", stop(page, stage))
            button(page, "Start again").click()
        start = time.perf_counter()
        button(page, "Write submission.csv").click()
        with page.expect_download() as download:
            button(page, "Download submission.csv").click()
        size = format_bytes(Path(download.value.path()).stat().st_size)
        yield step(f"App: make and download the submission ({size})", time.perf_counter() - start)


def step(work, *seconds):
    return {"Work": work, "Time": ", ".join(map(spell, seconds))}


def button(page, name):
    return page.get_by_role("button", name=name).and_(page.locator(":not(header *)"))


def stop(page, stage):
    """The seconds from a click on Stop, once work has reached that stage, until it has stopped."""
    page.get_by_text(stage).wait_for()
    start = time.perf_counter()
    button(page, "Stop").click()
    page.get_by_text("Stopped.").wait_for()
    return time.perf_counter() - start


def degenerate(folder, seed):
    """Logs of 1M events on which a careless method goes quadratic."""
    at, items = np.arange(1_000_000), np.random.default_rng(seed).integers(1, 50_000, 1_000_000)
    logs = {
        "one session of 1M events": {"session": 0 * at, "aid": items},
        "one item in all of 200k sessions": {"session": at // 5, "aid": items * (at % 5 > 0)},
    }
    for name, columns in logs.items():
        pq.write_table(
            pa.table(columns | {"ts": 1_700_000_000 + at}), path := folder / "odd.parquet"
        )
        seconds, peak, _ = process(RECSYS, "submit", path, "-o", folder / "out.csv")
        yield {"Work": f"`blend`, {name}", **cost(seconds, peak)}
