"""The model reads files as the one reader does, and remembers how."""

import numpy as np
import pandas as pd
import pytest

from recsys.core.errors import RecsysError
from recsys.fm.api import train_fm
from recsys.fm.loading import load_fm
from recsys.fm.preparing.examples import prepare
from recsys.fm.settings import FmSettings, Task
from recsys.ingest.read import read_log
from recsys.ingest.settings import Reading

QUICK = FmSettings(training={"epochs": 3, "factors": 2, "learning_rate": 0.1})
FLAGS = "--epochs 3 --factors 2 --learning-rate 0.1"
BY_Y = Task(label="y")


def chances(run, arguments):
    assert "Error" not in (printed := run(f"predict m {arguments} -o out.csv")), printed
    return pd.read_csv("out.csv")["probability"].to_numpy()


def test_a_logs_chances_are_in_the_order_of_its_files_rows(events, tmp_path):
    events.loc[[3, 700], "event"] = "refund"
    events.to_csv(path := tmp_path / "log.csv", index=False)
    log = read_log(path, Reading(events={"refund": "ignored"}))
    model = train_fm(log, QUICK)
    expected = model.predict(events).probability
    assert np.array_equal(model.predict(path).probability, expected)
    expected[[3, 700]] = np.nan
    prediction = model.predict(log)
    np.testing.assert_array_equal(prediction.probability, expected)
    keyed = prediction.table.to_pandas().dropna()
    for key, name in {"session": "session_id", "item": "sku"}.items():
        assert keyed[key].tolist() == events[name].drop([3, 700]).astype(str).tolist()


def test_a_log_without_a_file_gives_each_events_keys(shop, shop_model):
    prediction = shop_model.predict(shop)
    assert prediction.table["item"].to_pylist() == shop.item_ids.take(shop.item).to_pylist()
    assert np.array_equal(prediction.table["probability"], prediction.probability)
    assert np.array_equal(prediction.table["session"], np.repeat(shop.session_ids, shop.lengths))


def test_blank_and_broken_rows_keep_their_places(events, tmp_path):
    model = train_fm(read_log(events), QUICK)
    expected = model.predict(events).probability
    with_blank = model.predict(events.reindex([0, -1, 1])).probability
    assert with_blank[[0, 2]].tolist() == expected[:2].tolist()
    lines = events.to_csv(index=False).splitlines()
    lines[500], expected[499] = "1,2", np.nan
    (tmp_path / "cut.csv").write_text("\n".join(lines))
    prediction = model.predict(tmp_path / "cut.csv")
    np.testing.assert_array_equal(prediction.probability, expected)
    assert "Line 501 of cut.csv is broken" in prediction.scored.notes[0]


def day_first(events):
    return events.assign(timestamp=events["timestamp"].dt.strftime("%d/%m/%Y %H:%M"))


def with_offset(events):
    days = events["timestamp"].dt.normalize()
    millis = (events["timestamp"] - days) // pd.Timedelta("1ms")
    return events.drop(columns="timestamp").assign(timeframe=millis, eventdate=days)


def with_clock(events):
    times = events["timestamp"].dt
    return events.drop(columns="timestamp").assign(date=times.date, time=times.time)


