"""Whole commands that mostly read or write: many files, wide files, Parquet and xlsx."""

import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

import fastexcel
import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks import release
from benchmarks.logs import as_table, synthetic, write_csv
from benchmarks.measuring import RECSYS, in_turns, process, versus

ROWS_IN_A_FILE = 200
DUCKDB_READ = "import duckdb; duckdb.execute(\"CREATE TABLE t AS FROM read_csv('shop.csv')\")"


def run(seed, scale=1):
    for measure in (neighbours, zipped_files, loose_files, wide_export, sheet):
        with TemporaryDirectory() as folder, chdir(folder):
            row = measure(seed, scale)
        yield row


def neighbours(seed, scale):
    pq.write_table(as_table(synthetic(int(10_000_000 * scale), seed)), "log.parquet")
    ours = RECSYS, "neighbours", "log.parquet", "--recipe", "classic", "-o", "ours.parquet"
    peer = sys.executable, Path(__file__).with_name("peers.py"), "neighbours"
    our_seconds, their_seconds = in_turns(3, ours, (*peer, "log.parquet", "theirs.parquet"))
    # Tied neighbours may differ between tools, but each item's best weights may not.
    shape = pa.schema({"item": "int64", "rank": "int64", "weight": "float32"})
    order = [("item", "ascending"), ("rank", "ascending")]
    found, expected = (
        pq.read_table(f"{name}.parquet", columns=shape.names).cast(shape).sort_by(order)
        for name in ("ours", "theirs")
    )
    assert found.equals(expected)
    work = "`neighbours --recipe classic`, Parquet to Parquet, 10M events"
    return versus(work, our_seconds, "DuckDB", their_seconds, 4)


def zipped_files(seed, scale):
    with ZipFile("many.zip", "w", ZIP_DEFLATED) as archive:
        for path in small_files(int(2000 * scale), seed):
            archive.write(path)
    return against_one_file("A zip of 2,000 files", ["many.zip"])


def loose_files(seed, scale):
    return against_one_file("5,000 loose files", small_files(int(5000 * scale), seed))


def small_files(count, seed):
    table = as_table(synthetic(2 * count * ROWS_IN_A_FILE, seed))[: count * ROWS_IN_A_FILE]
    write_csv(table, "one.csv")
    parts = (table.slice(at * ROWS_IN_A_FILE, ROWS_IN_A_FILE) for at in range(count))
    return [write_csv(part, f"{at:04}.csv") for at, part in enumerate(parts)]


def against_one_file(name, paths):
    many, one = (RECSYS, "inspect", *paths), (RECSYS, "inspect", "one.csv")
    our_seconds, their_seconds = in_turns(3, many, one)
    assert process(*many)[2].splitlines()[:5] == process(*one)[2].splitlines()[:5]
    work = f"`inspect`: {name} of {ROWS_IN_A_FILE} rows"
    return versus(work, our_seconds, "The same rows in one file", their_seconds, 0.33)


def wide_export(seed, scale):
    pyarrow.csv.write_csv(shop_export(int(3_000_000 * scale), seed), "shop.csv")
    ours, theirs = (RECSYS, "inspect", "shop.csv"), (sys.executable, "-c", DUCKDB_READ)
    our_seconds, their_seconds = in_turns(3, ours, theirs)
    work = "`inspect`: 3M rows with 12 unused text columns"
    return versus(work, our_seconds, "DuckDB's read", their_seconds, 0.67)


def shop_export(rows, seed):
    """Its text has from three values in a column to nearly one for each row, and is quoted."""
    table, rng = as_table(synthetic(rows, seed)), np.random.default_rng(seed)
    columns = {
        "device": ("device ", 3),
        "country": ("Country ", 40),
        "channel": ("channel-", 8),
        "campaign": ("spring sale, wave ", 300),
        "city": ("도시 ", 2000),
        "browser": ("Mozilla/5.0 (X11; Linux) Chrome/", 5000),
        "referrer": ("https://search.example/?q=", 100_000),
        "page": ("https://shop.example/p/", 200_000),
        "coupon": ("SAVE", 50),
        "postcode": ("PC ", 30_000),
        "trace": ("req-", 10**12),
        "remark": ('said "leave at door" ', 10**6),
    }
    for name, (start, n_values) in columns.items():
        numbers = pa.array(rng.integers(n_values, size=len(table))).cast(pa.string())
        table = table.append_column(name, pa.compute.binary_join_element_wise(start, numbers, ""))
    return table


def sheet(seed, scale):
    write_csv(as_table(synthetic(int(500_000 * scale), seed)), "log.csv")
    arguments = "neighbours", "log.csv", "--recipe", "classic", "-o"
    our_seconds, their_seconds = release.against_release(
        (*arguments, "ours.xlsx"), warm_up=(*arguments, "ours.parquet")
    )
    written = pa.table(fastexcel.read_excel("ours.xlsx").load_sheet(0).to_polars())
    expected = pq.read_table("ours.parquet")
    assert written.cast(expected.schema).equals(expected)
    work = f"`neighbours` to xlsx, {len(written):,} rows"
    return versus(work, our_seconds, release.NAME, their_seconds, 2)
