"""A log's further questions: visits, customers, and the next item."""

import numpy as np
import pandas as pd
import pytest

import recsys
from recsys.fm.explanations.items import ItemSpace
from recsys.fm.inputs.history import session_history
from recsys.fm.inputs.lazy_table import log_source
from recsys.fm.inputs.questions import asked
from recsys.fm.objectives.ranking import Ranking
from recsys.fm.parameters import Parameters
from recsys.fm.rows import EncodedRows
from recsys.fm.settings import Task, Training
from recsys.fm.solvers.base import Fit
from recsys.fm.solvers.descent import Descent

VISIT, CUSTOMER = Task(question="visit"), Task(question="customer", within="10d")
QUICK = {"epochs": 6, "baselines": False, "optimiser": "adagrad"}


@pytest.fixture(scope="module")
def small_shop():
    return recsys.demo_shop(2500)


def rows_of(log, task, is_now=False):
    rows = asked(log_source(log), task, is_now)
    frame = pd.DataFrame({name: rows.source.column(name).text() for name in rows.source.readers})
    return frame.assign(subject=rows.subjects, moment=rows.source.time)


def test_a_visits_rows_are_its_events_before_the_first_order(small_shop):
    rows, events = rows_of(small_shop, VISIT), small_shop.to_frame()
    ordered = (
        events["time"].where(events["type"] == "order").groupby(events["session"]).transform("min")
    )
    assert rows["subject"].tolist() == events.index[~(events["time"] >= ordered)].tolist()
    known = rows.dropna(subset="outcome of the visit").set_index("subject")
    assert 0.99 * len(rows) < len(known) < len(rows)
    assert (known["outcome of the visit"] == "order").equals(ordered.notna()[known.index])
    places = events.groupby("session")["time"].rank(method="max")
    assert known["event count"].astype(float).tolist() == places[known.index].tolist()


def test_a_customers_rows_agree_with_pandas(small_shop):
    rows, events = rows_of(small_shop, CUSTOMER), small_shop.to_frame()
    orders = events.assign(time=small_shop.time).query("type == 'order'")
    assert rows["moment"].nunique() == 5
    for _, row in rows.sample(150, random_state=0).iterrows():
        own = orders[orders["user"] == row["user"]]
        days = (own["time"] - row["moment"]) / 86_400e6
        assert (row["outcome within 10d"] == "order") == days.between(0, 10, "left").any()
        assert int(row["earlier order count"]) == own["session"][days < 0].nunique()
        since = -days[days < 0].groupby(own["session"]).min().max()
        assert float(row["days since last order"]) == pytest.approx(since, abs=0.006, nan_ok=True)


def test_no_feature_changes_when_the_future_is_cut_off(small_shop):
    customers = rows_of(small_shop, CUSTOMER)
    moment = int(customers["moment"].median())
    past = small_shop.keep_events(small_shop.time < moment)
    visits = rows_of(small_shop, VISIT).query("moment < @moment").reset_index(drop=True)
    features = visits.columns.drop(["outcome of the visit", "subject"])
    pd.testing.assert_frame_equal(visits[features], rows_of(past, VISIT)[features])

    then = customers[customers["moment"] == moment].reset_index(drop=True)
    features = [name for name in then if "earlier" in name or name in ("user", "latest items")]
    pd.testing.assert_frame_equal(then[features], rows_of(past, CUSTOMER, True)[features])


@pytest.mark.parametrize(
    ("question", "key"), [("visit", "session"), ("customer --within 10d", "user")]
)
def test_a_question_from_the_command_line(run, small_shop, question, key):
    small_shop.to_frame().to_csv("log.csv", index=False)
    trained = run(f"train log.csv --question {question} --epochs 10 --no-baselines -o m --json")
    assert trained["auc_low"] > 0.55
    assert trained["lift"]["1"] > 1.4 > 1 > trained["lift"]["10"]
    assert not [each for each in trained["left_out"] if "label away" in each["because"]]
    run("predict m log.csv -o out.csv")
    out = pd.read_csv("out.csv")
    assert out[key].nunique() == small_shop.to_frame()[key].nunique()
    assert out["probability"].notna().mean() > 0.5
    assert run("score m log.csv --json")["auc"] > trained["auc_low"]
    assert run("explain m log.csv --json")["probability"] == pytest.approx(
        out["probability"][0], abs=1e-5
    )


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"question": "customer", "within": "90d"}, "at most two thirds"),
        (
            {"question": "visit", "positives": ["click", "order", "cart", "like"]},
            "nothing to foresee",
        ),
        ({"question": "visit", "objective": "ranking"}, "no other task"),
        ({"question": "visit", "label": "price"}, "no label column"),
        ({"objective": "ranking", "drawn_negatives": 2}, "its own negatives"),
    ],
)
def test_a_question_that_cannot_be_asked_is_explained(small_shop, task, message):
    with pytest.raises(recsys.RecsysError, match=message):
        recsys.train_fm(small_shop, {"task": task})


