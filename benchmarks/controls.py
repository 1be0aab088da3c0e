"""A moved control, from Python: the wait for new neighbours, lists and a score."""

import time
from itertools import count
from statistics import median

import recsys
from benchmarks.logs import synthetic
from benchmarks.measuring import spell
from recsys.data.types import TARGETS
from recsys.recommend.learning import rows_of

SAMPLE = recsys.Holdout(most_sessions=5000)  # As on the pages.
TARGET_SECONDS = {1_000_000: (0.3, 0.3), 10_000_000: (0.3, 1)}  # for a look, and for a score


def run(seed):
    for events, (look, score) in TARGET_SECONDS.items():
        log = synthetic(events, seed)
        yield from looks(log, look)
        scored = moved(lambda window, log=log: recsys.evaluate(log, holdout=SAMPLE, window=window))
        yield row("The score", log, scored, score)


def looks(log, target):
    """The most popular item is the hard case, and so is a session that holds it."""
    top = log.item_counts.argmax()
    holder = int(log.offsets.searchsorted((log.item == top).argmax(), "right")) - 1

    def neighbours(window):
        return rows_of(log, recsys.load_recipe(window=window), [top])

    def lists_of(at):
        def work(window):
            model = recsys.fit(log, window=window, on_demand=True)
            return [recsys.explain(model, log.session_range(at, at + 1), to) for to in TARGETS]

        return work

    typical = int((log.lengths == int(median(log.lengths[:10_000]))).argmax())
    yield row("The most popular item's neighbours", log, moved(neighbours), target)
    yield row(
        "A typical session's three lists, with reasons", log, moved(lists_of(typical)), target
    )
    name = f"The same for {log.lengths[holder]} events, with the most popular item"
    yield row(name, log, moved(lists_of(holder)), target)


_hours = count(2)


def moved(work):
    """The seconds of the first time, and of three windows that were never used before."""
    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        work(f"{next(_hours)}h")
        seconds.append(time.perf_counter() - start)
    return seconds


def row(work, log, seconds, target):
    first, *later = seconds
    return {
        "Work": work,
        "Events": f"{len(log) / 1e6:.0f}M",
        "First time": spell(first),
        "Three moved windows": ", ".join(map(spell, later)),
        "Target": f"{target:g} s, {'met' if max(later) <= target else '**missed**'}",
    }
