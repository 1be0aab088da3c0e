"""Co-visitation as it is done without this package.

Each matrix is a table of `a` and the list of its best neighbours' `weights`. `events` has the
columns session, aid, ts, type (a code) and back (events from the session's end), the last given
for free.

As a program, it does a whole job: python -m benchmarks.peers submit TRAIN TEST OUT [exact],
or neighbours LOG OUT.
"""

import sys
from collections import Counter, defaultdict
from itertools import chain
from pathlib import Path

lazy import duckdb
lazy import polars as pl
lazy import pyarrow as pa
lazy from polars import col

DAY = 86_400_000
TYPE_WEIGHTS = (1, 6, 3)

_PAIRS = "FROM tail x JOIN tail y USING (session) WHERE x.aid != y.aid AND"
_NEAR = f"{_PAIRS} abs(y.ts - x.ts) <= {DAY} GROUP BY session, a, b"
SQL = {
    "classic": (
        20,
        f"SELECT x.aid a, y.aid b, 1 w {_PAIRS} y.ts - x.ts BETWEEN 0 AND {DAY}",
    ),
    "clicks": (
        20,
        f"SELECT x.aid a, y.aid b, 1 + 3 * (min(x.ts) - $first) / ($last - $first) w {_NEAR}",
    ),
    # The low bits of the greatest key are the type weight of the session's first such pair.
    "carts-orders": (
        15,
        f"SELECT x.aid a, y.aid b, max(x.back * 256 + y.back * 8 + y.weight) & 7 w {_NEAR}",
    ),
    "buy-to-buy": (
        15,
        f"SELECT DISTINCT session, x.aid a, y.aid b, 1 w {_PAIRS} x.type > 0 AND y.type > 0 "
        f"AND abs(y.ts - x.ts) <= {14 * DAY}",
    ),
}


def with_duckdb(events, names):
    database = duckdb.connect(config={"preserve_insertion_order": False})
    database.execute("SET enable_progress_bar = false")
    database.register("events", events)
    [(first, last)] = database.sql("SELECT min(ts), max(ts) FROM events").fetchall()
    database.execute(
        f"CREATE TABLE tail AS SELECT *, {list(TYPE_WEIGHTS)}[type + 1] AS weight "
        "FROM events WHERE back < 30"
    )
    for name in names:
        keep, pairs = SQL[name]
        pairs = pairs.replace("$first", str(first)).replace("$last", str(last))
        total = "count(*)" if name in ("classic", "buy-to-buy") else "sum(w)::DOUBLE"
        yield database.sql(
            f"SELECT a, max_by(b, w, {keep}) neighbours, max(w, {keep}) weights "
            f"FROM (SELECT a, b, {total} w FROM ({pairs}) GROUP BY a, b) GROUP BY a"
        ).to_arrow_table()


def with_polars(events, names):
    events = pl.from_arrow(events)
    first, last = events["ts"].min(), events["ts"].max()
    weight = col("type").replace_strict(dict(enumerate(TYPE_WEIGHTS)), return_dtype=pl.Int32)
    tail = events.lazy().filter(col("back") < 30).with_columns(weight=weight)
    gap = col("ts_b") - col("ts")

    def pairs(rows, is_near):
        joined = rows.join(rows, on="session", suffix="_b").rename({"aid": "a", "aid_b": "b"})
        return joined.filter(col("a") != col("b"), is_near)

    once = pairs(tail, gap.abs() <= DAY).group_by("session", "a", "b")
    purchases = pairs(tail.filter(col("type") > 0), gap.abs() <= 14 * DAY)
    weighted = {
        "classic": pairs(tail, gap.is_between(0, DAY)).with_columns(w=1),
        "clicks": once.agg(w=1 + 3 * (col("ts").min() - first) / (last - first)),
        "carts-orders": once.agg(
            w=(col("back") * 256 + col("back_b") * 8 + col("weight_b")).max() & 7
        ),
        "buy-to-buy": purchases.select("session", "a", "b").unique().with_columns(w=1),
    }
    for name in names:
        keep, sums = SQL[name][0], weighted[name].group_by("a", "b").agg(col("w").sum())
        best = sums.group_by("a").agg(
            neighbours=col("b").top_k_by("w", keep), weights=col("w").top_k(keep)
        )
        yield best.collect(engine="streaming").to_arrow()


