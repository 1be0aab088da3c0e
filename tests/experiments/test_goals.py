"""A goal decides the labels and the lists, and no goal, slice or fold lets the future in."""

from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recsys
from recsys import Goal, Holdout, RecsysError
from recsys.data.types import TARGETS
from recsys.recommend.model import Model
from recsys.scoring.slices import slicers_for
from tests.logs import log_of, rows_of

goals = st.builds(
    Goal,
    lists_for=st.sampled_from(["sessions", "users"]),
    target=st.sampled_from(["all", "orders"]),
    metric=st.sampled_from(["recall", "hit-rate", "ndcg", "mrr", "value"]),
    k=st.sampled_from([3, 20]),
    unseen_only=st.booleans(),
    count_unknown=st.booleans(),
)


@pytest.fixture(scope="module")
def shop():
    """No two events share a time, and the last session brings an item of its own."""
    log = recsys.demo_shop(2500, seed=3)
    log = replace(log, time=log.time + np.arange(len(log)))
    is_rare = (log.item == log.item[log.time.argmax()]) & (log.time < np.quantile(log.time, 0.9))
    return log.keep_events(~is_rare)


def labels_of(split):
    labels = split.labels
    ids = labels.query_ids.take(labels.query), labels.item_ids.take(labels.item)
    return set(zip(*(each.to_pylist() for each in ids), labels.target.tolist(), strict=True))


def test_a_goal_chooses_among_the_labels(shop):
    whole = recsys.hold_out(shop)
    seen = {(session, item) for session, item, _, _ in rows_of(whole.visible)}
    for at, target in enumerate(TARGETS):
        split = recsys.hold_out(shop, goal=Goal(target=target, unseen_only=True))
        assert labels_of(split) == {e for e in labels_of(whole) if e[2] == at and e[:2] not in seen}
    wider = recsys.hold_out(shop, goal=Goal(count_unknown=True))
    assert whole.train.item_counts[whole.labels.item].all()
    assert not whole.train.item_counts[wider.labels.item].all()
    assert wider.unknown_share == 0 < whole.unknown_share


def test_the_score_is_the_goals_figure(shop):
    usual = recsys.evaluate(shop, "classic")
    for target in TARGETS:
        assert recsys.evaluate(shop, "classic", goal=Goal(target=target)).score == pytest.approx(
            usual.metrics[target]
        )
    for metric in ("hit-rate", "ndcg", "mrr", "value"):
        scored = recsys.evaluate(shop, "classic", goal=Goal(metric=metric))
        assert scored.score == usual.metrics[metric.replace("-", "_")] != usual.score
    assert recsys.evaluate(shop, goal=Goal(unseen_only=True)).metrics == (
        recsys.evaluate(shop, goal=Goal(unseen_only=True), hide_seen=True).metrics
    )


@pytest.mark.parametrize("unseen_only", [False, True])
def test_a_user_is_scored_on_their_first_order_after_the_split(shop, unseen_only):
    shop = replace(shop, returned=None)
    goal = Goal(lists_for="users", unseen_only=unseen_only, count_unknown=True)
    split, events = recsys.hold_out(shop, goal=goal), shop.to_frame().dropna(subset="user")
    cutoff = pd.Timestamp(split.cutoff, unit="us", tz="UTC")
    events["start"] = events.groupby("session").time.transform("min")
    before, orders = events[events.time <= cutoff], events[events.type == "order"]
    later = orders[(orders.start > cutoff) & orders.user.isin(before.user)]
    first = later[later.start == later.groupby("user").start.transform("min")]
    bought = orders[orders.time <= cutoff] if unseen_only else orders[:0]
    wanted = {*zip(first.user, first.item, strict=True)} - {
        *zip(bought.user, bought.item, strict=True)
    }
    assert {label[:2] for label in labels_of(split)} == wanted
    assert split.visible.session_ids.equals(split.labels.query_ids)
    assert len(split.visible) == before.user.isin(first.user).sum()


