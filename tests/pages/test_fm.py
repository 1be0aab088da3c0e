import json
import re

import numpy as np
import pandas as pd
import pytest

from recsys import demo_shop
from recsys.fm.api import train_fm
from recsys.fm.settings import FmSettings
from recsys.ingest.read import import_log
from recsys.ingest.settings import Reading
from recsys.ingest.tables import read_table
from recsys.ui.common.text import plain
from recsys.workspace.datasets import DEMO, add_dataset, open_dataset
from recsys.workspace.runs import list_runs
from recsys.workspace.tables import add_table
from tests.fm.planted import planted
from tests.pages.widgets import column, labelled, listed, settled

QUICK = {"training": {"epochs": 2, "factors": 4, "learning_rate": 0.05, "factor_penalty": 0.001}}
VIEWS = [  # As release 0.1.0 named them, so that its links are tried too.
    "Quality", "Columns", "Weights", "Feature study", "Map", "Top items", "Explain", "Predict",
]  # fmt: skip
TRAP = "![x](http://localhost/x.png) **b** <i>"


@pytest.fixture
def open_fm(open_page):
    def run(settings=QUICK, **address):
        return settled(open_page("fm", fm=json.dumps(settings), **address))

    return run


def auc_on(app):
    return next(metric.value for metric in app.main.metric if metric.label == "AUC")


def press(app, label):
    next(button for button in app.button if button.label == label).click().run()
    return settled(app)


def with_training(**changes):
    return {"training": QUICK["training"] | changes}


def labelled_table():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"user": random.integers(20, size=2000), "x": random.random(2000)})
    table[TRAP] = random.choice([TRAP, "=1+1", "한글", "007"], 2000)
    table["bought"] = (table["user"] % 2 == 0) == table[TRAP].isin([TRAP, "007"])
    table[f"{TRAP} receipt"] = np.where(table["bought"], "r", None)
    return table


def test_the_page_shows_the_librarys_model_and_records_it(open_fm):
    app = open_fm()
    model = train_fm(open_dataset(DEMO).log, FmSettings(**QUICK))
    assert auc_on(app) == f"{model.report.model.auc:.{model.report.digits}f}"
    [run] = list_runs("fm")
    assert run.curve == model.report.curve


def test_a_moved_control_trains_again_and_overlays_the_earlier_run(open_fm):
    app = open_fm()
    before = auc_on(app)
    labelled(app.select_slider, "Factors").set_value(0).run()
    assert float(auc_on(settled(app))) < float(before) - 0.05
    assert "Earlier: 4 factors" in app.get("plotly_chart")[0].proto.spec


def test_continuing_lengthens_the_curve(open_fm):
    app = press(open_fm(with_training(early_stopping=False)), "Continue training")
    assert [run.curve[-1]["epoch"] for run in list_runs("fm")] == [4, 2]
    assert "that of epoch 2" in press(app, "Start afresh").main.caption[0].value


@pytest.mark.parametrize("factors", [0, 1])
@pytest.mark.parametrize("view", VIEWS)
def test_every_view_draws_on_the_demo(open_fm, view, factors):
    settings = with_training(factors=factors) | {"task": {"sample": 0.1}}
    app = open_fm(settings, fm_view=view)
    assert not app.error
    assert listed(app) or app.table or app.info
    assert not any(table.value.isna().any(axis=None) for table in app.table)


@pytest.mark.parametrize("view", ["Training", *VIEWS])
def test_every_view_draws_on_a_table_whose_text_stays_text(open_fm, view):
    table_id = add_table(TRAP, read_table(labelled_table()))
    app = open_fm({"task": {"label": "bought"}}, fm_table=table_id, fm_view=view)
    assert not app.error
    rendered = [each.value for each in (*app.markdown, *app.caption, *app.warning, *app.info)]
    rendered += [cell for each in app.table for cell in map(str, each.value.to_numpy().flat)]
    rendered += [each.label for each in (*app.selectbox, *app.button)]
    assert not any("![x]" in text for text in rendered)
    if view == "Training":
        assert plain(f"'{TRAP} receipt' was left out.") in app.warning[0].value
        assert float(auc_on(app)) > 0.95


