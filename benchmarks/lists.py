"""Lists for many sessions and for one, and the whole way from a CSV file to a submission."""

import math
import sys
import time
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import recsys
from benchmarks.logs import csv_files, cut_short
from benchmarks.measuring import RECSYS, best_of, in_turns, process, versus
from benchmarks.peers import classic_list
from tests.otto_shaped import otto_shaped


def run(seed):
    log = otto_shaped(17_000_000, 400_000, seed)
    rows = [many_sessions(log, seed), one_session(log, seed)]
    with TemporaryDirectory() as name:
        return [*rows, whole_process(Path(name), seed)]


def many_sessions(log, seed):
    """The loop is given its sessions and neighbours as Python lists for free."""
    model, test = recsys.fit(log, "classic"), cut_short(log, seed)
    matrix = model.scorer.learned[0]
    neighbours = {item: matrix.row(item)[0].tolist() for item in range(log.n_items)}
    items, types = test.item.tolist(), test.type.tolist()
    sessions = [(items[a:b], types[a:b]) for a, b in pairwise(test.offsets.tolist())]
    ours = theirs = math.inf
    for _ in range(3):
        seconds, lists = best_of(2, lambda: model.recommend(test))
        ours = min(ours, seconds)
        seconds, expected = best_of(1, lambda: [classic_list(*s, neighbours) for s in sessions])
        theirs = min(theirs, seconds)
    assert all(
        row[: len(wanted)] == wanted and row[len(wanted) :] == [-1] * (20 - len(wanted))
        for row, wanted in zip(map(np.ndarray.tolist, lists.item[0]), expected, strict=True)
    )
    return versus("`classic` lists for 1M sessions", ours, "A loop with `Counter`", theirs, 50)


def one_session(log, seed):
    model, seconds = recsys.fit(log), []
    for at in np.random.default_rng(seed).integers(log.n_sessions, size=2000):
        items = log.item_ids.take(log.session_range(at, at + 1).item).to_pylist()
        start = time.perf_counter()
        model.recommend_one(items)
        seconds.append(1000 * (time.perf_counter() - start))
    median, slow = np.quantile(seconds, [0.5, 0.99])
    return {
        "Work": "`blend` list for one session, from Python",
        "Ours": f"{median:.2f} ms (99%: {slow:.2f} ms)",
        "Target": f"1 ms, {'met' if median < 1 else '**missed**'}",
    }


def whole_process(folder, seed):
    train, test = csv_files(10_000_000, seed, folder)
    ours = RECSYS, "submit", train, "--test", test, "--recipe", "classic", "-o", folder / "ours.csv"
    theirs = sys.executable, "-m", "benchmarks.peers", "submit", train, test, folder / "theirs.csv"
    our_seconds, their_seconds = in_turns(5, ours, theirs)
    process(*theirs, "exact")
    assert (folder / "ours.csv").read_bytes() == (folder / "theirs.csv").read_bytes()
    work = "CSV to `classic` submission, 10M events, whole process"
    return versus(work, our_seconds, "DuckDB and that loop", their_seconds, 4)
