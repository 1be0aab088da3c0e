"""The long table of some lists."""

import json

import numpy as np
import pyarrow as pa

from recsys.data.catalogue import Catalogue
from recsys.data.lists import Detail, Lists, with_empty_sessions
from recsys.export.lists import write_lists


def two_lists(query):
    item = np.array([[[2, 0], [1, -1]]])
    details = {
        "reason": Detail(np.array([[[1, 0], [1, 9]]]), pa.array(["filler", "found"]).take),
        "orders": Detail(np.array([[[7, 0], [3, 9]]])),
    }
    ids, items = pa.array(["a", "c"]), Catalogue(pa.array(["x", "y", "z"]))
    return Lists(query, ids, items, item, item / 2, details=details)


def test_details_follow_their_places_whatever_the_chunks():
    for size in (1, 2):
        table = pa.concat_tables(two_lists("user").tables(size))
        assert table.column_names == ["user", "rank", "item", "score", "reason", "orders"]
        assert [tuple(row.values()) for row in table.to_pylist()] == [
            ("a", 1, "z", 1, "found", 7),
            ("a", 2, "x", 0, "filler", 0),
            ("c", 1, "y", 0.5, "found", 3),
        ]


def test_details_make_room_for_sessions_without_events():
    table = with_empty_sessions(two_lists("session"), pa.array(["b"]), np.array([1])).to_frame()
    assert list(table.session + table.reason) == ["afound", "afiller", "bfiller", "cfound"]


def test_a_feed_is_the_json_of_its_lists(tmp_path):
    ids = pa.array(['a"b', "back\\slash", "tab\there", "상품", "007", "\x7f\u2028"])
    item = np.random.default_rng(0).integers(-1, len(ids), (1, 500, 3))
    queries = pa.array([f"{ids[number % 6]}{number}" for number in range(500)])
    lists = Lists("user", queries, Catalogue(ids), item, item / 2)
    write_lists(lists, tmp_path / "feed.json")
    text = (tmp_path / "feed.json").read_text("utf-8")
    assert json.loads(text) == lists.to_dict()
    assert text.count("\n") == 502
