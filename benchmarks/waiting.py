"""The waits that nobody can cut short: the very first start, and Stop in reading and writing."""

import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import recsys
from benchmarks.logs import as_table, synthetic, write_csv
from benchmarks.measuring import spell
from recsys.workspace.datasets import add_dataset
from tests.driving import chromium, new_page, serving


def run(seed, scale=1):
    with TemporaryDirectory() as name, patch.dict(os.environ, RECSYS_HOME=name):
        yield from first_start(Path(name))
        yield from stops(Path(name), seed, scale)


def row(work, seconds, most=None):
    target = f"{most} s, {'met' if seconds <= most else '**missed**'}" if most else ""
    return {"Work": work, "Time": spell(seconds), "Target": target}


def first_start(home):
    shown = {
        "a product": lambda page: page.get_by_text("What the shop would show"),
        "its list, with reasons": lambda page: page.get_by_text("Bought together in"),
    }
    settings = {"NUMBA_CACHE_DIR": str(home / "kernels"), "PYTHONDONTWRITEBYTECODE": ""}
    with chromium() as browser:
        page, start, rows = new_page(browser), time.perf_counter(), []
        with serving(home, **settings) as server:
            page.goto(server.url)
            for what, find in shown.items():
                find(page).first.wait_for(timeout=200_000)
                rows.append(row(f"First start: {what}", time.perf_counter() - start, 5))
    return rows


def stops(folder, seed, scale):
    table = as_table(synthetic(int(10_000_000 * scale), seed))
    for at, name in enumerate(("session", "aid")):
        ids = pc.binary_join_element_wise(name, table[name].cast(pa.string()), "-")
        table = table.set_column(at, name, ids)
    table = table.append_column("page", table["aid"])
    path = write_csv(table.take(np.random.default_rng(seed).permutation(len(table))), folder / "a")

    def silence(what, work):
        moments = [time.perf_counter()]
        result = work(lambda step: moments.append(time.perf_counter()))
        rows.append(row(f"Stop: {what}", np.diff([*moments, time.perf_counter()]).max(), 0.5))
        return result

    def write(lists, name):
        silence(f"lists to {name}", lambda p: recsys.write_lists(lists, folder / name, progress=p))

    rows = []
    imported = silence("reading", lambda p: recsys.import_log(path, progress=p))
    silence("storing", lambda p: add_dataset("log", recsys.Reading(), imported, progress=p))
    log = imported.log
    silence("a split", lambda p: recsys.write_split(log, folder / "split", progress=p))
    model, test = recsys.fit(log, "classic"), log.session_range(0, log.n_sessions // 4)
    made = recsys.submit(model, test)
    silence("a submission to .csv.gz", lambda p: made.write(folder / "out.csv.gz", p))
    for name in ("out.csv.gz", "out.parquet", "out.json"):
        write(made.lists, name)
    write(model.recommend(test.session_range(0, test.n_sessions // 20)), "out.xlsx")
    return rows