@pytest.mark.parametrize("view", VIEWS)
def test_every_view_draws_a_stopped_model_without_a_baseline(open_fm, view):
    app = open_fm(with_training(stopped_after=1) | {"task": {"sample": 0.1}}, fm_view=view)
    assert not app.error
    assert list_runs("fm")[0].name.startswith("Stopped")
    assert not any("Linear model" in each.value for each in app.markdown)


@pytest.mark.parametrize("question", ["visit", "customer", "ranking"])
def test_every_view_draws_for_each_question_of_a_log(open_fm, question):
    app = open_fm(QUICK | {"task": {"sample": 0.01}}, fm_view="Map")
    labelled(app.selectbox, "Question").set_value(question).run()
    task = json.loads(app.session_state["link"]["fm"])["task"]
    assert list(task.values()) == [question]
    for view in ["Training", *(view for view in VIEWS if view != "Feature study")]:
        app = open_fm(
            with_training(baselines=False) | {"task": task | {"sample": 0.2}}, fm_view=view
        )
        assert not app.error
        assert listed(app) or app.table or app.info or app.metric
        if (question, view) == ("ranking", "Top items"):
            app.session_state["link"]["closer"] = "How good are these lists?"
            app.run()
            lines = [each.value for each in press(app, "Score beside blend").markdown]
            assert any("The FM" in line and "blend" in line for line in lines)


def test_a_numeric_label_is_sampled_and_an_uploaded_table_is_scored(open_fm):
    rows = planted(1500)[["user", "item", "stars"]]
    app = open_fm({"training": {"epochs": 8}}, fm_table=add_table("ratings", read_table(rows)))
    labelled(app.selectbox, "Label column").set_value("stars").run()
    settings = json.loads(settled(app).session_state["link"]["fm"])
    model = train_fm(rows, settings)
    assert (app.main.metric[0].label, app.main.metric[0].value) == (
        "RMSE",
        f"{model.report.model.rmse:.{model.report.digits}f}",
    )
    assert any("LightGBM" in each.value for each in (*app.info, *app.success))

    app = open_fm(settings, fm_view="Predict", fm_table=app.session_state["link"]["fm_table"])
    app.file_uploader[1].set_value(("t.csv", rows[:99].to_csv().encode(), "text/csv")).run()
    assert f"RMSE {settled(app).main.metric[0].value}" == model.evaluate(rows[:99]).headline


def test_an_uploaded_table_is_trained_on_its_likely_label(open_fm):
    app = open_fm({})
    app.session_state["fm Data"] = True
    content = labelled_table().to_csv(index=False).encode()
    app.run().file_uploader[0].set_value(("../sales.csv", content, "text/csv"))
    app.session_state["fm Data"] = True
    assert "Predicts bought" in settled(app.run()).main.caption[0].value
    assert list_runs("fm")[0].dataset_name == "../sales.csv"


def test_a_saved_model_scores_an_uploaded_table(open_fm, tmp_path):
    table = labelled_table()
    model = train_fm(table, FmSettings(task={"label": "bought"}))
    model.save(tmp_path / "model.npz")
    app = open_fm(fm_view="Predict")
    app.file_uploader[0].set_value(("m.npz", (tmp_path / "model.npz").read_bytes(), "")).run()
    assert "no column" in settled(app).error[0].value
    app.file_uploader[0].set_value(("t.csv", table[:50].to_csv().encode(), "text/csv")).run()
    chances = model.predict(table[:50]).probability
    best = listed(settled(app))["Predictions"][0]
    assert (best["id"], best["figure"]) == (str(chances.argmax() + 1), f"{chances.max():.1%}")
    labelled(app.number_input, "Explain row").set_value(7).run()
    assert any(f"**Chance {chances[6]:.1%}**" in each.value for each in app.markdown)


