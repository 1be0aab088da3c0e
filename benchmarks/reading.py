"""From a clean file to sorted events: the reader against DuckDB's own read and sort."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv

from recsys.events.log import EventLog
from recsys.events.read import read_log
from recsys.events.synthetic import otto_shaped
from recsys.events.types import TARGETS

REPEATS = 2


def run(events: int, seed: int) -> list[dict[str, Any]]:
    table = as_table(otto_shaped(events, max(100, events // 25), seed))
    orders = {
        "by session": np.arange(len(table)),
        "shuffled": np.random.default_rng(seed).permutation(len(table)),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "events.csv"
        return [compare(table.take(rows), path, name) for name, rows in orders.items()]


def as_table(log: EventLog) -> pa.Table:
    """A log in OTTO's flat layout."""
    session = np.repeat(np.arange(log.n_sessions), log.lengths)
    return pa.table(
        {
            "session": np.asarray(log.session_ids.cast(pa.int64()))[session],
            "aid": np.asarray(log.item_ids.cast(pa.int64()))[log.item],
            "ts": log.time // 1000,
            "type": pa.array(TARGETS).take(log.type),
        }
    )


def compare(table: pa.Table, path: Path, row_order: str) -> dict[str, Any]:
    pyarrow.csv.write_csv(table, path, pyarrow.csv.WriteOptions(quoting_style="none"))
    with duckdb.connect(config={"temp_directory": str(path.parent)}) as database:
        query = "CREATE OR REPLACE TABLE events AS FROM read_csv(?) ORDER BY session, ts"
        peer_seconds, _ = fastest(lambda: database.execute(query, [str(path)]))
        our_seconds, log = fastest(lambda: read_log(path))
        theirs, ours = database.sql("FROM events").to_arrow_table(), as_table(log)
        assert ours.select(["session", "ts"]).equals(theirs.select(["session", "ts"]))
        # DuckDB's sort is not stable, so events at one moment may come in another order.
        digest = "SELECT sum(hash(session, aid, ts, type)) FROM {}"
        database.register("ours", ours)
        our_digest = database.sql(digest.format("ours")).fetchall()
        assert our_digest == database.sql(digest.format("events")).fetchall()
    work = f"CSV to sorted events, rows {row_order}"
    return {"work": work, "peer": "DuckDB", "ours_s": our_seconds, "peer_s": peer_seconds}


def fastest(work: Callable[[], Any]) -> tuple[float, Any]:
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result