def with_pandas(events, names):
    """The notebook's way: merge a chunk of sessions with itself, and count in Python."""
    assert names == ["classic"]
    tail, counts = events.to_pandas().query("back < 30"), defaultdict(Counter)
    for _, chunk in tail[["session", "aid", "ts"]].groupby(tail["session"] // 30_000):
        pairs = chunk.merge(chunk, on="session")
        pairs = pairs[(pairs.aid_x != pairs.aid_y) & (pairs.ts_y - pairs.ts_x).between(0, DAY)]
        for a, b in zip(pairs.aid_x.tolist(), pairs.aid_y.tolist(), strict=True):
            counts[a][b] += 1
    weights = [[count for _, count in row.most_common(20)] for row in counts.values()]
    yield pa.table({"a": list(counts), "weights": weights})


def classic_list(items, types, neighbours):
    if len(items) >= 20:
        weights, step = Counter(), len(items) - 1
        for at, (item, kind) in enumerate(zip(items, types, strict=True)):
            weights[item] += (2 ** (0.1 + 0.9 * at / step) - 1) * TYPE_WEIGHTS[kind]
        return [item for item, _ in weights.most_common(20)]
    own = dict.fromkeys(reversed(items))
    votes = Counter(chain.from_iterable(neighbours.get(item, ()) for item in own))
    return [*own, *(item for item, _ in votes.most_common(40) if item not in own)][:20]


def classic_matrix(train, best, ties=""):
    """A query for each item `a` and the list `best`, from its neighbours `b` and weights `w`."""
    duckdb.execute(f"CREATE TABLE events AS SELECT session, aid, ts FROM '{train}'")
    duckdb.execute(
        "CREATE TABLE tail AS SELECT session, aid, ts, rowid AS place FROM events JOIN "
        "(SELECT session, max(rowid) AS last FROM events GROUP BY 1) USING (session) "
        "WHERE rowid > last - 30"
    )
    return (
        f"SELECT a, {best} best FROM (SELECT x.aid a, y.aid b, count(*) w {ties} {_PAIRS} "
        f"y.ts - x.ts BETWEEN 0 AND {DAY} GROUP BY a, b) GROUP BY a"
    )


def write_neighbours(log, output):
    """One packed key is quicker than two lists, or a window."""
    matrix = classic_matrix(log, "max(w << 32 | b, 20)")
    places = f"SELECT a, unnest(best) k, generate_subscripts(best, 1) AS rank FROM ({matrix})"
    columns = "a item, k & 4294967295 neighbour, rank, k >> 32 weight"
    duckdb.execute(f"COPY (SELECT {columns} FROM ({places})) TO '{output}'")


def submit(train, test, output, exact=""):
    """Ties between neighbours fall where they may, unless `exact` pays for the notebook's."""
    ties = ", min(x.place * 64 + y.place - x.place) tie" if exact else ""
    best = "list(b ORDER BY w DESC, tie)[:20]" if exact else "max_by(b, w, 20)"
    matrix = duckdb.execute(classic_matrix(train, best, ties))
    neighbours = dict(matrix.fetchall())
    sessions = duckdb.execute(
        "SELECT session, list(aid ORDER BY place), list(code ORDER BY place) FROM (SELECT *, "
        "row_number() OVER () place, list_position(['clicks', 'carts', 'orders'], type) - 1 code "
        "FROM read_csv(?)) GROUP BY 1 ORDER BY 1",
        [test],
    ).fetchall()
    lists = {s: " ".join(map(str, classic_list(*events, neighbours))) for s, *events in sessions}
    with Path(output).open("w", newline="") as file:
        file.write("session_type,labels\n")
        for target in ("clicks", "carts", "orders"):
            file.writelines(f"{session}_{target},{labels}\n" for session, labels in lists.items())


if __name__ == "__main__":
    {"submit": submit, "neighbours": write_neighbours}[sys.argv[1]](*sys.argv[2:])
