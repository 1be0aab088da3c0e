"""Lists and models from elsewhere are scored as ours are."""

import json

import numpy as np
import pandas as pd
import pytest

import recsys
from recsys import Goal, RecsysError
from recsys.scoring.list_files import read_list_rows

GOALS = [
    Goal(),
    Goal(k=5, metric="ndcg", unseen_only=True, count_unknown=True),
    Goal(target="orders", metric="value"),
]
USERS = Goal(lists_for="users", k=10)


@pytest.fixture(scope="module")
def shop():
    return recsys.demo_shop(1500, seed=1)


@pytest.fixture(scope="module")
def lists(shop):
    split = recsys.hold_out(shop)
    return recsys.fit(split.train, "classic", fill=True).recommend(split.visible)


def as_json(lists, path):
    by_target = {target: lists.to_dict(target) for target in ("clicks", "carts", "orders")}
    nested = {s: {t: each[s] for t, each in by_target.items()} for s in by_target["clicks"]}
    path.write_text(json.dumps(nested))


@pytest.mark.parametrize("goal", GOALS, ids=lambda goal: goal.title)
def test_our_own_lists_written_out_give_the_same_figures(shop, goal, tmp_path):
    ours = recsys.evaluate(shop, goal=goal)
    recsys.write_split(shop, tmp_path, goal=goal)
    train, test = (recsys.read_log(tmp_path / f"{part}.parquet") for part in ("train", "test"))
    assert np.array_equal(train.returned, recsys.hold_out(shop).train.returned)
    model = recsys.fit(train, goal=goal)
    lists = model.recommend(test, goal.k)
    recsys.write_table(lists.to_frame().sample(frac=1, random_state=0), tmp_path / "long.csv")
    recsys.submit(model, test).write(tmp_path / "submission.csv")
    as_json(lists, tmp_path / "lists.json")
    for source in ("long.csv", "submission.csv", "lists.json"):
        given = recsys.evaluate_lists(shop, tmp_path / source, goal=goal)
        assert given.metrics == ours.metrics
        assert np.array_equal(given.hits.found, ours.hits.found)
        assert recsys.compare(given, ours).value == 0
        assert not any(count for name, count in given.flaws.items() if name != "labelled_rows")
    if goal.metric != "value":
        files = tmp_path / "long.csv", tmp_path / "labels.jsonl"
        scored = recsys.score_submission(*files, goal.replace(unseen_only=False))
        assert scored.summary["score"] == pytest.approx(ours.score)


def test_a_table_is_ranked_by_rank_or_score_or_its_rows(shop, lists):
    frame = lists.to_frame().query("target == 'carts'")[["session", "rank", "item"]]
    mixed, goal = frame.sample(frac=1, random_state=0), Goal(metric="mrr")
    wanted = recsys.evaluate_lists(shop, lists.to_dict("carts"), goal=goal).score
    numbers = mixed.astype({"session": float, "item": int})
    for table in (
        numbers.rename(columns={"session": "session_id", "item": "product_id"}),
        mixed.assign(score=-mixed["rank"]).drop(columns="rank"),
        frame.drop(columns="rank"),
    ):
        assert recsys.evaluate_lists(shop, table, goal=goal).score == wanted
    assert recsys.evaluate_lists(shop, mixed.drop(columns="rank"), goal=goal).score < wanted


def test_flaws_are_counted_and_earn_nothing(shop):
    goal = Goal(target="clicks", metric="mrr")
    split = recsys.hold_out(shop, goal=goal)
    ids = split.labels.query_ids.take(split.labels.query), shop.item_ids.take(split.labels.item)
    truth = dict(zip(*(each.to_pylist() for each in ids), strict=True))
    flawed = {session: ["gone", "gone", item, item] for session, item in list(truth.items())[7:]}
    scored = recsys.evaluate_lists(shop, flawed | {"stranger": ["1001"]}, goal=goal)
    assert scored.score == pytest.approx(len(flawed) / 3 / len(truth))
    assert scored.flaws == {
        "missing_sessions": 7,
        "labelled_rows": len(truth),
        "missing_rows": 7,
        "repeated_items": 2 * len(flawed),
        "unknown_items": 2 * len(flawed),
        "unknown_sessions": 1,
    }
    notes = " ".join(scored.notes())
    assert all(words in notes for words in ("7 of", "repeat an item", "not in the log", "ignored"))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "holds no lists"),
        ({"nobody": ["1001"]}, "shares no session"),
        ({"1": ["\ud800"]}, "not valid Unicode"),
        ({"1": "1001"}, "where a list of ids belongs"),
        ({"1": {"views": ["1001"]}}, "the target 'views'"),
        (pd.DataFrame({"session": [1], "thing": [2]}), "needs the columns session and item"),
        (pd.DataFrame({"session": [1], "item": [2], "rank": ["top"]}), "must hold numbers"),
        (3, "DataFrame"),
        ({"1": {"1001", "1002"}}, "a set has no order"),
        (pd.Series(["1001"]), "where a list of ids belongs"),
        (pd.DataFrame({"user": ["u1"], "rank": [1], "item": [2]}), "--for users"),
    ],
)
def test_unusable_lists_are_refused_with_the_cause(shop, given, message):
    with pytest.raises(RecsysError, match=message):
        recsys.evaluate_lists(shop, given)


class Wrapped:
    """A model of ours behind the two methods alone. It does not know to hide seen items."""

    def fit(self, train):
        self.model = recsys.fit(train.to_frame(), "popular")

    def recommend(self, sessions, k):
        return self.model.recommend(sessions, k).to_dict()


