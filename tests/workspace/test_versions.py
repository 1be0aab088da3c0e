import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import recsys
from recsys.core.errors import RecsysError
from recsys.data.log import NEVER
from recsys.workspace.datasets import add_dataset
from recsys.workspace.runs import record_run, update_run

HEADER = "invoice,sku,quantity,date,customer,status\n"


def stored(source, name="shop", products=None, **settings):
    reading = recsys.Reading(**settings)
    return add_dataset(name, reading, recsys.import_log(source, reading, products=products))


def rows_of(log):
    returned = np.full(len(log), NEVER) if log.returned is None else log.returned
    frame = log.to_frame().assign(returned=returned)
    return frame.sort_values(list(frame.columns)).reset_index(drop=True)


def random_events(seed, count=600):
    random = np.random.default_rng(seed)
    user, minute = random.integers(1, 9, count), np.sort(random.integers(2000, size=count))
    kind = random.choice(["view", "purchase", "refund"], count, p=[0.4, 0.4, 0.2])
    return pd.DataFrame({
        "session_id": [f"s{each}-{at // 300}" for each, at in zip(user, minute, strict=True)],
        "user_id": user,
        "item_id": random.choice(list("abcde"), count),
        "time": pd.Timestamp("2024-05-01") + pd.to_timedelta(minute, "min"),
        "event": kind,
        "quantity": random.integers(1, 3, count),
        "position": random.integers(1, 4, count),
    })  # fmt: skip


@pytest.fixture
def orders(tmp_path):
    def write(name, *rows):
        (tmp_path / name).write_text(HEADER + "\n".join(rows) + "\n")
        return tmp_path / name

    return write


@pytest.mark.parametrize("columns", [{}, {"session": ""}, {"sequence": "position"}], ids=str)
@pytest.mark.parametrize("seed", range(2))
def test_overlapping_exports_added_one_by_one_give_the_whole_log(seed, columns):
    frame = random_events(seed)
    hours = (frame.time - frame.time.min()).dt.total_seconds() // 3600
    parts = [frame[hours.between(*span)] for span in ((0, 12), (8, 24), (25, 40))]
    stored(parts[0], columns=columns)
    for part in parts[1:]:
        added = recsys.add_export("shop", part)
    whole = recsys.read_log(frame, recsys.Reading(columns=columns))
    assert (whole.returned != NEVER).sum() > 20
    pd.testing.assert_frame_equal(rows_of(recsys.load_dataset("shop").log), rows_of(whole))
    summary = added.dataset.receipt().summary
    assert summary["rows"] == sum(map(len, parts)) == len(whole) + summary["ignored"]

    for part in parts:
        again = recsys.add_export("shop", part)
        assert (again.dataset.id, again.summary["changed"]) == (added.dataset.id, False)


def test_later_exports_send_back_and_call_off_earlier_purchases(orders):
    first = ["1,a,2,2024-05-01,u,paid", "2,b,1,2024-05-02,v,paid", "C3,a,-1,2024-05-03,u,paid"]
    stored(week := orders("1.csv", *first))
    overlap = recsys.add_export("shop", orders("2.csv", first[2], "4,c,1,2024-05-04,v,paid"))
    assert overlap.summary["added"] == {"events": 1, "sessions": 1, "items": 1, "sent_back": 0}
    rest = recsys.add_export("shop", orders("3.csv", "C5,a,-1,2024-05-09,u,paid"))
    assert (rest.dataset.log.returned != NEVER).tolist() == [True, False, False]
    recsys.add_export("shop", orders("4.csv", "2,b,1,2024-05-02,v,cancelled"))
    assert recsys.add_export("shop", week).dataset.log.session_ids.to_pylist() == ["1", "4"]


def test_returns_that_came_matched_stay_beside_later_ones():
    row = {"invoice": "1", "sku": ["a", "b", "c"], "quantity": 1, "date": "2024-05-01", "user": "u"}
    stored(pd.DataFrame(row | {"sent_back_at": ["2024-05-02 00:00:00Z", None, None]}))
    for item, expected in (("b", [True, True, False]), ("c", [True, True, True])):
        later = row | {"invoice": "C2", "sku": [item], "quantity": -1, "date": "2024-05-09"}
        log = recsys.add_export("shop", pd.DataFrame(later)).dataset.log
        assert (log.returned != NEVER).tolist() == expected


def test_the_mapping_and_filters_hold_but_not_the_last_day():
    def export(day, *items):
        return pd.DataFrame({"x": day, "y": items, "when": day, "what": "look"})

    settings = {"columns": {"session": "x", "item": "y", "time": "when", "type": "what"}}
    settings |= {"filters": [{"column": "y", "values": ["fee"], "drop": True}]}
    settings |= {"events": {"look": "click"}, "date_order": "dmy", "until": "2024-02-01"}
    stored(export("01/02/2024", "a", "fee"), **settings)
    recsys.add_export("shop", export("02/03/2024", "b"))
    bought = export("03/04/2024", "c", "fee").assign(what="got")
    with pytest.raises(RecsysError, match="got"):
        recsys.add_export("shop", bought)
    log = recsys.add_export("shop", bought, recsys.Reading(events={"got": "order"})).dataset.log
    frame = log.to_frame()
    assert list(zip(frame["item"], frame.time.dt.month, frame.type, strict=True)) == [
        ("a", 2, "click"), ("b", 3, "click"), ("c", 4, "order"),
    ]  # fmt: skip


