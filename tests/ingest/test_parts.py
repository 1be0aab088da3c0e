"""Files that come together: overlapping exports, a test file, and tables of products."""

import gzip
import json
from collections import Counter

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recsys import Reading, RecsysError, read_log
from recsys.data.types import EVENT_TYPES
from recsys.ingest.read import import_log, import_with_test
from recsys.ingest.rows.repeats import REPEATED
from tests.ingest.raw_tables import zipped
from tests.logs import random_rows, rows_of

TRAIN = "session,aid,ts\n1,a,1700000000\n1,b,1700000001\n2,a,1700000002\n2,c,1700000003\n"
TEST = "session,aid,ts\n8,a,1700001000\n9,b,1700001000\n"
SAMPLE = "session_type,labels\n8_clicks,a b\n8_carts,a b\n"


def frame(rows):
    named = [(s + 1, item, 1_700_000_000 + at, EVENT_TYPES[kind]) for s, item, at, kind in rows]
    return pd.DataFrame(named, columns=["session", "aid", "ts", "type"])


@settings(max_examples=40)
@given(random_rows, st.integers(0, 30), st.integers(0, 30))
def test_exports_of_overlapping_periods_give_the_whole_log_once(rows, end, start):
    start = min(start, end + 1)
    parts = [[row for row in rows if row[2] <= end], [row for row in rows if row[2] >= start]]
    imported = import_log([frame(part) for part in parts if part])
    assert Counter(rows_of(imported.log)) == Counter(rows_of(read_log(frame(rows))))
    twice = sum(start <= row[2] <= end for row in rows)
    assert imported.receipt.summary["ignored_by_reason"] == ({REPEATED: twice} if twice else {})


@pytest.mark.parametrize("text", [TRAIN, "session,aid\n1,a\n1,a\n1,b\n2,a\n"])
def test_a_file_beside_its_packed_copy_counts_once(text, load, events_of):
    imported = load(text, gzip.compress(text.encode()))
    assert events_of(imported.log) == events_of(load(text).log)
    assert imported.receipt.summary["ignored_by_reason"] == {REPEATED: 4}


def test_without_times_a_session_may_go_on_in_the_next_file(load):
    assert len(load("session,aid\n1,a\n1,b\n1,c\n", "session,aid\n1,d\n1,a\n1,e\n").log) == 6


def test_ids_that_passed_through_floats_are_the_same_ids(load):
    first = "order_id,customer_id,sku\n1,17850,22423\n"
    log = load(first, "order_id,customer_id,sku\n2.0,17850.0,22423.0\n3,,85123A\n").log
    assert log.column("user").to_pylist() == ["17850", "17850", None]
    assert (log.session_ids.to_pylist(), log.n_items) == (["1", "2", "3"], 2)


def test_a_zip_holds_train_test_products_and_a_sample_submission(write):
    members = {
        "test.csv": TEST,
        "train.csv": TRAIN,
        "sample_submission.csv": SAMPLE,
        "items.csv": "aid,name\na,Tent\n",
    }
    log, test = import_with_test(write(zipped(members), "otto.zip"), (), Reading())
    assert log.log.session_ids.to_pylist() == ["1", "2"]
    assert test.log.session_ids.to_pylist() == ["8", "9"]
    assert log.log.item_names.to_pylist() == ["Tent", None, None]
    assert "sample_submission.csv was passed over" in " ".join(log.receipt.summary["notes"])


def test_a_file_is_never_both_the_log_and_the_test_file(write, tmp_path):
    train, test = write(TRAIN, "a.csv"), write(TEST, "b.csv")
    for sources in ([train, test], tmp_path):
        assert len(import_with_test(sources, test, Reading())[0].log) == 4
    with pytest.raises(RecsysError, match="both the log and the test file"):
        import_with_test(train, tmp_path / ".." / tmp_path.name / "a.csv", Reading())


def test_each_file_may_have_its_own_encoding(write, cli, tmp_path):
    log, items = write(TRAIN), write("aid,name\na,텐트\n".encode("cp949"), "items.csv")
    arguments = ["neighbours", log, "--products", items, "-o", tmp_path / "out.csv"]
    assert "--encoding items.csv=cp949" in cli(*arguments, code=2).err
    cli(*arguments, "--encoding", "items.csv=cp949")
    assert "텐트" in (tmp_path / "out.csv").read_text("utf-8")


def test_a_datasets_mapping_reads_a_later_test_file(write, cli, tmp_path):
    train = write("who,what,when,how\n1,a,01/02/2024,peek\n1,b,01/02/2024,peek\n")
    options = ["--column=session=who", "--column=item=what", "--date-order=dmy"]
    options += ["--column=type=how", "--event=peek=click"]
    dataset = json.loads(cli("import", train, *options, "--json").out)["dataset"]
    test = write("who,what,when,how\n7,a,03/02/2024,peek\n")
    cli("submit", dataset, "--test", test, "-o", tmp_path / "out.csv")
    assert "7_clicks,b a" in (tmp_path / "out.csv").read_text()


@pytest.mark.parametrize("order", [1, -1])
def test_an_order_that_another_export_calls_cancelled_is_no_purchase(order, load):
    header = "order_id,sku,date,status\n"
    monday = "1,a,2024-05-01,processing\n2,b,2024-05-01,processing\n"
    friday = "2,b,2024-05-01,cancelled\n3,c,2024-05-03,processing\n3,c,2024-05-03,cancelled\n"
    log = load(*[header + monday, header + friday][::order]).log
    assert log.session_ids.to_pylist() == ["1", "3"]


def test_an_overlap_is_found_where_one_file_has_lost_its_seconds(load):
    exact = "session,aid,time\n1,a,2024-05-01 10:00:07\n1,b,2024-05-01 10:01:41\n"
    log = load(exact, "session,aid,time\n1,b,2024-05-01 10:01\n1,b,2024-05-01 10:02\n").log
    assert (log.time // 10**6 % 3600).tolist() == [7, 101, 120]


def test_order_lines_are_not_read_without_the_statuses_that_lie_beside_them(load):
    members = {"lines.csv": "order_id,sku\n1,a\n", "orders.csv": "order_id,status\n1,canceled\n"}
    with pytest.raises(RecsysError, match=r"orders.csv tells how each order went \(status\)"):
        load(zipped(members))
