"""From a clean file to sorted events: the reader against DuckDB's own read and sort."""

from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np

import recsys
from benchmarks.logs import as_table, synthetic, write_csv
from benchmarks.measuring import best_of, versus


def run(seed):
    table = as_table(synthetic(10_000_000, seed))
    shuffled = table.take(np.random.default_rng(seed).permutation(len(table)))
    with TemporaryDirectory() as folder:
        path = Path(folder) / "events.csv"
        return [
            compare(write_csv(rows, path), f"CSV to sorted events, 10M rows {order}")
            for order, rows in {"in order": table, "shuffled": shuffled}.items()
        ]


def compare(path, work):
    with duckdb.connect(config={"temp_directory": str(path.parent)}) as database:
        query = "CREATE OR REPLACE TABLE events AS FROM read_csv(?) ORDER BY session, ts"
        their_seconds, _ = best_of(2, lambda: database.execute(query, [str(path)]))
        our_seconds, log = best_of(2, lambda: recsys.read_log(path))
        theirs, ours = database.sql("FROM events").to_arrow_table(), as_table(log)
        assert all(np.array_equal(ours[name], theirs[name]) for name in ("session", "ts"))
        # DuckDB's sort is not stable, so events at one moment may come in another order.
        digest = "SELECT sum(hash(session::BIGINT, aid::BIGINT, ts, type)) FROM {}"
        database.register("ours", ours)
        our_digest = database.sql(digest.format("ours")).fetchall()
        assert our_digest == database.sql(digest.format("events")).fetchall()
    return versus(work, our_seconds, "DuckDB", their_seconds, 0.67)
