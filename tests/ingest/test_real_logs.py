"""Third-party files, as they were published."""

import pandas as pd
import pytest

from recsys.ingest.read import import_log, read_log
from recsys.ingest.settings import Reading
from recsys.ingest.tables import read_table

COUNTS = {
    "online_retail.csv.gz": {
        "events": 531_285,
        "ignored": 10_624,
        "sessions": 20_728,
        "items": 3_941,
    },
    "otto_sample.jsonl": {"events": 862, "sessions": 20, "items": 510},
    "otto_no_types.parquet": {"events": 73_334, "sessions": 3_000},
    "retailrocket_events.csv": {"events": 100_000, "items": 39_559},
    "rees46_events.csv": {"events": 17_434, "sessions": 5_066, "rejected": 1},
    "diginetica_views.csv": {"events": 12_391, "sessions": 2_986},
}


@pytest.mark.parametrize("name", COUNTS)
def test_a_log_loads_with_no_options(name, shared):
    assert COUNTS[name].items() <= import_log(shared / "data" / name).receipt.summary.items()


def test_yoochoose_keeps_its_first_row(shared):
    reading = Reading(columns={"session": 1, "time": 2, "item": 3})
    assert len(read_log(shared / "data/yoochoose_no_header.dat", reading)) == 500


def test_retailrocket_has_its_visitors(shared):
    log = read_log(shared / "data/retailrocket_events.csv", Reading(idle_gap="unlimited"))
    assert log.n_sessions == 54_913


def test_diginetica_is_ordered_by_date_and_offset(shared):
    path = shared / "data/diginetica_views.csv"
    frame = pd.read_csv(path, sep=";").sort_values(["session_id", "eventdate", "timeframe"])
    log = read_log(path)
    assert log.item_ids.take(log.item).to_pylist() == frame["item_id"].astype(str).tolist()


def test_online_shoppers_is_a_table(shared):
    assert read_table(shared / "data/online_shoppers.csv").shape == (12_330, 18)
