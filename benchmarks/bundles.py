"""Closed sets on Online Retail, beside mlxtend's frequent ones."""

from functools import partial

from mlxtend.frequent_patterns import apriori, fpgrowth

import recsys
from benchmarks.measuring import best_of, shared_folder, versus
from tests.closed_sets import closed_among, frequent_sets, one_hot, our_sets

MINERS = {"FP-growth": fpgrowth, "Apriori": partial(apriori, low_memory=True)}


def run(seed, supports=(400, 200)):
    """mlxtend is given its one-hot table for free, and does not pick out the closed sets."""
    log = recsys.read_log(shared_folder() / "data" / "online_retail.csv.gz")
    table = one_hot(log)
    for least in supports:
        ours, found = best_of(4, partial(recsys.bundles, log, least))
        peers = {
            name: best_of(1, partial(frequent_sets, log, least, miner, table))
            for name, miner in MINERS.items()
        }
        name = min(peers, key=lambda name: peers[name][0])
        assert our_sets(found) == closed_among(peers[name][1])
        work = f"{len(found):,} bundles in {least} or more of {log.n_sessions:,} orders"
        yield versus(work, ours, f"mlxtend's {name}", peers[name][0], 10)
