"""Small synthetic exports in real tools' layouts, each with its right value."""

import re
import shlex
from pathlib import Path

import pytest

import recsys
from recsys.ingest.questions import WhichColumn, WhichEvents, WhichLayout
from recsys.ingest.read import import_log

EXPORTS = Path(__file__).parents[1] / "exports"

RIGHT = {
    "snowplow.csv": {"sessions": 4, "types": {"click": 6, "order": 2}},
    "clicks_with_order_id.csv": {"sessions": 4, "types": {"click": 6, "order": 2}},
    "amplitude.csv": {"sessions": 3, "types": {"click": 3, "order": 3}},
    "ga4_null_session.csv": {"sessions": 2, "types": {"click": 3, "cart": 1, "order": 2}},
    "magento.csv": {"events": 8, "items": 3},
    "woocommerce.csv": {"types": {"order": 2}, "ignored": 4},
    "naver.csv": {"types": {"order": 3}, "ignored": 1, "first": "2024-05-01T10:00:00Z"},
    "recbole.inter": {"events": 4, "sessions": 3},
    "mixpanel.jsonl": {"events": 4, "first": "2023-11-14T22:13:20Z"},
    "ga4_raw.jsonl": {"sessions": 2},
    "shopify_blank_sku.csv": {"events": 6, "sessions": 3, "items": 4},
    "ratings.dat": {"events": 4, "sessions": 2},
    "mixed_units.csv": {"events": 7, "last": "2023-11-14T22:20:00Z"},
}


def sessions(log):
    items = log.item_ids.take(log.item).to_pylist()
    return [" ".join(items[a:b]) for a, b in zip(log.offsets, log.offsets[1:], strict=False)]


@pytest.mark.parametrize("name", RIGHT)
def test_an_export_needs_no_options(name):
    summary = import_log(EXPORTS / name).receipt.summary
    assert {key: summary[key] for key in RIGHT[name]} == RIGHT[name]


@pytest.mark.parametrize("name", [name for name in RIGHT if name.endswith(".csv")])
def test_a_saved_mapping_reads_an_export_as_the_proposal_did(name, cli, tmp_path):
    mapping = tmp_path / "mapping.toml"
    first = cli("inspect", EXPORTS / name, "--save-mapping", mapping, "--json").out
    assert cli("inspect", EXPORTS / name, "--mapping", mapping, "--json").out == first


def test_a_purchase_without_a_session_joins_its_own_users_visit():
    log = recsys.read_log(EXPORTS / "amplitude.csv")
    assert sessions(log) == ["dog-food dog-food", "lipstick lipstick", "drill drill"]
    assert sessions(recsys.read_log(EXPORTS / "ga4_null_session.csv")) == ["a a a", "b c c"]


def test_a_masked_name_is_no_user():
    assert "user" not in recsys.read_log(EXPORTS / "naver.csv").column_names


def test_a_batch_index_orders_simultaneous_events():
    assert sessions(recsys.read_log(EXPORTS / "ga4_batch.csv")) == ["first second third"]


@pytest.mark.parametrize(
    ("name", "counts"),
    [("codes_0_to_3.csv", {"0": 3, "1": 2, "2": 1, "3": 1}), ("codes_1_2.csv", {"1": 3, "2": 1})],
)
def test_event_codes_are_asked_about_and_the_advice_works(name, counts, cli):
    with pytest.raises(WhichEvents) as asked:
        import_log(EXPORTS / name)
    assert asked.value.counts == counts
    advice = re.search(r"\((--event .*?)\)", str(asked.value))[1].replace("MEANING", "cart")
    assert f'"cart": {sum(counts.values())}' in (
        cli("inspect", EXPORTS / name, *shlex.split(advice), "--json").out
    )


def test_lines_of_baskets_are_asked_about_and_the_advice_works():
    with pytest.raises(WhichLayout, match="--layout baskets"):
        import_log(EXPORTS / "baskets_per_line.csv")
    log = recsys.read_log(EXPORTS / "baskets_per_line.csv", recsys.Reading(layout="baskets"))
    assert (log.n_sessions, len(log), log.n_items) == (5, 12, 6)


def test_without_a_header_the_values_give_the_time_and_type():
    with pytest.raises(WhichColumn, match=r"time is column 5 and the type is column 4.*101, 102"):
        import_log(EXPORTS / "no_header.csv")
    reading = recsys.Reading(columns={"user": 1, "item": 2})
    summary = import_log(EXPORTS / "no_header.csv", reading).receipt.summary
    assert summary["types"] == {"click": 2, "cart": 1, "order": 1}
    assert summary["first"].startswith("2017-11-26")


@pytest.mark.parametrize("stored", [False, True])
def test_test_sessions_without_a_usable_row_get_popular_items(stored, cli, tmp_path):
    files = [EXPORTS / "lost_sessions_train.csv", "--test", EXPORTS / "lost_sessions_test.csv"]
    if stored:
        printed = cli("import", *files).out
        assert "unreadable time" in printed
        files = [re.search(r"dataset:\w+", printed)[0]]
    told = cli("submit", *files, "-o", tmp_path / "out.csv", "--json").out
    rows = dict(line.split(",") for line in (tmp_path / "out.csv").read_text().splitlines()[1:])
    assert len(rows) == 15
    assert sorted(rows["9_clicks"].split()) == sorted(rows["10_orders"].split()) == list("abcd")
    assert '"without_events": 2' in told
