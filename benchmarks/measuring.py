"""Clocks, and the rows that set two tools side by side."""

import gc
import json
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

import psutil

from recsys.core.memory import format_bytes

RECSYS = Path(sys.executable).with_name("recsys")


class Skipped(Exception):
    """Something that a section needs is absent."""


class PeakMemory:
    """The most that a running process and its children held, looked at 20 times a second.

    Mapped files are left out where the system tells them apart, since it takes them back at need.
    """

    def __init__(self, pid):
        self.process, self.peak = psutil.Process(pid), 0
        self.ended, self.watcher = threading.Event(), threading.Thread(target=self.watch)

    def __enter__(self):
        self.watcher.start()
        return self

    def __exit__(self, *_):
        self.ended.set()
        self.watcher.join()

    def watch(self):
        while not self.ended.wait(0.05):
            with suppress(psutil.NoSuchProcess):
                family = [each.memory_info() for each in (self.process, *self.process.children())]
                held = sum(each.rss - getattr(each, "shared", 0) for each in family)
                self.peak = max(self.peak, held)


def shared_folder():
    folder = Path(os.environ.get("RECSYS_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "cases").is_dir():
        raise Skipped("the third-party logs are absent; set RECSYS_SHARED to their folder")
    return folder


def best_of(repeats, work):
    """The least seconds that `work` took, and its result."""
    seconds = []
    gc.collect()
    gc.freeze()  # So that nobody pays for walking through what was set up.
    for _ in range(repeats):
        start, result = time.perf_counter(), work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def apart(function, *arguments):
    """Call it in a process of its own, so that its memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def process(*command, **environment):
    """The seconds, peak resident bytes and output of a whole process."""
    # A child starts from its parent's peak, so a small go-between starts it.
    go_between = (
        "import json, resource, subprocess, sys, time; start = time.perf_counter();"
        "printed = subprocess.check_output(sys.argv[1:], text=True);"
        "peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss;"
        "print(json.dumps([time.perf_counter() - start, peak, printed]))"
    )
    arguments = [sys.executable, "-c", go_between, *map(str, command)]
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | environment  # As once installed.
    ended = subprocess.run(arguments, capture_output=True, env=environment, text=True)
    assert not ended.returncode, ended.stderr
    seconds, peak, printed = json.loads(ended.stdout)
    return seconds, peak * (1 if sys.platform == "darwin" else 1024), printed


def in_turns(turns, *commands):
    """Each command's least seconds, as a whole process."""
    seconds = [[process(*command)[0] for command in commands] for _ in range(turns)]
    return list(map(min, zip(*seconds, strict=True)))


def spell(seconds):
    return f"{seconds:,.0f} s" if seconds >= 100 else f"{seconds:.3g} s"


def versus(work, ours, peer, theirs, target=None, **more):
    """A table's row. `target` is the least ratio that is wanted."""
    ratio = theirs / ours
    wanted = "" if target is None else f"{target:g}×, {'met' if ratio >= target else '**missed**'}"
    times = {"Ours": spell(ours), "Peer": peer, "Peer's": spell(theirs)}
    return {"Work": work, **times, "Ratio": f"{ratio:.1f}×", "Target": wanted, **more}


def cost(seconds, peak):
    return {"Time": spell(seconds), "Peak memory": format_bytes(peak)}


def imported(home, train, test):
    """The id of the dataset that the files become in that workspace."""
    printed = process(RECSYS, "import", train, "--test", test, "--json", RECSYS_HOME=str(home))[2]
    return json.loads(printed)["dataset"].removeprefix("dataset:")
