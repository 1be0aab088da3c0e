"""Every product's list in a large named catalogue, and one list from a saved model."""

import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

import recsys
from benchmarks.measuring import spell
from recsys.core.memory import format_bytes, measured
from tests.otto_shaped import otto_shaped


def run(seed, n_items=400_000):
    log = named(otto_shaped(25 * n_items, n_items, seed), seed)
    model = recsys.fit(log, "popular", list_rules=[{"kind": "max-per", "most": 2}])
    with measured() as cost:
        lists = model.recommend_for_items(k=8)
    assert (lists.item >= 0).all()
    work = f"Learn, and list 8 for each of {log.n_items:,} named products, from {len(log):,} events"
    yield {"Work": work, "Time": spell(cost.seconds), "Memory": format_bytes(cost.peak_bytes)}
    with TemporaryDirectory() as folder:
        model.save(path := Path(folder) / "model.npz")
        lister, size = recsys.load_model(path).item_lister(), path.stat().st_size
    seconds = []
    for item in np.random.default_rng(seed).choice(log.catalogue.id_list, 2000).tolist():
        start = time.perf_counter()
        lister.one(item, 8)
        seconds.append(time.perf_counter() - start)
    median, slow = 1000 * np.quantile(seconds, [0.5, 0.99])
    yield {
        "Work": f"One product's list with reasons, from the saved model of {format_bytes(size)}",
        "Time": f"{median:.2f} ms (99%: {slow:.2f} ms)",
    }


def named(log, seed):
    """Synthetic names of five words, of which a few are common, in 500 categories."""
    random = np.random.default_rng(seed)
    words = np.exp(random.uniform(0, np.log(50_000), (log.n_items, 5))).astype(int)
    names = pa.array([" ".join(f"w{word}" for word in row) for row in words.tolist()])
    category = pa.array([f"c{code}" for code in random.integers(500, size=log.n_items)])
    return replace(log, item_names=names, item_columns={"category": category})
