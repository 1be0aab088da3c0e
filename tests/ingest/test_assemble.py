"""Coding, sorting, joining and storing, against plain Python."""

import shutil

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from recsys.core.errors import RecsysError
from recsys.data import sorting
from recsys.data.assemble import assemble, concat
from recsys.data.store import open_log, save_log
from recsys.data.synthetic import demo_shop
from recsys.ingest.read import read_log
from recsys.ingest.rows import coding

ids = st.sampled_from(["0", "7", "10", "999999999", "2147483648", "007", "-3", "a", "A", "9" * 20])
sessions = ids.filter(lambda each: each != "0")  # Among such ids, 0 stands for nobody.
rows = st.lists(st.tuples(sessions, ids, st.integers(0, 3)), min_size=1, max_size=12)


def in_id_order(spellings):
    if all(each.lstrip("-").isdigit() for each in spellings):
        return sorted(set(spellings), key=lambda each: (int(each), each))
    return sorted(set(spellings))


def frame(rows):
    return pd.DataFrame(rows, columns=["session", "aid", "ts"])


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(rows, rows)
def test_reading_and_joining_sort_as_python_does(small_batches, monkeypatch, events_of, one, two):
    monkeypatch.setattr(coding, "_SLACK", 3)
    two = [row for row in two if row not in one] or [(one[0][0], "b", 0)]  # No overlap.
    sessions = in_id_order([row[0] for row in one + two])
    ordered = sorted(one + two, key=lambda row: (sessions.index(row[0]), row[2]))
    parts = [frame(one), frame(two)]
    for log in (read_log(parts), concat([read_log(part) for part in parts])):
        assert events_of(log) == [(s, a, t * 1_000_000, "click") for s, a, t in ordered]
        assert log.item_ids.to_pylist() == in_id_order([row[1] for row in ordered])


@pytest.mark.parametrize("n_sessions", [2, 300])
def test_the_sort_is_stable_in_long_and_short_sessions(n_sessions, monkeypatch):
    monkeypatch.setattr(sorting, "_BLOCK", 64)
    monkeypatch.setattr(sorting, "_SESSIONS", 30)
    session, time = np.random.default_rng(0).integers([[n_sessions], [9]], size=(2, 2000))
    time = time * 3**21  # Both halves of the 64 bits matter.
    row, names = np.arange(2000), pa.array(map(str, range(2000)))
    log = assemble(session, row, time, row % 4, names, names, {"row": lambda: names})
    expected = np.lexsort((time, session))
    assert log.item.tolist() == expected.tolist()
    assert log.time.tolist() == time[expected].tolist()
    assert log.type.tolist() == (expected % 4).tolist()
    assert log.column("row").to_pylist() == list(map(str, expected))
    assert log.session_ids.to_pylist() == list(map(str, np.unique(session)))


def test_joined_logs_keep_the_first_known_name(load):
    one = load("session,aid,item_name\n1,b,Bee\n1,c,\n").log
    two = load("session,aid,item_name\n1,a,\n1,b,Wasp\n1,c,Sea\n").log
    assert concat([one, two]).item_names.to_pylist() == [None, "Bee", "Sea"]


def test_a_saved_log_opens_the_same(tmp_path, events_of):
    log = demo_shop(50)
    save_log(log, tmp_path / "log")
    opened = open_log(tmp_path / "log")
    shutil.rmtree(tmp_path / "log", ignore_errors=True)
    assert events_of(opened) == events_of(log)
    assert opened.item_names.equals(log.item_names)
    assert opened.time_range == log.time_range
    assert opened.item_counts.tolist() == log.item_counts.tolist()
    assert opened.column_names == log.column_names
    for name in log.column_names:
        assert opened.column(name).to_pylist() == log.column(name).to_pylist()


@pytest.mark.parametrize("file", ["time.npy", "item_ids.arrow", "log.json"])
def test_a_damaged_log_says_so(file, tmp_path):
    save_log(demo_shop(50), tmp_path)
    (tmp_path / file).write_bytes((tmp_path / file).read_bytes()[:-9])
    with pytest.raises(RecsysError, match="damaged"):
        open_log(tmp_path)
