"""Real worker processes on loopback give what one machine gives."""

import os
import signal

import numpy as np
import pandas as pd
import pytest

import recsys
from recsys.errors import RecsysError
from recsys.events.synthetic import otto_shaped
from tests.logs import frame_of

distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")


@pytest.fixture(scope="module")
def workers():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as started:
        yield started


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Shuffled rows in several row groups, so that sessions span them."""
    folder, frame = tmp_path_factory.mktemp("parquet"), frame_of(otto_shaped(30_000, 1500, seed=4))
    is_test = frame.session.astype(int) > 1500
    train = frame[~is_test].sample(frac=1, random_state=0)
    train[:9000].to_parquet(folder / "a.parquet", row_group_size=4000)
    train[9000:].to_parquet(folder / "b.parquet", row_group_size=7000)
    frame[is_test].to_parquet(folder / "test.parquet", row_group_size=2000)
    return [folder / "a.parquet", folder / "b.parquet"], folder / "test.parquet"


@pytest.mark.parametrize("recipe", ["classic", "otto", "blend"])
def test_the_same_bytes_as_on_one_machine(workers, files, cli, tmp_path, recipe):
    train, test = files
    for command in (["neighbours"], ["submit", "--test", test]):
        arguments = [*command, *train, "--recipe", recipe, "-o"]
        cli(*arguments, tmp_path / "here.csv")
        cli(*arguments, tmp_path / "there.csv", "--scheduler", workers.scheduler_address)
        assert (tmp_path / "here.csv").read_bytes() == (tmp_path / "there.csv").read_bytes()


def test_filters_may_empty_a_row_group_and_spare_the_test_events(workers, files, cli, tmp_path):
    train, test = files
    frame = pd.concat(map(pd.read_parquet, train)).sort_values("type", kind="stable")
    frame.to_parquet(by_type := tmp_path / "by_type.parquet", row_group_size=5000)
    arguments = ["submit", by_type, "--test", test, "--recipe", "otto", "--drop", "type=click"]
    cli(*arguments, "-o", tmp_path / "here.csv")
    cli(*arguments, "-o", tmp_path / "there.csv", "--scheduler", workers.scheduler_address)
    assert (frame.type == "click").sum() / 2 > 5000
    assert (tmp_path / "here.csv").read_bytes() == (tmp_path / "there.csv").read_bytes()


def test_a_killed_worker_changes_nothing(workers, files):
    from recsys.cluster import connect

    (train, test), killed = files, []

    def kill_one(step):
        if step.stage == "Counting pairs: next" and not killed:
            held = cluster.client.has_what()
            busiest = max(held, key=lambda worker: len(held[worker]))
            killed.append(cluster.client.run(os.getpid)[busiest])
            os.kill(killed[0], getattr(signal, "SIGKILL", signal.SIGTERM))

    with connect(workers.scheduler_address, kill_one) as cluster:
        log, sessions = (cluster.read(each, recsys.Reading()) for each in (train, [test]))
        sizes = [cluster.task(len, part).result() for part in log.parts]
        there = cluster.fit(log, recsys.load_recipe()).recommend(sessions)
    here = recsys.fit(recsys.read_log(train)).recommend(recsys.read_log(test))
    assert killed
    assert max(sizes) < sum(sizes) / 2
    assert np.array_equal(here.item, there.item)
    assert np.array_equal(here.score, there.score)


def test_what_a_cluster_cannot_do_is_refused(workers, files, tmp_path):
    from recsys.cluster import connect

    with connect(workers.scheduler_address) as cluster:
        with pytest.raises(RecsysError, match="not a readable Parquet"):
            cluster.read([tmp_path / "a.csv"], recsys.Reading())
        with pytest.raises(RecsysError, match=r"No event is left.*before the first day"):
            cluster.read([files[1]], recsys.Reading(since="2100-01-01"))
        with pytest.raises(RecsysError, match="without a reranker"):
            cluster.fit(cluster.read([files[1]], recsys.Reading()), recsys.load_recipe("ranked"))