@pytest.mark.parametrize("goal", GOALS[:2], ids=lambda goal: goal.title)
def test_any_object_with_fit_and_recommend_is_evaluated(shop, goal):
    given, ours = (recsys.evaluate(shop, each, goal=goal) for each in (Wrapped(), "popular"))
    assert (given.name, given.metrics) == ("Wrapped", ours.metrics)
    assert bool(given.flaws.get("seen_items")) == goal.unseen_only
    verdict = recsys.scoreboard(shop, given).verdict
    assert verdict.startswith(f"On lists for {goal.lists_for}, Wrapped loses to")
    with pytest.raises(RecsysError, match="as an object"):
        recsys.evaluate(shop, Wrapped)


def test_users_lists_are_scored_on_the_log_or_against_a_file(shop, tmp_path, cli):
    goal = Goal(lists_for="users", k=10)
    split = recsys.write_split(shop, tmp_path, goal=goal)
    truth = [json.loads(line) for line in (tmp_path / "labels.jsonl").read_text().splitlines()]
    rows = [(each["user"], each["labels"]["orders"][0]) for each in truth]
    pd.DataFrame(rows, columns=["user", "item"]).to_csv(path := tmp_path / "users.csv", index=False)
    wanted = len(truth) / sum(min(10, len(each["labels"]["orders"])) for each in truth)
    assert recsys.evaluate_lists(shop, path, goal=goal).score == pytest.approx(wanted)
    printed = cli("score", path, "--labels", tmp_path / "labels.jsonl", "-k", 10, "--json").out
    found = json.loads(printed)
    assert (found["score"], found["labels"]) == (pytest.approx(wanted), len(split.labels))
    assert (found["users"], found["missing_users"], found["mrr"]) == (len(truth), 0, 1)


def test_how_a_table_was_read_is_noted(shop, lists):
    def notes(given, k=3):
        return " ".join(recsys.evaluate_lists(shop, given, goal=Goal(k=k)).remarks)

    frame = lists.to_frame().query("target == 'carts'")[["session", "rank", "item"]]
    assert notes(frame) == notes(frame.groupby("session")["item"].agg(list)) == ""
    assert "order of its rows" in notes(frame.drop(columns="rank"))
    assert "list fewer than 21 items" in notes(frame, k=21)
    for column, words in (("item", "are skipped: 2."), ("rank", "last in their list: 2.")):
        assert words in notes(frame.assign(**{column: frame[column].iloc[2:]}))


@pytest.mark.parametrize("made", [None, [["1001"]], np.ones((2, 2))])
def test_an_object_is_told_what_to_return(shop, made):
    mine = Wrapped()
    mine.recommend = lambda sessions, k: made
    with pytest.raises(RecsysError, match=r"Wrapped\.recommend returned .* a dict like"):
        recsys.evaluate(shop, mine)


class ForUsers:
    def fit(self, train):
        self.model = recsys.fit(train.to_frame(), goal=USERS)

    def recommend_for_users(self, users, k):
        return self.model.recommend_for_users(users, k)


def test_an_object_is_asked_for_users_by_their_ids(shop):
    given, ours = (recsys.evaluate(shop, each, goal=USERS) for each in (ForUsers(), "blend"))
    assert (given.metrics, given.remarks) == (ours.metrics, ())
    with pytest.raises(RecsysError, match="for users alone"):
        recsys.evaluate(shop, ForUsers())


def test_sessions_lists_do_not_pass_for_users_in_silence(shop):
    split = recsys.hold_out(shop, goal=USERS)
    model = recsys.fit(split.train, "popular")
    with pytest.raises(RecsysError, match="--for users, of recsys recommend"):
        recsys.evaluate_lists(shop, model.recommend(split.visible), goal=USERS)
    new, unseen = model.recommend_for_users(kind="new"), USERS.replace(unseen_only=True)
    assert "No list holds" in " ".join(recsys.evaluate_lists(shop, new, goal=USERS).notes())
    scored, labels = recsys.evaluate_lists(shop, new, goal=unseen), split.labels
    assert "No list holds" not in " ".join(scored.notes())
    counted = len(set(recsys.hold_out(shop, goal=unseen).labels.query))
    assert f"the {counted} with labels among the {len(labels.query_ids)} known" in scored.notes()[0]


def test_lists_from_the_whole_log_are_called_out_beside_the_verdict(shop, lists):
    train = recsys.hold_out(shop, goal=USERS).train
    fair, leaky = (
        recsys.evaluate_lists(shop, recsys.fit(log, "popular").recommend_for_users(), goal=USERS)
        for log in (train, shop)
    )
    newcomers = set(shop.to_frame().user.dropna()) - set(train.to_frame().user)
    assert f"(users {len(newcomers)}" in recsys.scoreboard(shop, leaky).verdict
    assert fair.warning is recsys.evaluate_lists(shop, lists).warning is None
    whole = recsys.fit(shop, "popular").recommend(shop)
    assert "(sessions " in recsys.evaluate_lists(shop, whole).warning
    later = min(set(shop.to_frame()["item"]) - set(train.to_frame()["item"]))
    knowing = {session: [later, *items] for session, items in lists.to_dict().items()}
    assert "(items 1)" in recsys.evaluate_lists(shop, knowing).warning


def test_scores_may_have_decimal_commas(tmp_path):
    (path := tmp_path / "lists.csv").write_text("session;item;score\n1;a;0,5\n1;b;1,200\n1;c;2\n")
    assert read_list_rows(path, "session").cells.to_pylist() == [["c", "b", "a"]]