def test_a_pairs_steps_follow_the_finite_differences_of_the_bpr_loss():
    random, rate = np.random.default_rng(0), 0.001
    rows = EncodedRows(np.array([[0, 1, 2], [0, 1, 3]]), 4, np.array([True, False]), is_paired=True)
    first = random.normal(0, 0.5, (4, 4))  # A weight and three factors each.

    def loss(numbers):
        own = [
            numbers[f, 0].sum()
            + (numbers[f, 1:].sum(0) ** 2 - (numbers[f, 1:] ** 2).sum(0)).sum() / 2
            for f in rows.features
        ]
        return np.logaddexp(0, own[1] - own[0])

    nudges = 1e-6 * np.eye(16).reshape(16, 4, 4)
    slopes = np.reshape([(loss(first + n) - loss(first - n)) / 2e-6 for n in nudges], (4, 4))
    training = Training(learning_rate=rate, weight_penalty=0, factor_penalty=0)
    solver = Descent(Ranking(), rows, Fit(Parameters.of(0, first[:, 0], first[:, 1:]), training))
    solver.step_through(np.arange(2, dtype=np.int32))
    moved = np.column_stack([solver.parameters.weights, solver.parameters.factors])
    np.testing.assert_allclose((first - moved) / rate, slopes, atol=0.01)


def test_what_a_pair_shares_moves_only_by_how_its_items_differ():
    rows = EncodedRows(np.array([[0, 1, 2], [0, 1, 3]]), 4, np.array([True, False]), is_paired=True)
    first = Parameters.of(0, np.zeros(4), np.array([[1, 2], [3, -1], [0.5, 1], [0.5, 1]]))
    training = Training(learning_rate=0.5, weight_penalty=0, factor_penalty=0)
    solver = Descent(Ranking(), rows, Fit(first, training))
    solver.step_through(np.zeros(1, np.int32))
    assert (solver.parameters.factors != first.factors).any(axis=1).tolist() == [0, 0, 1, 0]
    assert solver.parameters.weights.nonzero()[0].tolist() == [2]


@pytest.fixture(scope="module")
def baskets():
    """Synthetic orders, each of four items from one of 20 shelves of ten."""
    random = np.random.default_rng(0)
    items = [10 * random.integers(20) + random.choice(10, 4, replace=False) for _ in range(1500)]
    orders = np.arange(1500).repeat(4)
    rows = {"session": orders, "item": np.ravel(items), "ts": 1_700_000_000 + 600 * orders}
    return recsys.read_log(pd.DataFrame(rows).assign(type="order"))


def test_no_item_of_a_set_is_the_previous_one():
    times = 1_700_000_000 + np.array([0, 1, 2, 2, 3, 4, 4])
    log = recsys.read_log(
        pd.DataFrame({"session": [1] * 6 + [2], "item": [*"abcdefg"], "ts": times})
    )
    previous = session_history(log, "previous item").text().to_pylist()
    assert previous in ([None, "a", *pair, None, "e", None] for pair in (("b", None), (None, "b")))


def test_ranking_finds_what_goes_together_in_a_log_of_one_event_type(baskets):
    settings, goal = {"task": {"objective": "ranking"}}, recsys.Goal(k=10, unseen_only=True)
    ours = recsys.evaluate_fm(baskets, settings, goal=goal)
    assert ours.score > 0.9
    assert recsys.compare(ours, recsys.evaluate(baskets, "popular", goal=goal)).verdict == "better"


def test_a_sessions_list_is_the_best_of_scoring_each_item_after_it(baskets, tmp_path):
    recsys.train_fm(baskets, {"task": {"objective": "ranking"}, "training": QUICK}).save(
        tmp_path / "m"
    )
    model, start = recsys.load_fm(tmp_path / "m"), baskets.session_range(0, 1)
    [listed] = ItemSpace.of(model, baskets).lists(start, 5).to_dict().values()

    seen, ids = start.to_frame(), baskets.item_ids.to_pylist()
    after = seen[:1].assign(time=seen["time"] + pd.Timedelta("1s"))
    scores = [
        model.predict(recsys.read_log(pd.concat([seen, after.assign(item=i)]))).values[-1]
        for i in dict.fromkeys(listed + ids[::20])
    ]
    assert scores[:5] == sorted(scores, reverse=True)[:5]


def test_the_command_sets_the_top_items_beside_blend(run, baskets):
    baskets.to_frame().to_csv("log.csv", index=False)
    result = run("evaluate log.csv --epochs 5 --unseen-only -k 10 --json")
    goal = recsys.Goal(k=10, unseen_only=True)
    assert result["its_score"] == recsys.evaluate("log.csv", goal=goal).score
    assert result["gain"] == pytest.approx(result["score"] - result["its_score"])


@pytest.mark.parametrize(
    "settings",
    [
        {"task": {"objective": "ranking", "sample": 0.3}},
        {"task": {"question": "visit", "sample": 0.3}},
        {"task": {"question": "customer", "within": "7d"}, "training": {"optimiser": "gibbs"}},
        {"task": {"objective": "regression", "label": "price"}, "features": {"columns": ["user"]}},
    ],
    ids=str,
)
def test_each_task_can_be_tuned_and_continued_on_later_events(small_shop, settings):
    settings = recsys.FmSettings(**settings).replace_each(
        {"training.epochs": 2, "training.baselines": False}
    )
    tuned = recsys.tune_fm(small_shop, settings, recsys.Tuning(most_trials=2))
    assert np.isfinite([tuned.check.start, tuned.check.candidate]).all()
    is_early = small_shop.time < np.median(small_shop.time)
    model = recsys.train_fm(small_shop.keep_events(is_early), settings)
    further = recsys.train_fm(small_shop.keep_events(~is_early), start=model)
    assert further.encoder.n_features > model.encoder.n_features
    assert not further.report.may_have_seen
    assert recsys.fm_weights(further)["effect"].notna().all()
