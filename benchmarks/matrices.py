"""From sorted events in memory to each item's best neighbours, and pair rules."""

from dataclasses import replace
from operator import itemgetter

import numpy as np
import pyarrow as pa
lazy import pandas as pd
lazy from mlxtend import frequent_patterns as mining

import recsys
from benchmarks import peers
from benchmarks.logs import as_table, synthetic
from benchmarks.measuring import apart, best_of, shared_folder, versus
from recsys.core.memory import format_bytes, measured
from recsys.recommend.learning import matrix_of
from recsys.sources.covisit.associations import strongest_rules

EVENTS = 10_000_000
PEERS = {"DuckDB": peers.with_duckdb, "Polars": peers.with_polars, "pandas": peers.with_pandas}


def run(seed):
    rows = []
    for recipe, work, names in (
        ("classic", "`classic` matrix", PEERS),
        ("otto", "Three `otto` matrices", ["DuckDB", "Polars"]),
    ):
        for name in names:
            turns = [
                (apart(build, recipe, seed), apart(build_with_peer, name, recipe, seed))
                for _ in range(1 if name == "pandas" else 2)
            ]
            (ours, our_peak, weights), (seconds, peak, theirs) = (
                min(runs, key=itemgetter(0)) for runs in zip(*turns, strict=True)
            )
            for (items, values), (their_items, their_values) in zip(weights, theirs, strict=True):
                assert np.array_equal(items, their_items)
                np.testing.assert_allclose(values, their_values, rtol=1e-5)
            memory = f"{format_bytes(our_peak)} against {format_bytes(peak)}"
            rows.append(versus(work, ours, name, seconds, 10, **{"Extra memory": memory}))
    return [*rows, pair_rules()]


def build(name, seed):
    log, recipe = synthetic(EVENTS, seed), recsys.load_recipe(name)

    def work(log):
        log = replace(log)  # It remembers no matrix.
        return [matrix_of(log, recipe, each.name) for each in recipe.matrices]

    work(log.session_range(0, 100))  # Loads the kernels.
    with measured() as first:
        work(log)
    seconds, matrices = best_of(2, lambda: work(log))
    items = np.arange(log.n_items)
    weights = [(np.repeat(items, np.diff(each.starts)), each.weight) for each in matrices]
    return seconds, first.peak_bytes, weights


def build_with_peer(peer, recipe, seed):
    log = synthetic(EVENTS, seed)
    back = (np.repeat(log.offsets[1:], log.lengths) - np.arange(len(log)) - 1).astype(np.int32)
    events = as_table(log).set_column(3, "type", [log.type]).append_column("back", [back])
    names = [matrix.name for matrix in recsys.load_recipe(recipe).matrices]
    list(PEERS[peer](events[:1000], names))
    with measured() as first:
        tables = list(PEERS[peer](events, names))
    seconds = first.seconds
    if seconds < 10:
        seconds = min(seconds, best_of(1, lambda: list(PEERS[peer](events, names)))[0])
    return seconds, first.peak_bytes, list(map(ranked_weights, tables))


def ranked_weights(table):
    """Tied neighbours may differ between tools, but each item's best weights may not."""
    lists = table["weights"].combine_chunks()
    items = np.asarray(table["a"])[lists.value_parent_indices()]
    weights = np.asarray(lists.flatten().cast(pa.float64()))
    order = np.lexsort((-weights, items))
    return items[order], weights[order]


def pair_rules():
    """mlxtend is given its table of baskets × items for free."""
    log = recsys.read_log(shared_folder() / "data" / "online_retail.csv.gz")
    least = -(-log.n_sessions // 100)
    holds = np.zeros((log.n_sessions, log.n_items), bool)
    holds[np.repeat(np.arange(log.n_sessions), log.lengths), log.item] = True
    baskets = pd.DataFrame(holds, columns=log.item_ids.to_pylist())

    def mine(method, **options):
        sets = method(baskets, 0.01, use_colnames=True, max_len=2, **options)
        return mining.association_rules(sets, metric="confidence", min_threshold=0)

    routes = {
        "apriori": best_of(1, lambda: mine(mining.apriori, low_memory=True)),
        "FP-growth": best_of(1, lambda: mine(mining.fpgrowth)),
    }
    route = min(routes, key=lambda name: routes[name][0])
    seconds, rules = best_of(3, lambda: strongest_rules(replace(log), "lift", least, 10**6))
    np.testing.assert_allclose(np.sort(rules["lift"]), np.sort(routes[route][1]["lift"]))
    work = f"Online Retail's {len(rules):,} pair rules of 1% support"
    return versus(work, seconds, f"mlxtend, {route}", routes[route][0], 20)