def test_the_context_changes_the_top_items(open_fm):
    app = open_fm(fm_view="Top items")
    platform = next(box for box in app.selectbox if box.label == "platform")
    before = column(app, "Top items")
    platform.set_value("iOS" if platform.value == "Web" else "Web").run()
    assert column(app, "Top items") != before


def test_a_reason_says_what_its_number_is(open_fm):
    app = open_fm(QUICK | {"features": {"columns": ["item", "price"]}}, fm_view="Top items")
    texts = [each for place in listed(app)["Top items"] for each in place.values()]
    with_price = [each for each in texts if re.match(r"Mainly (.* × |[\d.]+$|price)", str(each))]
    assert with_price
    assert all(re.search(r"price \d", each) for each in with_price)


def test_divergence_gives_advice_and_neither_metrics_nor_a_run(open_fm):
    app = open_fm(with_training(optimiser="sgd", learning_rate=2))
    while not app.error:  # A failed job is forgotten, so each run of the page starts it again.
        app.run()
    assert "Lower the learning rate" in app.error[0].value
    assert not app.main.metric
    assert not list_runs("fm")


def test_another_dataset_drops_the_old_columns_and_one_class_is_explained(open_fm):
    clicks = pd.DataFrame({"session": [1, 1, 2], "aid": [5, 6, 5], "ts": 1_700_000_000, "type": 0})
    dataset = add_dataset("clicks", Reading(), import_log(clicks))
    app = open_fm({"features": {"columns": ["age"]}}, dataset=dataset)
    assert "one class only" in app.main.info[0].value
    assert '"drawn_negatives":1' in press(app, "Draw random negatives").session_state["link"]["fm"]


def test_one_click_resets_the_hyperparameters_and_idle_ones_are_absent(open_fm):
    app = open_fm({"training": {"optimiser": "gibbs", "epochs": 2}, "task": {"sample": 0.05}})
    assert [each.label for each in app.sidebar.select_slider] == ["Epochs", "Factors"]
    assert json.loads(press(app, "Reset").session_state["link"]["fm"]) == {"task": {"sample": 0.05}}
    assert len(app.sidebar.select_slider) == 5


def test_a_table_model_continues_on_uploaded_rows(open_fm):
    rows = planted(3000)[["user", "item", "stars"]]
    old, new = rows[:2000], rows[2000:]
    settings = QUICK | {"task": {"label": "stars", "objective": "regression"}}
    table = add_table("old", read_table(old))
    app = open_fm(settings, fm_table=table, closer="Continue on new rows")
    labelled(app.file_uploader, "The new rows").set_value(
        ("n.csv", new.to_csv(index=False).encode(), "")
    ).run()
    press(app, "Continue on these rows")
    continued = train_fm(new, start=train_fm(old, settings))
    assert continued.report.curve != train_fm(new, settings).report.curve
    [trace] = [
        t
        for t in json.loads(app.get("plotly_chart")[1].proto.spec)["data"][:3]
        if t["name"] == "Validation"
    ]
    assert trace["y"] == pytest.approx(
        [point["validation_loss"] for point in continued.report.curve]
    )


def test_a_log_model_continues_on_another_dataset(open_fm):
    events = demo_shop(3000).to_frame().sort_values("time")
    halves = events[: len(events) // 2], events[len(events) // 2 :]
    old, new = (add_dataset(f"week {len(e)}", Reading(), import_log(e)) for e in halves)
    app = open_fm(dataset=old, closer="Continue on new rows")
    labelled(app.selectbox, "The new rows").select(new).run()
    start = train_fm(open_dataset(old).log, QUICK)
    wanted = train_fm(open_dataset(new).log, start=start).report.headline
    assert any(wanted in each.value for each in press(app, "Continue on these rows").caption)
