"""Bundles are the closed sets among mlxtend's frequent ones."""

import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recsys
from recsys.recommend.items import bundles
from tests.closed_sets import closed_among, frequent_sets, our_sets
from tests.logs import log_of


def orders(baskets):
    return log_of([(at, item, 0, 2) for at, basket in enumerate(baskets) for item in basket])


@settings(max_examples=60)
@given(st.lists(st.text("abcdefg", min_size=1, max_size=12), min_size=1), st.integers(1, 3))
def test_the_sets_are_mlxtends_closed_ones(baskets, least):
    log = orders(baskets)
    assert our_sets(recsys.bundles(log, least)) == closed_among(frequent_sets(log, least))


def test_they_are_so_on_online_retail(shared):
    log = recsys.read_log(shared / "data" / "online_retail.csv.gz")
    expected = closed_among(frequent_sets(log, 300))
    assert len(expected) > 10
    assert our_sets(recsys.bundles(log, 300)) == expected


def test_support_and_lift_and_that_a_part_gives_way_to_its_whole():
    log = orders(["abcd", "abcd", "abc", "a", "e", "e", "e", "e"])
    table = recsys.bundles(log, 0.25)
    assert list(map(set, table["items"])) == [set("abc"), set("abcd")]
    assert table.support.tolist() == [3 / 8, 2 / 8]
    assert table.lift[0] == pytest.approx(3 / 8 / (4 / 8 * 3 / 8 * 3 / 8))
    assert recsys.bundles(log).equals(table)
    without = recsys.bundles(log, 2, list_rules=[{"kind": "exclude", "items": "a"}])
    assert our_sets(without) == {frozenset("bcd"): 2}


@pytest.mark.parametrize("support", [0, -1, 2.5, float("nan"), "many"])
def test_a_support_that_is_no_count_or_share_is_refused(support):
    with pytest.raises(recsys.RecsysError, match="number of orders"):
        recsys.bundles(orders(["abc"]), support)


def test_too_many_sets_are_refused_with_the_mend(monkeypatch):
    monkeypatch.setattr(bundles, "_MOST_SETS", 1)
    log = orders(["abc", "abc", "abc", "def", "def"])
    with pytest.raises(recsys.RecsysError, match="Raise the minimum support"):
        recsys.bundles(log, 2)
    assert len(recsys.bundles(log)) == 1


def test_the_command_writes_them_and_says_what_it_counted(cli, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("session,item,type\n" + "".join(f"{s},{i},cart\n" for s in "12" for i in "abc"))
    printed = cli("bundles", log, "-o", tmp_path / "out.csv", "--json")
    assert json.loads(printed.out)["bundles"] == 1
    assert "carts" in printed.err
    [row] = pd.read_csv(tmp_path / "out.csv").to_dict("records")
    assert (set(row["items"].split(" + ")), row["orders"], row["lift"]) == (set("abc"), 2, 1)
    cli("bundles", log, "-o", tmp_path / "out.xlsx", "--min-support", 3)
    assert "--pin would do" in cli("bundles", log, "-o", tmp_path / "x.csv", "--pin=a", code=2).err
