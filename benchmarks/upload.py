"""A file as large as the app takes, uploaded through a real browser."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.logs import as_table, synthetic
from benchmarks.measuring import PeakMemory, cost
from recsys.core.memory import format_bytes
from recsys.export.tables import lines_of
from tests.driving import chromium, go_to, new_page, serving, upload

PATIENCE = 30 * 60 * 1000


def run(seed, megabytes):
    with TemporaryDirectory() as name:
        log = Path(name, "events.csv")
        events = write_log(log, megabytes * 10**6, seed)
        with serving(Path(name, "home")) as server, chromium() as browser:
            page = new_page(browser)
            page.set_default_timeout(PATIENCE)
            with PeakMemory(server.process.pid) as memory:
                start = time.perf_counter()
                upload(page, server, log)
                seconds = time.perf_counter() - start
                go_to(page, "My data")
                page.get_by_test_id("stMetric").get_by_text(f"{events:,}", exact=True).wait_for()
            assert "Traceback" not in (text := (server.home / "server.log").read_text()), text
        size = format_bytes(log.stat().st_size)
        yield {"File": size, "Events, all shown": f"{events:,}", **cost(seconds, memory.peak)}


def write_log(path, size, seed):
    """Just under `size` bytes of CSV, written in parts. Returns the number of events."""
    table, events = as_table(synthetic(min(size // 25, 5_000_000), seed)), 0
    sessions, stride = table["session"].combine_chunks(), pc.max(table["session"]).as_py() + 1
    others = [table[name].combine_chunks().cast(pa.string()) for name in ("aid", "ts", "type")]
    rest = pc.binary_join_element_wise(*others, ",")
    with path.open("wb") as file:
        file.write(b"session,aid,ts,type\n")
        for first in range(0, size, stride):
            text = bytes(lines_of(pc.add(sessions, first).cast(pa.string()), ",", rest))
            fitting = text[: text.rfind(b"\n", 0, size - file.tell()) + 1]
            file.write(fitting)
            events += fitting.count(b"\n")
            if len(fitting) < len(text):
                break
    return events
