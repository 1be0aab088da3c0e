"""What two Dask workers on this machine send between their tasks."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow.parquet as pq
from distributed import LocalCluster

import recsys
from benchmarks.logs import as_table, synthetic
from recsys.cluster import model, reading
from recsys.cluster.client import connect
from recsys.core.memory import format_bytes
from recsys.ingest.planning.plan import make_plans


def run(seed):
    log = synthetic(10_000_000, seed)
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with (
        TemporaryDirectory() as name,
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers,
    ):
        pq.write_table(as_table(log), path := Path(name) / "log.parquet")
        return [fit(workers.scheduler_address, path, recipe) for recipe in ("classic", "blend")]


def fit(address, path, name):
    recipe, log = recsys.load_recipe(name), recsys.read_log(path)
    with connect(address) as cluster:
        spread = reading.read(cluster, make_plans(path, recsys.Reading()).log)
        there = model.fit(cluster, spread, recipe).model.result()
    for at, matrix in recsys.fit(log, recipe).scorer.learned.items():
        assert np.array_equal(matrix.neighbour, there.scorer.learned[at].neighbour)
    volumes = {f"Shuffled {kind}": format_bytes(size) for kind, size in cluster.shuffled.items()}
    per_event = f"{cluster.shuffled.total() / len(log):.0f} bytes"
    return {
        "Recipe": f"`{name}`",
        **volumes,
        "Per event": per_event,
    }