def test_a_split_date_is_in_the_logs_zone(shop):
    day = pd.Timestamp(np.median(shop.time), unit="us").date().isoformat()
    for zone in ("UTC", "Asia/Seoul"):
        split = recsys.hold_out(replace(shop, time_zone=zone), Holdout(split_date=day))
        midnight = pd.Timestamp(day, tz=zone)
        assert datetime.fromisoformat(split.date) == midnight
        assert split.train.time.max() < midnight.value // 1000 <= split.visible.time.min()
        assert len(split.train) == (shop.time < midnight.value // 1000).sum()


@pytest.mark.parametrize(
    ("changes", "arguments", "message"),
    [
        ({}, {"holdout": Holdout(split_date="1999-01-01")}, "Choose a split date between"),
        ({"has_time": False}, {"holdout": Holdout(split_date="2026-10-20")}, "has no times"),
        ({"item_prices": None}, {"goal": Goal(metric="value")}, "needs a log with prices"),
        ({"user": None, "users": None}, {"goal": Goal(lists_for="users")}, "has no users"),
    ],
)
def test_what_a_log_cannot_serve_is_refused(shop, changes, arguments, message):
    with pytest.raises(RecsysError, match=message):
        recsys.evaluate(replace(shop, **changes), **arguments)


def test_a_score_says_when_it_rests_on_few_labels():
    rows = [(s, item, 10 * s + item, 0) for s in range(1000) for item in (1, 2)]
    log = log_of([*rows, *((s, 1, 10 * s + 3, 2) for s in range(990, 1000))])
    notes = recsys.evaluate(log, "popular").notes()
    assert "labels since 1970-01-01 02:13" in notes[0]
    assert "86% of the score rests on only 10 labels (orders)." in notes


@settings(max_examples=6)
@given(goal=goals, seed=st.integers(0, 99), fold=st.integers(0, 1), is_dated=st.booleans())
def test_changing_the_hidden_events_changes_no_list(shop, goal, seed, fold, is_dated):
    """The fold's hidden events, and all that follow them, get other items."""
    day = pd.Timestamp(np.quantile(shop.time, 0.75), unit="us")
    holdout = Holdout(seed=seed, split_date=day if is_dated else None)
    split = recsys.hold_out(shop, holdout, goal)
    if fold:
        split = recsys.hold_out(split.train, holdout.replace(split_date=None), goal)
    # An unknown item would move the cuts, which are drawn after such events are dropped.
    known = np.flatnonzero(split.train.item_counts)
    is_hidden = (shop.time > split.cutoff) & ~np.isin(shop.time, split.visible.time)
    is_hidden &= np.isin(shop.item, known)
    item = np.where(is_hidden, np.random.default_rng(seed).choice(known, len(shop)), shop.item)

    def made_on(log):
        """Every list that the recipe and the baselines make for the fold, and its row."""
        made = []

        def spied(method):
            return lambda *given, **named: made.append(method(*given, **named)) or made[-1]

        with pytest.MonkeyPatch.context() as patch:
            for name in ("recommend", "recommend_for_users"):
                patch.setattr(Model, name, spied(getattr(Model, name)))
            rows = recsys.evaluate_folds(log, "blend", fold + 1, holdout=holdout, goal=goal).rows
        return [each.item for each in made[len(made) // 2 * fold :]], rows[0]

    (before, row), (after, other) = map(
        made_on, (replace(shop), replace(shop, item=item.astype("i4")))
    )
    assert len(before) >= 4
    assert all(np.array_equal(a, b) for a, b in zip(before, after, strict=True))
    assert row["split_date"] == other["split_date"] == split.date
    assert row["score"] != other["score"]


def test_slices_make_no_lists_and_share_out_the_labels(shop, monkeypatch):
    board = recsys.scoreboard(shop, recsys.evaluate(shop, "classic", goal=Goal(target="clicks")))
    monkeypatch.delattr(Model, "list_maker")
    for by in slicers_for(shop, Goal()):
        rows = pd.DataFrame(board.slices(by))
        assert rows.labels.sum() == board.ours.labels["clicks"], by
        assert np.average(rows.score, weights=rows.labels) == pytest.approx(board.ours.score)
        assert np.average(rows.its_score, weights=rows.labels) == pytest.approx(
            board.strongest.score
        )
        assert ((rows.low <= rows.score) & (rows.score <= rows.high)).all()


def test_tuning_for_a_goal_serves_it_at_least_as_well_as_tuning_for_the_default(shared):
    log = recsys.read_log(shared / "cases" / "baskets" / "train.csv.gz")
    goal, few = Goal(k=5, unseen_only=True), recsys.Tuning(budget="unlimited", most_trials=12)
    aimed, usual = (recsys.tune_recipe(log, "blend", few, goal=each) for each in (goal, Goal()))
    assert aimed.after == recsys.evaluate(log, aimed.best, goal=goal).score
    assert aimed.after >= recsys.evaluate(log, usual.best, goal=goal).score
    assert aimed.trials != usual.trials
