"""One goal drives every score on the pages."""

import json
import shlex

import pytest

import recsys
from recsys import Goal
from recsys.experiments.comparison import interval
from recsys.ui.common.goal import HOLDOUT
from recsys.workspace.datasets import add_dataset, open_dataset
from recsys.workspace.runs import goal_of, list_runs
from recsys.workspace.tunings import tuned_of
from tests.pages.widgets import labelled, press, settled

GOAL = Goal(k=5, metric="ndcg", unseen_only=True)
IN_ADDRESS = json.dumps(GOAL.model_dump(exclude_defaults=True))


@pytest.fixture
def shop():
    imported = recsys.import_log(recsys.demo_shop(800).to_frame())
    return open_dataset(add_dataset("shop", recsys.Reading(), imported))


def texts(elements):
    return " ".join(each.value for each in elements).replace("\\", "").replace("\u2060", "")


def assert_rounded(shown, wanted):
    for text, value in zip(shown, wanted, strict=True):
        assert text == f"{value:.{len(text) - 2}f}"


def verdicts(app):
    return texts([*app.main.success, *app.main.info, *app.main.warning])


def test_the_goals_controls_move_the_score_and_the_verdict(open_page, shop):
    app = open_page("experiments", dataset=shop.id)
    labelled(app.selectbox, "Metric").select("NDCG").run()
    labelled(app.select_slider, "List length (k)").set_value(5).run()
    labelled(app.toggle, "Unseen only").set_value(True).run()
    board = recsys.scoreboard(shop.log, recsys.evaluate(shop.log, holdout=HOLDOUT, goal=GOAL))
    [metric] = app.sidebar.metric
    assert (metric.value, metric.delta) == (interval(board.ours.hits).text(), "")
    assert "5 of unseen items on" in metric.label
    assert board.verdict in verdicts(app)
    labelled(app.selectbox, "Slice by").select("platform").run()
    wanted = [row["score"] for row in board.slices("platform")]
    assert_rounded(app.main.table[0].value["Yours"], wanted)

    labelled(app.selectbox, "Lists for").select("users").run()
    assert app.sidebar.metric[0].label.endswith("users")
    assert not app.exception


def test_runs_keep_their_goal_and_compare_only_within_it(open_page, shop, cli):
    dated = '{"split_date": "2026-10-18T00:00:00"}'
    open_page("experiments", dataset=shop.id, goal=IN_ADDRESS, split=dated, experiments="Runs")
    app = settled(open_page("experiments", dataset=shop.id, experiments="Runs"))
    usual, aimed = list_runs("recipe")
    assert (goal_of(usual), goal_of(aimed)) == (Goal(), GOAL)
    labelled(app.selectbox, "Run").select(aimed.id).run()
    command = shlex.split(app.main.code[0].value.splitlines()[1])[1:]
    command[command.index("--recipe") + 1] = "blend"
    assert json.loads(cli(*command, "--json").out)["score"] == aimed.metrics["score"]
    press(app, "Restore to the controls")
    assert float(app.sidebar.metric[0].value) == pytest.approx(aimed.metrics["score"], abs=0.005)

    app = open_page("experiments", dataset=shop.id, experiments="Compare")
    assert "different goals" in app.main.warning[0].value
    assert all("A − B" not in table.value for table in app.main.table)


def test_a_tuning_and_a_sweep_follow_the_goal(open_page, shop):
    address = {"dataset": shop.id, "experiments": "Tune", "tuning": '{"most_trials": 2}'}
    settled(press(open_page("experiments", goal=IN_ADDRESS, **address), "Tune"))
    tuned = tuned_of(list_runs("tuning")[0])
    assert tuned.goal == GOAL
    assert tuned.before == recsys.evaluate(shop.log, holdout=HOLDOUT, goal=GOAL).score
    assert "The goal is now Recall@20" in texts(open_page("experiments", **address).main.warning)

    app = open_page("experiments", dataset=shop.id, experiments="Sweep", goal=IN_ADDRESS)
    labelled(app.multiselect, "Values").set_value([60.0]).run()
    assert "NDCG@5 of unseen items, on" in texts(settled(press(app, "Sweep")).main.caption)


def test_folds_wait_until_they_are_asked_for(open_page, shop):
    app = open_page("experiments", dataset=shop.id, closer="Over time")
    assert len(app.main.table) == 1
    shown = settled(press(app, "Score each period")).main.table[1].value
    wanted = recsys.evaluate_folds(shop.log, holdout=HOLDOUT).rows
    assert_rounded(shown["Yours"], [row["score"] for row in wanted])


def test_uploaded_lists_are_scored_beside_the_recipe(open_page, shop):
    split = recsys.hold_out(shop.log)
    lists = recsys.fit(split.train, "popular").recommend(split.visible).to_dict()
    app = open_page("experiments", dataset=shop.id, closer="Outside lists")
    app.file_uploader[0].set_value(("bad.csv", b"a,b\n1,2\n", "text/csv")).run()
    assert "bad.csv needs the columns" in texts(app.main.error)
    app.file_uploader[0].set_value(("*mine*.json", json.dumps(lists).encode(), "text/json")).run()
    assert "blend beats *mine*.json" in verdicts(app)
    assert_rounded(
        app.main.table[1].value.iloc[:1, 2], [recsys.evaluate(shop.log, "popular").score]
    )
    labelled(app.toggle, "Count unknown items").set_value(True).run()
    assert len(app.main.table) == 1  # They were made for other visible events.
