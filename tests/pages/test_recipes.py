"""The pages that the sidebar's recipe drives."""

import json

import pandas as pd
import pytest

import recsys
from recsys.workspace.datasets import add_dataset
from recsys.workspace.runs import list_runs
from tests.logs import frame_of
from tests.pages.widgets import labelled, listed, press, settled

VIEWS = {
    "home": [""],
    "products": ["Lists", "Neighbours", "Bundles", "Basket", "List rules"],
    "recommendations": ["Session", "Customer", "What it learned", "Edit the recipe"],
    "experiments": ["Verdict", "Runs", "Compare", "Sweep", "Tune"],
    "export": ["Report", "Lists", "Models", "Submission", "Neighbour table"],
}
CAUSES = (
    "no lists for users",
    "has no neighbours",
    "nothing to score on",
    "nothing to count",
    "too few for a score",
)
LOGS = {
    "shop": frame_of(recsys.demo_shop(300)),
    "one event": pd.DataFrame({"session": ["s"], "aid": ["a"], "ts": [1_700_000_000]}),
    "baskets": pd.DataFrame({"invoice": [1, 1, 2, 2, 2, 3, 3], "sku": list("ababcac")}),
}


def dataset_of(name):
    return add_dataset(name, recsys.Reading(), recsys.import_log(LOGS[name]))


def slide(app, label, value):
    assert not labelled(app.select_slider, label).set_value(value).run().exception


@pytest.mark.parametrize(
    ("log", "recipe"),
    [
        *(("shop", recipe) for recipe in ("otto", "popular", "ease", "session-knn")),
        ("one event", "blend"),
        ("baskets", "ranked"),
    ],
)
@pytest.mark.parametrize("page", VIEWS)
def test_every_view_draws_or_says_why_not(open_page, page, log, recipe):
    dataset = dataset_of(log)
    for view in VIEWS[page]:
        app = open_page(page, dataset=dataset, recipe=recipe, **{page: view})
        for error in app.error:
            assert any(cause in error.value for cause in CAUSES)


def test_matrices_are_added_edited_and_removed(open_page):
    def matrices():
        return json.loads(app.session_state["link"]["settings"])["matrices"]

    app = open_page("recommendations", recipe="classic", recommendations="Edit the recipe")
    press(app, "Add a matrix")
    slide(app, "Largest gap", 3)
    assert [(each["name"], each["max_gap"]) for each in matrices()] == [
        ("classic", None),
        ("matrix 1", 3),
    ]
    press(app, "Remove")
    assert "settings" not in app.session_state["link"]


def test_a_run_is_saved_compared_and_restored(open_page):
    press(open_page("experiments", settings='{"window": "2m"}'), "Save run")
    [saved] = [run for run in list_runs() if run.is_saved]
    assert saved.settings["window"] == "2m"

    app = settled(open_page("experiments", recipe="popular", experiments="Compare"))
    assert "A is worse" in app.main.warning[0].value
    app = press(open_page("experiments", experiments="Runs"), "Restore to the controls")
    assert labelled(app.select_slider, "Time window").value == 120


@pytest.mark.parametrize("subject", ["Recipe", "Factorization machine"])
def test_the_best_of_a_search_is_applied(open_page, subject):
    poor = {
        "settings": '{"window": "10s"}',
        "fm": '{"training": {"learning_rate": 0.0001, "epochs": 1}}',
    }
    app = open_page(
        "experiments", experiments="Tune", the=subject, tuning='{"most_trials": 5}', **poor
    )
    settled(press(app, "Tune"))
    assert "is better" in app.main.success[0].value
    link = press(app, "Apply best").session_state["link"]
    assert [link[name] != poor[name] for name in poor] == [subject == "Recipe", subject != "Recipe"]


@pytest.mark.parametrize(("path", "charts"), [("window", 1), ("chunk_size", 2)])
def test_a_sweep_draws_its_curve(open_page, path, charts):
    app = open_page("experiments", dataset=dataset_of("shop"), experiments="Sweep", sweep=path)
    assert len(settled(press(app, "Sweep")).main.get("vega_lite_chart")) == charts


@pytest.mark.parametrize(
    "address",
    [{"settings": "[1"}, {"settings": '{"window": -1}'}, {"dataset": "../x"}, {"session": "?"}],
)
def test_a_damaged_link_says_so_and_still_opens(open_page, address):
    app = open_page("recommendations", **address)
    assert app.toast or app.warning
    assert len(listed(app)["What to show next"]) == 20


def test_a_slow_browsers_old_value_does_not_undo_a_switch_of_dataset(open_page):
    dataset, app = dataset_of("shop"), open_page("data", data="Import")
    stale = app._tree.get_widget_states()
    press(app, "Load")._run(stale)
    assert app.session_state["link"]["dataset"] == dataset
