"""Lists that know the customer."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import recsys
from recsys import RecsysError
from recsys.data.log import NEVER
from recsys.recommend.scorers.scorer import user_queries
from recsys.scoring.metrics import score
from recsys.scoring.split import cutoff_for
from recsys.scoring.users import split_users
from recsys.sources.customers.habits import recall
from recsys.sources.customers.histories import histories_of

DAY = pd.Timedelta(days=1)
START = pd.Timestamp("2026-01-01")


def orders(*rows):
    """Each row is user, day, item and quantity. A user's rows of one day are one order."""
    frame = pd.DataFrame(rows, columns=["user", "day", "item", "quantity"])
    session, time = frame.user + "-" + frame.day.astype(str), START + frame.day * DAY
    return frame.assign(session=session, time=time).drop(columns="day")


@pytest.fixture(scope="module")
def grocer():
    milk = [("ann@shop.example", day, item, 1) for day in range(0, 180, 30) for item in "mx"]
    others = [("bo", 10, "vase", 2), ("bo", 10, "pen", 2), ("bo", 11, "vase", -2)]
    others += [("bo", 11, "pen", -1), ("cy", 184, "x", 1), ("cy", 184, "tea", 1)]
    return recsys.read_log(orders(*milk, *others))


@pytest.fixture(scope="module")
def shop():
    return recsys.demo_shop(4000, seed=4)


@pytest.fixture(scope="module", params=["blend", "ranked"])
def model(request, shop):
    quick = {"periods": 4, "candidates": 40, "fall_back": False}
    return recsys.fit(shop, request.param, reranking=quick)


def bought_by_user(log):
    frame = log.to_frame()[(log.type == 2) & (log.returned == NEVER)]
    return frame.groupby("user").item.agg(set)


def test_a_habit_is_given_as_a_reason(grocer, tmp_path):
    recsys.fit(grocer).save(tmp_path / "model.npz")
    first = recsys.explain_user(recsys.load_model(tmp_path / "model.npz"), "ann@shop.example")[0]
    assert str(first.origin) == "Bought 6 times, usually every 30 days; last 34 days ago"
    assert b"ann@" not in (tmp_path / "model.npz").read_bytes()


def test_uneven_gaps_are_no_habit():
    log = orders(*[("al", day, item, 1) for day in (0, 1, 2, 3, 111) for item in "ab"])
    first = recsys.explain_user(recsys.fit(log), "al", "again")[0]
    assert str(first.origin) == "Bought 5 times; last within a day"


def test_what_was_sent_back_in_full_was_not_bought(grocer):
    model = recsys.fit(grocer)
    assert model.recommend_for_users("bo", kind="again").to_dict() == {"bo": ["pen"]}
    assert "vase" in model.recommend_for_users("bo", kind="new").to_dict()["bo"]


def test_a_return_counts_only_from_when_it_happened(grocer):
    model = recsys.fit(grocer)
    for day, is_known in ((10.5, True), (12, False)):
        listed = recsys.explain(model, orders(("bo", day, "tea", 1)))
        habits = {each.item for each in listed for why in each.reasons if why.kind == "customer"}
        assert habits == {"pen", *["vase"] * is_known}


def test_habits_are_what_pandas_counts(shop):
    frame = shop.to_frame().assign(time=shop.time, returned=shop.returned)
    frame["user"] = shop.session_users[shop.session]
    moment, users = int(np.quantile(shop.time, 0.7)), np.arange(len(shop.users))
    place = np.zeros(shop.n_items, np.int32)
    habits = recall(histories_of(shop), users, np.full(len(users), moment), 10**6, place)
    found = pd.Series(
        habits.summary % (1 << 14),
        [np.repeat(users, np.diff(habits.starts)), shop.item_ids.take(habits.item).to_pylist()],
    )
    known = frame[(frame.user >= 0) & (frame.time < moment) & (frame.returned >= moment)]
    times = known.session.where(known.type == "order").groupby([known.user, known.item]).nunique()
    assert found.to_dict() == times.to_dict()
    assert times.max() > 2
    assert not place.any()


def test_again_and_new_divide_the_items(model, shop):
    bought = bought_by_user(shop)
    again, new = (model.recommend_for_users(kind=kind).to_dict() for kind in ("again", "new"))
    for user, listed in new.items():
        own = bought.get(user, set())
        assert len(set(listed) - own) == 20
        assert set(again[user]) <= own
        assert len(again[user]) == min(20, len(own))
    reasons = model.recommend_for_users(kind="again", reasons=True).to_frame().reason
    assert reasons.str.startswith("Bought").all()


def test_a_users_reasons_add_up_and_every_path_agrees(model, shop, tmp_path):
    model.save(tmp_path / "model.npz")
    lists = recsys.load_model(tmp_path / "model.npz").recommend_for_users(reasons=True)
    table = lists.to_frame()
    assert list(table.columns[:3]) == ["user", "rank", "item"]
    for user in bought_by_user(shop).index[:5]:
        explained, rows = recsys.explain_user(model, user), table[table.user == user]
        assert [each.item for each in explained] == rows.item.tolist()
        assert [str(each.origin) for each in explained] == rows.reason.tolist()
        sums = [sum(why.amount for why in each.reasons) for each in explained]
        np.testing.assert_allclose(sums, rows.score, rtol=1e-3, atol=1e-5)


