from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recsys.ingest.questions import WhichColumn, WhichDateOrder, WhichTimeUnit
from recsys.ingest.times import TimeStyle, parse_times

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MOMENT = datetime(2022, 8, 13, 15, 5, tzinfo=UTC)


def micros(moment):
    return (moment - EPOCH) // timedelta(microseconds=1)


@pytest.fixture
def times(load):
    def times(*cells, **settings):
        rows = "".join(f'{number},a,"{cell}"\n' for number, cell in enumerate(cells))
        return load("session,aid,ts\n" + rows, **settings).log.time.tolist()

    return times


@pytest.mark.parametrize(
    "cell",
    [
        *("1660403100" + "000" * n for n in range(4)),
        "1660403100.0",
        "1,660,403,100,000",
        "1.660403100E+12",
        "2022-08-13T15:05:00Z",
        "2022-08-13 15:05",
        "2022-08-13 15:05:00 UTC",
        "2022-08-13 15:05:00.000000000",
        "2022-08-14T00:05:00+09:00",
        "2022-08-13 11:05:00 -0400",
        "2022-08-14 00:05:00 KST",
        "2022/8/13 15:05",
        "20220813150500",
        "202208131505",
        "20220813 15:05",
        "13/08/2022 15:05",
        "13.08.2022, 15:05:00",
        "8/13/2022 3:05 PM",
        "8/13/22 3:05:00\u202fp.m.",
        "13-Aug-2022 15:05",
        "August 13th, 2022 at 3:05pm",
        "Sat, 13 Aug 2022 15:05:00 GMT",
        "Sun Aug 14 2022 00:05:00 GMT+0900 (Korean Standard Time)",
        "2022-08-13 오후 3:05",
        "2022. 8. 13. 오후 3:05:00",
        "2022년 8월 13일 (토) 오후 3시 5분",
    ],
)
def test_spellings_of_one_moment(cell, times):
    assert times(cell) == [micros(MOMENT)]


@pytest.mark.parametrize("cell", ["2022-08-13", "20220813", "13 Aug 2022", "2022-08-13 오전 12:00"])
def test_midnight(cell, times):
    assert times(cell) == [micros(datetime(2022, 8, 13, tzinfo=UTC))]


@pytest.mark.parametrize(
    "cell",
    ["1660403100.001", "1660403100,001", "1660403100001000999", "13.08.2022 15:05:00,001"],
)
def test_fractions_are_kept(cell, times):
    assert times(cell) == [micros(MOMENT) + 1000]


def test_one_column_may_mix_spellings(times):
    cells = ["2022-08-13 15:05", "2022-08-14T00:05+09:00", "1660403100", "13 Aug 2022 3:05 pm"]
    assert times(*cells) == [micros(MOMENT)] * 4


@pytest.mark.parametrize(
    "cell",
    [
        "2022-02-30",
        "2022-08-13 25:00",
        "2022-08-13 15:05 AM",
        "2022-08-13 15:05 XYZ",
        "0001-01-01",
        "2022",
    ],
)
def test_an_impossible_time_is_rejected(cell, times):
    assert times("2022-08-13 15:05", "2022-08-13 15:05", cell) == [micros(MOMENT)] * 2


def test_a_cut_off_count_is_not_a_time_in_1970(times):
    whole = [1660403100000, 1660403100001, 1660403100002, 1660403100003]
    assert times(*whole, 166040310000, 16604031, 0) == [1000 * each for each in whole]


def test_the_time_zone_applies_only_to_times_that_name_none(times, load):
    cells = ["2022-08-14 00:05", "2022-08-13 15:05Z", "1660403100"]
    assert times(*cells, time_zone="Asia/Seoul") == [micros(MOMENT)] * 3
    frame = pd.DataFrame({"session": [1], "aid": 1, "ts": MOMENT.astimezone(ZoneInfo("CET"))})
    assert load(frame, time_zone="Asia/Seoul").log.time.tolist() == [micros(MOMENT)]


def test_changes_of_the_clocks_lose_no_row(times):
    expected = [datetime(2022, 3, 27, 1, tzinfo=UTC), datetime(2022, 10, 30, 0, 30, tzinfo=UTC)]
    cells = ["2022-03-27 01:30", "2022-10-30 01:30"]
    assert times(*cells, time_zone="Europe/London") == list(map(micros, expected))


def test_day_and_month_are_asked_about(times):
    with pytest.raises(WhichDateOrder, match=r"'01/02/2024'.*dmy or mdy"):
        times("01/01/2024", "01/02/2024")
    assert times("01/02/2024", date_order="dmy") == times("2024-02-01")
    assert times("01/02/2024", date_order="mdy") == times("2024-01-02")
    assert times("24-02-01", date_order="ymd") == times("2024-02-01")


def test_a_column_in_both_orders_is_asked_about(times):
    with pytest.raises(WhichDateOrder):
        times("13/01/2024", "01/13/2024")


def test_a_late_13th_settles_the_order_for_every_file(load, small_batches):
    early = "session,aid,date\n" + "1,a,01/02/2024\n" * 40
    summary = load(early, early.replace("1,a", "2,a") + "1,a,13/02/2024\n").receipt.summary
    assert (summary["first"], summary["events"]) == ("2024-02-01T00:00:00Z", 81)


def test_a_spreadsheets_days_are_asked_about(times):
    with pytest.raises(WhichTimeUnit):
        times("44786.628472222")
    assert times("44786.628472222", time_unit="days") == [micros(MOMENT)]
    assert times("44786", time_unit="ms") == [44_786_000]


def test_a_date_and_a_time_of_day_in_two_columns(load):
    log = load("session,aid,날짜,시간\n1,a,2022.08.13,오후 3:05\n").log
    assert (log.time.tolist(), log.column_names) == ([micros(MOMENT)], [])
    with pytest.raises(WhichColumn, match="only a time of day"):
        load("session,aid,time\n1,a,15:05\n")


@pytest.mark.parametrize("late", ["526309", "526,309", "526.309", "5.26309E+05"])
def test_a_date_and_an_offset_in_two_columns(late, load, events_of):
    text = f"session;item;timeframe;eventdate\n1;b;{late};1970-01-02\n1;a;999;1970-01-02\n"
    expected = [("1", "a", 86_400_999_000, "click"), ("1", "b", 86_926_309_000, "click")]
    assert events_of(load(text).log) == expected


@given(
    st.datetimes(datetime(1971, 1, 1), datetime(2060, 1, 1)),
    st.integers(-12 * 60, 14 * 60),
    st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%d.%m.%y", "%a %b %d %Y", "%Y년 %m월 %d일"]),
    st.sampled_from(["T%H:%M:%S.%f%z", " %I:%M:%S.%f %p %z", " %p %I:%M:%S,%f UTC%z"]),
)
def test_whatever_strftime_writes_is_read_back(naive, minutes, date, clock):
    moment = naive.replace(tzinfo=timezone(timedelta(minutes=minutes)))
    cells = pa.array([moment.strftime(date + clock)])
    assert parse_times(cells, TimeStyle(date_order="dmy")).tolist() == [micros(moment)]
