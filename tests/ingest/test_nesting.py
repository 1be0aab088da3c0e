"""Nested records give the same rows in JSON Lines and in Parquet, and no key is lost."""

from pathlib import Path

import pyarrow as pa
import pyarrow.json
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from recsys.core.errors import RecsysError
from recsys.ingest import limits
from recsys.ingest.formats import json_lines as json_format
from recsys.ingest.reasons import NOT_JSON
from tests.ingest.raw_tables import broken_in, json_lines, only_table, parquet, rows_in

GA4 = Path(__file__).parents[1] / "exports" / "ga4_raw.jsonl"
SAVERS = {
    "arrow": json_lines,
    "python": lambda records: json_lines(records).replace("\n", "\n\n"),
    "parquet": parquet,
}


@pytest.fixture(params=SAVERS)
def save(request, write):
    return lambda records: write(SAVERS[request.param](records))


def pairs(**values):
    return [{"key": key, "value": value} for key, value in values.items()]


CASES = {
    "segment's products": (
        [{"p": {"product_id": "a"}}, {"p": {"products": [{"product_id": k} for k in "bc"]}}],
        [{"p.product_id": k} for k in "abc"],
    ),
    "a key that the order has too": (
        [{"id": 1, "line_items": [{"id": 7, "sku": "a"}, {"id": 8, "sku": "b"}]}],
        [
            {"id": "1", "line_items.id": "7", "sku": "a"},
            {"id": "1", "line_items.id": "8", "sku": "b"},
        ],
    ),
    "two lists": (
        [{"items": [{"sku": "a"}], "products": []}, {"items": [], "products": [{"sku": "b"}]}],
        [{"sku": "a"}, {"sku": "b"}],
    ),
    "a list in a list": (
        [{"s": 1, "events": [{"ecommerce": {"items": [{"k": "a"}, {"k": "b"}]}}, {"t": 5}]}],
        [{"s": "1", "ecommerce.k": "a"}, {"s": "1", "ecommerce.k": "b"}, {"s": "1", "t": "5"}],
    ),
    "plain values": (
        [{"order": 1, "items": ["a", "b"]}, {"order": 2, "items": []}],
        [{"order": "1", "item": "a"}, {"order": "1", "item": "b"}, {"order": "2"}],
    ),
    "a view that carries its cart": (
        [{"sku": "a", "cart": {"items": [{"sku": "b"}, {"sku": "c"}]}}],
        [{"sku": "a", "cart.items": '[{"sku": "b"}, {"sku": "c"}]'}],
    ),
    "pairs": (
        [
            {"p": pairs(a={"int_value": 1}, b={"string_value": "x"})},
            {"p": pairs(b={"int_value": 2})},
        ],
        [{"p.a": "1", "p.b": "x"}, {"p.b": "2"}],
    ),
    "a repeated pair": ([{"p": pairs(a="x") + pairs(a="y")}], [{"p.a": "x,y"}]),
}


@pytest.mark.parametrize("name", CASES)
def test_nested_records_become_rows(name, save):
    records, rows = CASES[name]
    assert rows_in(save(records)) == rows


def test_ga4_is_alike_in_json_and_parquet(write):
    rows = rows_in(GA4)
    assert rows[1]["event_params.ga_session_id"] == "1700000000"
    assert (rows[1]["item_id"], rows[1]["item_params.c"]) == ("a", "r")
    assert rows_in(write(parquet(pa.json.read_json(GA4)))) == rows


def test_a_map_is_columns():
    table = pa.table({"p": pa.array([{"a": 1}, {"b": 2}], pa.map_(pa.string(), pa.int8()))})
    assert rows_in(table) == [{"p.a": "1"}, {"p.b": "2"}]


@pytest.mark.parametrize("n_before", [3, 20])
@pytest.mark.parametrize(
    ("late", "column"),
    [
        ({"order_id": "9"}, "order_id"),
        ({"device": {"os": "x", "new": "9"}}, "device.new"),
        ({"events": [{"aid": 1, "quantity": 9}]}, "quantity"),
        ({"params": pairs(new="9")}, "params.new"),
    ],
)
def test_a_late_key_is_a_column(late, column, n_before, save, small_batches):
    usual = {"device": {"os": "x"}, "events": [{"aid": 1}], "params": pairs(old="1")}
    path = save([usual] * n_before + [usual | late, usual])
    assert [row.get(column) for row in rows_in(path)] == [None] * n_before + ["9", None]
    sample = only_table(path, columns={"order": column}).sample
    assert str(sample.cells[column].drop_null()[0]) == "9"


def test_arrow_reads_the_blocks_after_a_new_key(write, small_batches, monkeypatch):
    slow, line_by_line = set(), json_format._line_by_line
    monkeypatch.setattr(
        json_format,
        "_line_by_line",
        lambda block, source: slow.add(block.first_line) or line_by_line(block, source),
    )
    monkeypatch.setenv("RECSYS_THREADS", "1")
    records = [{"a": 1, "b": None, "items": []}] * 50 + [{"b": 2, "items": [{"c": 3}]}] * 50
    assert rows_in(write(json_lines(records))) == [{"a": "1"}] * 50 + [{"b": "2", "c": "3"}] * 50
    assert len(slow) == 2


def optional(**keys):
    return st.fixed_dictionaries({}, optional={k: st.none() | v for k, v in keys.items()})


word = st.sampled_from("xyz")
params = st.lists(st.fixed_dictionaries({"key": word, "value": st.none() | word}), max_size=3)
items = st.lists(optional(sku=word, id=word, params=params).map({"n": 1}.__or__), max_size=2)
records = optional(
    id=word,
    sku=word,
    params=params,
    items=items,
    shop=optional(id=word, products=items).map({"n": 1}.__or__),
    events=st.lists(optional(id=word, items=items).map({"t": 1}.__or__), max_size=2),
).map({"s": 1}.__or__)


@settings(max_examples=60, deadline=None, suppress_health_check=list(HealthCheck), derandomize=True)
@given(st.lists(records, min_size=1, max_size=4))
def test_arrow_and_python_agree(write, records):
    def without_json(rows):  # A list that stays a cell has nulls spelled out in Parquet.
        return [{k: "[" if v[0] == "[" else v for k, v in row.items()} for row in rows]

    first, *others = (without_json(rows_in(write(save(records)))) for save in SAVERS.values())
    assert others == [first, first]


@pytest.mark.parametrize("depth", [limits.NESTING + 1, 5_000, 200_000])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")])
def test_endless_nesting_costs_only_its_line(depth, opening, closing, write, small_batches):
    deep = '{"a":' + opening * depth + "1" + closing * depth + "}\n"
    assert broken_in(write(deep.join(['{"a":1}\n', '{"a":1}\n' * 50, ""]))) == [
        (2, NOT_JSON),
        (53, NOT_JSON),
    ]


def test_a_long_cell_is_not_repeated_without_bound(save, monkeypatch):
    monkeypatch.setattr(limits, "BATCH_BYTES", 10**6)
    with pytest.raises(RecsysError, match="unfold to more than the limit"):
        rows_in(save([{"note": "x" * 10_000, "events": [{"aid": 1}] * 1_000}]))