def test_guests_and_unknown_users_get_the_sessions_list(model, shop):
    item, user = shop.item_ids[0].as_py(), bought_by_user(shop).map(len).idxmax()
    guest = model.recommend_one([item], target="orders")
    for nobody in ("nobody", "", np.nan):
        assert model.recommend_one([item], target="orders", user=nobody) == guest
    known = model.recommend_one([item], target="orders", user=user)
    assert known != guest
    assert [each.item for each in recsys.explain(model, [item], "orders", user=user)] == known
    lists = model.recommend_for_users(["nobody", user])
    assert (lists.without_events, len(lists.to_dict()["nobody"])) == (1, 20)


def test_a_sessions_own_future_never_reaches_its_list(model, shop):
    """The model keeps its matrices, and every user's events from the session's start are new."""
    random = np.random.default_rng(0)
    repeats = np.flatnonzero(pd.Series(shop.session_users).duplicated() & (shop.session_users >= 0))
    histories, changed = model.scorer.histories, 0
    for at in random.choice(repeats, 15):
        session = shop.session_range(at, at + 1)
        is_later = histories.time >= session.time[0]
        other = histories._replace(
            item=np.where(is_later, random.permutation(histories.item), histories.item),
            returned=np.where(histories.returned >= session.time[0], NEVER, histories.returned),
        ).checked(len(shop.users), shop.n_items)
        rewritten = replace(model, scorer=replace(model.scorer, histories=other))
        assert np.array_equal(rewritten.recommend(session).score, model.recommend(session).score)
        user = shop.users.ids[shop.session_users[at]].as_py()
        after = (each.recommend_for_users(user).to_dict() for each in (model, rewritten))
        changed += next(after) != next(after)
    assert changed > 10


def test_the_next_order_beats_popular_items_and_history_helps_sessions(shop):
    train, labels = split_users(shop, cutoff_for(shop, 0.2))
    ours, popular = (
        score(recsys.fit(train, name).recommend_for_users(), labels).hits.score
        for name in ("blend", "popular")
    )
    assert ours > 1.5 * popular
    larger = recsys.demo_shop()
    without = recsys.evaluate(larger, blending={"customer_strength": 0})
    assert recsys.compare(recsys.evaluate(larger), without).low > 0


def test_each_users_first_later_order_is_the_truth(shop):
    cutoff = cutoff_for(shop, 0.2)
    frame = shop.to_frame().assign(time=shop.time, user=shop.session_users[shop.session])
    frame["start"] = frame.groupby("session").time.transform("min")
    known = set(frame.user[frame.time <= cutoff]) - {-1}
    later = frame[(frame.type == "order") & (shop.returned == NEVER) & (frame.start > cutoff)]
    later = later[later.user.isin(known)]
    first = later[later.start == later.groupby("user").start.transform("min")]
    labels = split_users(shop, cutoff)[1]
    found = labels.query_ids.take(labels.query), labels.item_ids.take(labels.item)
    expected = zip(shop.users.ids.take(first.user.values).to_pylist(), first.item, strict=True)
    assert set(zip(*(ids.to_pylist() for ids in found), strict=True)) == set(expected)


def test_similar_customers_vote_by_cosine(shop):
    source = {"kind": "similar-customers", "nearest": 10}
    scorer = recsys.fit(shop, recsys.Recipe(sources=[source])).scorer
    users = np.arange(len(shop.users))
    habits = scorer._habits(user_queries(users))
    tastes = np.zeros((len(users), shop.n_items))
    tastes[np.repeat(users, np.diff(habits.starts)), habits.item] = habits.weight
    tastes /= np.maximum(np.linalg.norm(tastes, axis=1, keepdims=True), 1e-30)
    starts, neighbour, weight = (a[0] for a in scorer.batch(user_queries(users)).matrices[:3])
    for user in np.flatnonzero(np.diff(habits.starts) > 8)[:20]:
        likeness = np.where(users == user, 0, tastes @ tastes[user])
        nearest = np.argsort(-likeness)[:10]
        votes, row = likeness[nearest] @ tastes[nearest], slice(*starts[user : user + 2])
        np.testing.assert_allclose(weight[row], (votes / votes.sum())[neighbour[row]], atol=2e-3)


def test_lists_for_users_need_users_and_a_recipe_that_hears_them(shop):
    with pytest.raises(RecsysError, match="no users"):
        recsys.fit(replace(shop, user=None, users=None), "popular").recommend_for_users()
    for name in ("classic", "ease", "session-knn"):
        with pytest.raises(RecsysError, match="no lists for users"):
            recsys.fit(shop, name).recommend_for_users()
    with pytest.raises(RecsysError, match="next, again, new"):
        recsys.fit(shop).recommend_for_users(kind="last")


def test_popularity_is_not_the_main_reason_for_what_a_user_has_bought(shop):
    model = recsys.fit(shop, blending={"fitted": False, "customer_strength": 0.01})
    users = bought_by_user(shop).index[:20]
    listed = [each for user in users for each in recsys.explain_user(model, user)]
    own = [each for each in listed if "customer" in [why.kind for why in each.reasons]]
    assert any(each.reasons[0].kind == "popular" for each in own)
    assert all(each.origin.kind != "popular" for each in own)