LAYOUTS = {
    "a chosen item": (lambda rows: rows.assign(item_id=7), {}, "--column item=sku"),
    "dates that a 13th settles": (day_first, {}, ""),
    "an offset": (with_offset, {}, ""),
    "a date and a clock": (with_clock, {}, ""),
    "an encoding": (
        lambda rows: rows.assign(메모장="가"),
        {"encoding": "cp949"},
        "--encoding cp949",
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_predict_needs_no_option_of_the_training_again(run, events, layout):
    change, saving, flags = LAYOUTS[layout]
    seoul = Reading(time_zone="Asia/Seoul")
    expected = train_fm(read_log(events, seoul), QUICK).predict(events).probability
    is_early = events["timestamp"].dt.day.between(2, 12)
    change(events).to_csv("log.csv", index=False, **saving)
    change(events)[is_early].to_csv("early.csv", index=False, **saving)
    run(f"train log.csv {flags} --time-zone Asia/Seoul {FLAGS} -o m")
    assert "hour" in load_fm("m").encoder.names
    np.testing.assert_allclose(chances(run, "early.csv"), expected[is_early])
    again = chances(run, f"early.csv {flags} --time-zone Asia/Seoul")
    np.testing.assert_allclose(again, expected[is_early])


def test_positions_in_a_file_without_a_header_are_remembered(run, events):
    events.to_csv("log.csv", index=False, header=False)
    roles = {"session": 1, "user": 2, "item": 3, "time": 4, "type": 5}
    flags = " ".join(f"--column {role}={place}" for role, place in roles.items())
    run(f"train log.csv --no-header {flags} {FLAGS} -o m")
    expected = train_fm(read_log(events), QUICK).predict(events).probability
    np.testing.assert_allclose(chances(run, "log.csv"), expected)


def test_a_model_of_a_stored_dataset_remembers_its_mapping(run, cli, events):
    events.assign(item_id=7).to_csv("log.csv", index=False)
    dataset = cli("import", "log.csv", "--column", "item=sku").out.split()[1]
    run(f"train {dataset} {FLAGS} -o m")
    assert run("predict m log.csv -o out.csv --json")["unseen"] == {}


def test_another_column_stands_in_for_a_role_only_if_training_did_not_have_it(events):
    model = train_fm(read_log(events.assign(item_id=7), Reading(columns={"item": "sku"})), QUICK)
    renamed = model.predict(events.rename(columns={"sku": "product_id"}))
    assert np.array_equal(renamed.probability, model.predict(events).probability)
    assert "'product_id' was taken as the item" in renamed.scored.notes[0]
    with pytest.raises(RecsysError, match="needs the item column, which was 'sku'"):
        model.predict(events.drop(columns="sku").assign(item_id=7))


def test_a_zone_says_where_a_files_times_were_written(run, events):
    events.to_csv("log.csv", index=False)
    run(f"train log.csv --time-zone Asia/Seoul {FLAGS} -o m")
    in_utc = events["timestamp"] - pd.Timedelta("9h")
    events.assign(timestamp=in_utc).to_csv("utc.csv", index=False)
    events.assign(timestamp=in_utc.dt.tz_localize("UTC")).to_csv("zoned.csv", index=False)
    for arguments in ("utc.csv --time-zone UTC", "zoned.csv"):
        assert np.array_equal(chances(run, arguments), chances(run, "log.csv"))
    assert "changes none of these times" in run("predict m zoned.csv --time-zone UTC -o o.csv")


def test_a_product_column_may_be_named_like_a_role_of_the_log(events):
    products = pd.DataFrame({"sku": np.arange(100.0, 120), "event": list("abcd") * 5})
    log = read_log(events, products=products)
    model = train_fm(log, QUICK)
    assert "event" in model.encoder.names
    assert not model.predict(events, products=products).gap_counts["unseen"]


def test_filters_choose_the_rows_that_predict_writes(run, events):
    events.to_csv("log.csv", index=False)
    run(f"train log.csv {FLAGS} -o m")
    is_kept = (events["price"] != 0) & (events["event"] == "view")
    filtered = chances(run, "log.csv --drop price=0 --keep event=view")
    assert np.array_equal(filtered, chances(run, "log.csv")[is_kept])
    assert "web" in run("predict m log.csv --drop device=wep -o o.csv")


def test_several_files_are_one_table(run, interaction):
    interaction.to_csv("all.csv", index=False)
    interaction[:100].to_csv("1.csv", index=False, encoding="utf-16")
    interaction[100:].iloc[:, ::-1].rename(columns=str.upper).to_csv(
        "2.csv", encoding="utf-16", index=False
    )
    whole = run(f"train all.csv --label y {FLAGS} -o m --json")
    assert run(f"train 1.csv 2.csv --encoding utf-16 --label y {FLAGS} -o m --json") == whole
    assert np.array_equal(chances(run, "1.csv 2.csv"), chances(run, "all.csv"))


@pytest.mark.parametrize("name", ["visit_date", "when", "방문일"])
@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d.%m.%Y %H:%M"])
def test_a_tables_time_is_found_by_its_values(interaction, name, form):
    day = np.random.default_rng(0).integers(50, size=6000)
    dates = (pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D")).strftime(form)
    others = {"time": day % 7 / 2, "signup_date": "2020-01-01", "budget": 10**9 + interaction["a"]}
    preparation = prepare(interaction.assign(**others, **{name: dates}), BY_Y).preparation
    assert preparation.rows["training"] == (day < 40).sum()


@pytest.mark.parametrize("name", ["time", "price", "last_order_date", "birth_date"])
def test_what_dates_no_row_is_no_time(interaction, name):
    days = interaction["noise"]
    dates = pd.Timestamp("2004-01-01") + pd.to_timedelta(days, "D")
    column = {"time": days * 1.5, "price": 10**9 + days * 10**7}.get(name, dates)
    assert "random" in prepare(interaction.assign(**{name: column}), BY_Y).preparation.split


@pytest.mark.parametrize("nobody", ["guest", "-1", "0"])
def test_a_placeholder_is_no_user_in_a_scored_file_either(events, nobody):
    rows = events.assign(user_id=events["user_id"].astype(str).mask(events["sku"] < 105, nobody))
    model = train_fm(log := read_log(rows), QUICK)
    assert np.array_equal(model.predict(rows).probability, model.predict(log).probability)


def test_a_table_is_asked_whether_its_dates_are_a_spreadsheets(interaction):
    table = interaction.assign(visit_date=45_292 + interaction["noise"])
    with pytest.raises(RecsysError, match="--time-unit days"):
        prepare(table, BY_Y)
    assert "from 2024-01-25" in prepare(table, BY_Y.replace(time_unit="days")).preparation.split


def test_a_table_is_asked_which_of_two_dates_is_its_time(interaction):
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(interaction["noise"], "D")
    table = interaction.assign(p=dates, q=dates[::-1].to_numpy())
    with pytest.raises(RecsysError, match="could be the time: p, q"):
        prepare(table, BY_Y)
    assert "rows from" in prepare(table, BY_Y.replace(time_column="q")).preparation.split


def test_a_libfm_file_needs_no_option(run, exports):
    summary = run(f"train {exports}/tiny.libfm -o m --json")
    assert (sum(summary["rows"].values()), sum(summary["positive_rows"].values())) == (12, 4)
    assert np.array_equal(
        chances(run, f"{exports}/tiny.libfm").round(9),
        train_fm(exports / "tiny.libfm").predict(exports / "tiny.libfm").probability.round(9),
    )


def test_a_table_that_cannot_fit_in_memory_is_refused(interaction, monkeypatch):
    monkeypatch.setattr("recsys.core.memory.available_memory", lambda: 100_000)
    with pytest.raises(RecsysError, match="DataFrame needs about"):
        prepare(interaction, BY_Y)
