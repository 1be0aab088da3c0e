"""The overview's counts, against pandas and plain Python."""

from collections import Counter
from itertools import pairwise

import pandas as pd
import pyarrow as pa
import pytest

from recsys.data import overview
from recsys.data.overview import conversion, in_bands, overview_of
from recsys.data.synthetic import demo_shop
from recsys.data.types import EVENT_TYPES, ORDER
from recsys.ingest.read import read_log

LOG = demo_shop(400)


@pytest.fixture
def frame(events_of):
    return pd.DataFrame(events_of(LOG), columns=["session", "item", "time", "type"])


def test_counts(frame, monkeypatch):
    monkeypatch.setattr(overview, "_PART", 100)
    facts = overview_of(LOG)
    quarter = pd.to_datetime(frame["time"], unit="us", utc=True).dt.floor("15min")
    activity = facts.activity.stack()
    assert activity[activity > 0].to_dict() == frame.groupby([quarter, "type"]).size().to_dict()
    sessions = frame.groupby("type")["session"].nunique()
    assert facts.sessions_with.tolist() == sessions[list(EVENT_TYPES)].tolist()
    assert facts.lengths.to_dict() == Counter(frame["session"].value_counts())
    assert facts.popularity.tolist() == frame["item"].value_counts().tolist()


def test_the_share_of_steps_that_recur(frame, monkeypatch):
    takers = Counter()
    for _, items in frame.groupby("session")["item"]:
        takers.update({frozenset(step) for step in pairwise(items) if step[0] != step[1]})
    share = sum(count for count in takers.values() if count > 1) / takers.total()
    assert overview_of(LOG).recurring_steps == pytest.approx(share)
    monkeypatch.setattr(overview, "_PART", len(LOG) // 2)  # A large log is sampled.
    assert overview_of(LOG).recurring_steps == pytest.approx(share, abs=0.08)


def test_conversion(frame, monkeypatch):
    monkeypatch.setattr(overview, "_PART", 100)
    values = LOG.column("category2_name").to_pylist()
    values[:50] = [None] * 50
    frame["value"] = [value or "(missing)" for value in values]
    table = (
        conversion(LOG, pa.array(values).dictionary_encode(), ORDER).to_pandas().set_index("value")
    )
    assert table["sessions"].to_dict() == frame.groupby("value")["session"].nunique().to_dict()
    orders = frame[frame["type"] == "order"].groupby("value")["session"].nunique()
    assert table["converted"][lambda count: count > 0].to_dict() == orders.to_dict()


def test_amounts_fall_into_bands_that_say_what_they_hold():
    bands = in_bands(pa.array([*map(str, range(1, 61)), None]).dictionary_encode()).to_pylist()
    assert bands[9:11] == ["up to 10", "over 10 to 20"]
    assert bands[-2:] == ["over 50", None]
    assert in_bands(pa.array(["1", "2"]).dictionary_encode()) is None


@pytest.mark.parametrize(
    ("name", "is_sparse"), [("otto_no_types.parquet", True), ("retailrocket_events.csv", False)]
)
def test_real_logs_are_called_sparse_where_they_are(name, is_sparse, shared):
    assert overview_of(read_log(shared / "data" / name)).is_sparse == is_sparse