def test_the_product_table_stays_until_a_newer_one_comes():
    def export(day, *items):
        return pd.DataFrame({"session": day, "item": items, "time": f"2024-05-0{day}"})

    table = pd.DataFrame({"item": ["a", "b"], "name": ["Tent", "Mat"], "price": [90, 20]})
    stored(export(1, "a", "b"), products=table)
    log = recsys.add_export("shop", export(2, "a", "c")).dataset.log
    assert log.item_names.to_pylist() == ["Tent", "Mat", None]
    newer = pd.DataFrame({"item": ["a", "c"], "name": ["Big tent", "Lamp"], "price": [99, 5]})
    log = recsys.add_export("shop", export(2, "a", "c"), products=newer).dataset.log
    assert log.item_names.to_pylist() == ["Big tent", "Mat", "Lamp"]
    assert log.item_prices.tolist() == [99, 20, 5]


def test_what_cannot_be_added_is_refused_and_changes_nothing(orders):
    stored(pd.DataFrame({"session": [1], "item": ["a"]}), "untimed")
    stored(pd.DataFrame({"user": [1], "item": ["a"], "time": ["2024-05-01"]}), "by user")
    export = pd.DataFrame({"session": [1], "user": [1], "item": ["a"], "time": ["2024-05-02"]})
    causes = {"untimed": "no times", "by user": "has a session column", "demo": "generated"}
    for name, cause in (causes | {"other": "It has by user, untimed"}).items():
        with pytest.raises(RecsysError, match=cause):
            recsys.add_export(name, export)
    assert len(recsys.list_datasets()) == 3


def test_exports_that_are_added_at_once_are_all_kept(orders):
    first = stored(orders("0.csv", "100,a,1,2024-05-01,u,paid"))
    files = [orders(f"{n}.csv", f"{n},a,1,2024-05-0{n},u,paid") for n in range(2, 6)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda file: recsys.add_export(first, file), files))
    assert len(recsys.load_dataset("shop").log) == 5
    assert [each.events for each in recsys.list_datasets()[1:]] == [5, 4]


def test_a_version_with_a_saved_run_stays(orders):
    stored(orders("0.csv", "100,a,1,2024-05-01,u,paid"))
    listing = recsys.load_dataset("shop").listing
    update_run(record_run("recipe", "mine", listing, recsys.load_recipe(), {}), is_saved=True)
    for n in range(2, 5):
        recsys.add_export("shop", orders(f"{n}.csv", f"{n},a,1,2024-05-0{n},u,paid"))
    assert [each.events for each in recsys.list_datasets()[1:]] == [4, 3, 1]


def test_a_dataset_of_format_1_can_be_added_to(golden, tmp_path, monkeypatch):
    monkeypatch.setenv("RECSYS_HOME", str(shutil.copytree(golden / "format-1", tmp_path / "home")))
    old = recsys.load_dataset("34688c597249")
    columns = old.receipt().summary["files"][0]["columns"]
    last = old.log.to_frame().tail(2)
    export = last[[role for role in columns if role in last]].rename(columns=columns)
    export.loc[export.index[0], columns["session"]] = "new"
    new = recsys.add_export(old.name, export).dataset
    assert (len(new.log), len(new.test)) == (len(old.log) + 1, len(old.test))
    assert new.log.column("gender")[0] == old.log.column("gender")[0]


def test_datasets_are_kept_by_name_from_the_command_line(cli, orders):
    def listed():
        rows = json.loads(cli("dataset", "list", "--json").out)["datasets"]
        return [(row["name"], row["events"], row["version"]) for row in rows]

    first = orders("1.csv", "1,a,1,2024-05-01,u,paid")
    cli("import", first, "--name", "shop")
    second = orders("2.csv", "1,a,1,2024-05-01,u,paid", "2,b,1,2024-05-08,u,paid")
    added = json.loads(cli("dataset", "add", "dataset:shop", second, "--json").out)
    assert added["ignored_by_reason"] == {"already given by another file": 1}
    cli("dataset", "rename", "shop", "my shop")
    assert listed() == [("my shop", 2, "latest"), ("my shop", 1, "earlier")]
    assert json.loads(cli("inspect", "dataset:my shop", "--json").out)["events"] == 2

    cli("dataset", "delete", added["id"])
    assert listed() == [("my shop", 1, "latest")]
    cli("dataset", "add", "my shop", second)
    cli("import", second, "--name", "other")
    cli("dataset", "delete", "my shop")
    assert listed() == [("other", 2, "latest")]
    cli("import", first, "--name", "other")
    assert "Several datasets" in cli("dataset", "delete", "other", code=2).err
