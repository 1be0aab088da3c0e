"""Whatever comes in, only a log or one of our own errors comes out."""

import json
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from recsys.core.errors import RecsysError
from recsys.ingest.settings import Columns, Reading

fuzz = settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])

PIECES = [
    *(
        "0",
        "1",
        "12",
        "13",
        "31",
        "60",
        "2024",
        "9999",
        "20240131",
        "1659304800",
        "9" * 19,
        "٣",
        "²",
    ),
    *(
        "-",
        "/",
        ".",
        ",",
        ":",
        " ",
        "T",
        "Z",
        "+",
        "E+",
        "e",
        "PM",
        "오후",
        "시",
        "Jan",
        "UTC",
        "\0",
    ),
    *("2024-01-31", "01/02/2024", " 15:05", "\n", '"', "\u00a0", "nan", "inf"),
]
cells = st.lists(st.sampled_from(PIECES), max_size=7).map("".join) | st.text(max_size=6)
names = st.sampled_from([*Columns.model_fields, "", "1", "2", "ga_session_id", "Lineitem sku"])
time_settings = st.fixed_dictionaries(
    {},
    optional={
        "time_unit": st.sampled_from(["s", "ms", "us", "ns", "days"]),
        "date_order": st.sampled_from(["dmy", "mdy", "ymd"]),
        "time_zone": st.sampled_from(["Asia/Seoul", "America/New_York"]),
        "since": st.dates(),
    },
)


@fuzz
@given(st.lists(cells, min_size=1, max_size=5), time_settings)
def test_times(load, times, reading):
    with suppress(RecsysError):
        load(pd.DataFrame({"session": 1, "aid": 1, "ts": times}), **reading)


@fuzz
@given(st.lists(st.floats() | st.integers(), min_size=1, max_size=3), time_settings)
@pytest.mark.filterwarnings("error")
def test_numbers_as_times_and_ids(load, numbers, reading):
    with suppress(RecsysError):
        load(pd.DataFrame({"session": numbers, "aid": numbers, "ts": numbers}), **reading)


@fuzz
@given(
    st.lists(names, max_size=4),
    st.lists(
        st.lists(st.sampled_from(["1", "", "2024-01-01", "view"]) | cells, min_size=6, max_size=6),
        max_size=4,
    ),
    st.dictionaries(st.sampled_from(list(Columns.model_fields)), names, max_size=2),
)
def test_headers_and_mappings(load, header, rows, columns):
    header = ["item", "user", *header]
    text = "\n".join(",".join(row[: len(header)]) for row in [header, *rows])
    with suppress(RecsysError):
        load(text, columns=columns)


@fuzz
@given(
    st.lists(st.sampled_from([b"session", b"aid", b",", b";", b'"', b"\n", b"\r", b"1", b"\xff"]))
)
def test_bytes(load, pieces):
    for start in (b"", b"session,aid\n1,1\n"):
        with suppress(RecsysError):
            load(start + b"".join(pieces))


keys = st.sampled_from(["session", "aid", "ts", "events", "items", ""])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | cells,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=5,
)


@fuzz
@given(st.lists(st.dictionaries(keys, values, max_size=3), min_size=1, max_size=3))
def test_json_lines(load, records):
    with suppress(RecsysError):
        load("\n".join(json.dumps({"session": 1, "aid": 1} | record) for record in records))


@fuzz
@given(st.dictionaries(st.sampled_from(list(Reading.model_fields)), values, max_size=2), st.text())
def test_saved_mappings(fields, text):
    with suppress(RecsysError):
        Reading.from_toml(text)
    with suppress(RecsysError):
        reading = Reading(**fields)
        assert Reading.from_toml(reading.to_toml()) == reading
