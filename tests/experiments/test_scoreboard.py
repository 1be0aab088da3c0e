"""The baselines, the verdict, slices and folds, against plain counts."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import recsys
from recsys import Goal, Holdout, RecsysError
from recsys.experiments import baselines
from recsys.recommend.model import Model
from tests.logs import news

CLICKS = Goal(target="clicks", k=5)


@pytest.fixture(scope="module")
def shop():
    return replace(recsys.demo_shop(2000, seed=4), returned=None)


@pytest.fixture(scope="module")
def board(shop):
    return recsys.scoreboard(shop, recsys.evaluate(shop, "classic", goal=CLICKS, window="1h"))


def recipes_for(split, like=None):
    return {each.name: each for each in baselines.baseline_recipes(split.train, Goal(), like)}


def test_the_verdict_is_against_the_strongest_baseline(board):
    best = max(board.baselines.values(), key=lambda each: each.score)
    assert board.strongest is best
    assert set(board.baselines) == set(baselines.BASELINE_TITLES)
    assert all(each.goal == CLICKS for each in board.baselines.values())
    assert f"strongest baseline ({baselines.BASELINE_TITLES[best.name]})" in board.verdict
    figures = f"Recall@5 of clicks is {board.ours.score:.2f} against {best.score:.2f}"
    assert figures in board.verdict
    assert f"{board.ours.labels['clicks']} labels since 2026-" in board.verdict


def test_a_baseline_is_not_its_own_strongest_rival(shop, board):
    same = recsys.scoreboard(shop, board.strongest)
    assert same.strongest.score < same.ours.score


def test_recent_best_sellers_beat_all_time_ones_where_items_go_stale():
    log = news(2000)
    scored = recsys.scoreboard(log, recsys.evaluate(log, "popular")).baselines
    assert recsys.compare(scored["recent"], scored["popular"]).verdict == "better"
    assert "own-most-frequent" not in scored


def test_the_customers_most_frequent_are_counted_by_orders(shop):
    split = recsys.hold_out(shop)
    model = recsys.fit(split.train, recipes_for(split)["own-most-frequent"])
    lists = model.recommend(split.visible).to_dict("orders")
    orders = split.train.to_frame().query("type == 'order'").drop_duplicates(["session", "item"])
    users = split.visible.to_frame().groupby("session").user.last().dropna()
    checked = 0
    for session, user in users.items():
        own = Counter(orders.item[orders.user == user])
        counts = [own[item] for item in lists[session]]
        assert counts == sorted([*own.values(), *[0] * 20], reverse=True)[:20]
        checked += len(own)
    assert checked > 100


def test_baselines_follow_the_list_rules_and_are_worked_out_once(shop, board, monkeypatch):
    split = recsys.hold_out(shop)
    only = shop.item_ids[::3].to_pylist()
    ruled = recsys.load_recipe(hide_seen=True, list_rules=[{"kind": "only", "items": only}])
    ruled_board = recsys.scoreboard(shop, recsys.evaluate(shop, ruled))
    is_barred = split.labels.among(split.visible) | (split.labels.item % 3 > 0)
    for each in ruled_board.baselines.values():
        assert each.ranks.any()
        assert not each.ranks[is_barred].any()

    moved = recsys.evaluate(shop, "classic", goal=CLICKS, window="2m")
    monkeypatch.delattr(Model, "list_maker")
    assert recsys.scoreboard(shop, moved).baselines == board.baselines


def test_a_large_hold_out_is_compared_on_one_sample(shop, board, monkeypatch):
    monkeypatch.setattr(baselines, "MOST_COMPARED", 100)
    sampled = recsys.scoreboard(replace(shop), board.ours)
    kept = baselines.compared_part(recsys.hold_out(shop, goal=CLICKS))[1]
    assert kept.sum() == 100
    assert sampled.summary()["score"] == board.ours.score
    assert sampled.rows()[0]["score"] == pytest.approx((board.ours.ranks[kept] > 0).mean())
    for name, each in sampled.baselines.items():
        assert np.array_equal(each.ranks, board.baselines[name].ranks[kept])
    assert sum(row["labels"] for row in sampled.slices("length")) == 100
    assert "sample of 100" in sampled.notes()[-1]
    with pytest.raises(RecsysError, match="another log"):
        recsys.scoreboard(recsys.demo_shop(1000), board.ours)


def test_slices_equal_a_plain_count(shop, board):
    split = recsys.hold_out(shop, goal=CLICKS)
    train, visible = split.train.to_frame(), split.visible.to_frame()
    lists = recsys.fit(split.train, board.ours.recipe).recommend(split.visible, 5).to_dict()
    sessions = split.labels.query_ids.take(split.labels.query).to_pylist()
    items = shop.item_ids.take(split.labels.item).to_pylist()
    last, own = visible.groupby("session").last(), visible.groupby("session").item.agg(list)
    counts = train.item.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    head = set(counts.index[: int(np.ceil(len(counts) / 5))])
    bought = set(train.query("type == 'order'")[["user", "item"]].dropna().itertuples(False, None))
    category = dict(shop.to_frame()[["item", "category1_name"]].itertuples(False, None))

    def repeat(session, item):
        is_bought = (last.user[session], item) in bought
        return "seen" if item in own[session] else "bought before" if is_bought else "new"

    def customer(session, item):
        user = last.user[session]
        return "guest" if pd.isna(user) else "returning" if (train.user == user).any() else "new"

    def length(session, item):
        bands = ["1", "2", *["3–5"] * 3, *["6–10"] * 5, *["11–19"] * 9, "20+"]
        return bands[min(len(own[session]), 20) - 1]

    for by, slice_of in {
        "length": length,
        "popularity": lambda session, item: "head" if item in head else "tail",
        "repeats": repeat,
        "customers": customer,
        "Platform": lambda session, item: last.platform.fillna("(empty)")[session],
        "category1_name": lambda session, item: category[item],
    }.items():
        hits = pd.Series([item in lists[s] for s, item in zip(sessions, items, strict=True)])
        parts = hits.groupby(np.array(list(map(slice_of, sessions, items, strict=True))))
        assert {row["slice"]: (row["labels"], row["score"]) for row in board.slices(by)} == {
            name: (len(part), pytest.approx(part.mean())) for name, part in parts
        }
    with pytest.raises(RecsysError, match=r"Choose from: length, .*platform"):
        board.slices("mood")


def test_each_fold_is_the_hold_out_of_what_the_next_one_learns_from(shop, board):
    folds = recsys.evaluate_folds(shop, board.ours.recipe, 3, goal=CLICKS)
    dates = [row["split_date"] for row in folds.rows]
    assert dates == sorted(set(dates))
    assert folds.rows[2]["score"] == board.ours.score
    earlier = shop.keep_events(shop.time <= recsys.hold_out(shop).cutoff)
    assert folds.rows[1]["score"] == recsys.evaluate(earlier, board.ours.recipe, goal=CLICKS).score
    assert folds.verdict.endswith("of 3 folds.")
    with pytest.raises(RecsysError, match=r"room for only \d of 20"):
        recsys.evaluate_folds(shop, "popular", 20, holdout=Holdout(share=0.5))
