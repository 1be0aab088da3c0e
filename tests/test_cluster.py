"""Real worker processes on loopback give what one machine gives."""

import os
import signal

import numpy as np
import pandas as pd
import pytest

import recsys
from recsys.cluster import model, reading
from recsys.cluster.client import connect
from recsys.ingest.planning.plan import make_plans
from tests.logs import PRODUCTS, USERS, frame_of, shop_frame
from tests.otto_shaped import otto_shaped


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
    for command in (
        ["neighbours"],
        ["submit", "--test", test],
        ["recommend", "--test", test, "-k", 7],
    ):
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
    (train, test), killed = files, []
    plans = make_plans(train, recsys.Reading(), test)

    def kill_one(step):
        if step.stage == "Counting pairs: next" and not killed:
            held = cluster.client.has_what()
            busiest = max(held, key=lambda worker: len(held[worker]))
            killed.append(cluster.client.run(os.getpid)[busiest])
            os.kill(killed[0], getattr(signal, "SIGKILL", signal.SIGTERM))

    with connect(workers.scheduler_address, kill_one) as cluster:
        log, sessions = (reading.read(cluster, each) for each in (plans.log, plans.test))
        sizes = [cluster.task(len, part).result() for part in log.parts]
        there = model.fit(cluster, log, recsys.load_recipe()).recommend(sessions)
    here = recsys.fit(recsys.read_log(train)).recommend(recsys.read_log(test))
    assert killed
    assert max(sizes) < sum(sizes) / 2
    assert np.array_equal(here.item, there.item)
    assert np.array_equal(here.score, there.score)


def test_users_and_table_columns_reach_every_part(workers, tmp_path):
    frame, files = shop_frame(), [tmp_path / "log.parquet", tmp_path / "test.parquet"]
    is_test = frame.session > 150
    frame[~is_test].to_parquet(files[0], row_group_size=200)
    frame[is_test].to_parquet(files[1], row_group_size=200)
    plans = make_plans(files[0], recsys.Reading(), files[1], PRODUCTS, USERS)
    with connect(workers.scheduler_address, lambda step: None) as cluster:
        log, test = (reading.read(cluster, p, plans.side_tables) for p in (plans.log, plans.test))
        both = reading.joined(cluster, log, test)
        parts = cluster.wait("Fetching", both.parts)
    whole = recsys.read_log(frame, products=PRODUCTS, users=USERS)
    assert len(parts) > 1
    assert all(part.users.ids == both.users.ids == whole.users.ids for part in parts)
    assert pd.concat([part.to_frame() for part in parts], ignore_index=True).equals(
        whole.to_frame()
    )


def test_what_a_cluster_cannot_do_is_refused(workers, files, cli, tmp_path):
    pd.read_parquet(files[1]).to_csv(text := tmp_path / "a.csv", index=False)
    there = ["-o", tmp_path / "out.csv", "--scheduler", workers.scheduler_address]
    for arguments, cause in (
        ([text], "not a Parquet file"),
        ([files[1], "--since", "2100-01-01"], "before the first day"),
        ([files[1], "--recipe", "ranked"], "without a reranker"),
        (["dataset:demo"], "not a dataset"),
    ):
        assert cause in cli("submit", *arguments, *there, code=2).err
    for whom, cause in (("users", "whole history"), ("items", "orders, views")):
        assert cause in cli("recommend", files[1], "--for", whom, *there, code=2).err


def order_lines():
    """Day and month are told apart by the last order alone, and names by their counts."""
    random, rows = np.random.default_rng(0), []
    for order in range(1, 61):
        head = [f"#{order}", f"{13 if order == 60 else 1 + order % 12:02}/0{1 + order % 5}/2024"]
        for line, item in enumerate(random.choice(9, 1 + order % 4, replace=False)):
            name = f"Item {item}" + (" (old)" if order < 12 else "")
            rows.append([*(head if line == 0 else [None, None]), f"sku{item}", name])
    return pd.DataFrame(rows, columns=["order_id", "date", "sku", "product_name"])


def events():
    """The first row group is all rejects, and a test session has nothing else."""
    frame = frame_of(otto_shaped(600, 40, seed=1))
    frame["date"] = [f"{1 + at // 50:02}/03/2024 10:{at % 50:02}" for at in range(len(frame))]
    frame["item_name"] = np.where(frame.index < 100, "Old ", "New ") + frame.aid
    frame.loc[len(frame)] = ["900", "1", 0, "click", "13/03/2024 10:00", None]
    frame.loc[:24, "aid"] = None
    return frame.drop(columns="ts")


@pytest.mark.parametrize("make", [order_lines, events])
def test_row_groups_are_read_by_one_plan(make, workers, cli, tmp_path):
    frame = make()
    frame.to_parquet(log := tmp_path / "log.parquet", row_group_size=25)
    frame.to_parquet(copy := tmp_path / "copy.parquet", row_group_size=40)
    item = "sku" if "sku" in frame else "aid"
    (products := tmp_path / "items.csv").write_text(f"{item},name\n{frame[item][30]},Tent\n")
    results = []
    for where in ([], ["--scheduler", workers.scheduler_address]):
        outputs = tmp_path / "submission.csv", tmp_path / "long.csv"
        options = ["--products", products, "-o", outputs[0], "--table", outputs[1], *where]
        told = cli("submit", log, copy, *options).err
        counts = [line for line in told.splitlines() if line.startswith("Rows")]
        results.append([counts, *(output.read_text() for output in outputs)])
    assert results[0] == results[1]
    assert "Tent" in results[0][2]
    assert "already given" in results[0][0][0]
