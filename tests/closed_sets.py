"""Closed sets by way of mlxtend. The benchmarks use this too."""

import pandas as pd
from mlxtend.frequent_patterns import fpgrowth


def one_hot(log):
    return pd.DataFrame((log.to_sparse() > 0).toarray(), columns=log.item_ids.to_pylist())


def frequent_sets(log, least, miner=fpgrowth, table=None):
    """Each set that `least` or more sessions hold, with their number."""
    table = one_hot(log) if table is None else table
    if least > len(table):
        return {}
    found = miner(table, (least - 0.5) / len(table), use_colnames=True)
    return dict(zip(found.itemsets, (found.support * len(table)).round(), strict=True))


def closed_among(counts):
    inside = {
        items - {item}
        for items, count in counts.items()
        for item in items
        if counts.get(items - {item}) == count
    }
    return {items: n for items, n in counts.items() if len(items) >= 3 and items not in inside}


def our_sets(table):
    sets = dict(zip(map(frozenset, table["items"]), table.orders, strict=True))
    assert len(sets) == len(table)
    return sets
