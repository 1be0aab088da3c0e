"""A result under Is it any good? belongs to what it was made from, and stays."""

import json
from functools import partial

import numpy as np
import pyarrow as pa
import pytest

import recsys
from recsys.experiments.comparison import Interval
from recsys.experiments.tuned import Check, Tuned
from recsys.ui.common import score
from recsys.ui.common.goal import HOLDOUT
from recsys.workspace import jobs
from recsys.workspace.datasets import Listing, add_dataset, open_dataset
from recsys.workspace.runs import HITS, list_runs, record_run
from recsys.workspace.tables import add_table
from recsys.workspace.tunings import TuningRecord
from tests.logs import frame_of
from tests.pages.widgets import labelled, press, settled

MACHINE = {"the": "Factorization machine"}
TRIALS = [{"trial": 1, "value": 0.5, "best": 0.5}]


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    colour, size = random.integers(0, 4, (2, 1500))
    columns = {"colour": np.array(list("rgby"))[colour], "size": np.array(list("smlx"))[size]}
    for label, cause in (("bought", colour), ("returned", size)):
        columns[label] = np.where(random.random(1500) < 0.1 + cause / 5, "yes", "no")
    return add_table("orders", pa.table(columns))


def machine(label, **training):
    return json.dumps({"task": {"label": label}, "training": training})


def test_applying_the_best_leaves_a_label_that_was_changed_since(open_page, table):
    address = {"experiments": "Tune", "fm_table": table, "tuning": '{"most_trials": 5}', **MACHINE}
    poor = {"learning_rate": 0.0001, "epochs": 2}
    settled(press(open_page("experiments", fm=machine("bought", **poor), **address), "Tune"))
    jobs.forget_jobs(lambda key: True)  # As after a restart.
    app = open_page("experiments", fm=machine("returned", **poor), **address)
    assert "task.label" in app.main.warning[0].value.replace("\\", "")
    applied = json.loads(press(app, "Apply best").session_state["link"]["fm"])
    assert applied["task"] == {"label": "returned"}
    assert applied["training"]["learning_rate"] > 0.0001


@pytest.mark.parametrize("view", ["Tune", "Runs"])
@pytest.mark.parametrize("check", [None, Check(0.5, 0.51, Interval(0.01, -0.01, 0.03))])
def test_a_candidate_that_did_not_prove_better_is_not_the_best(open_page, view, check):
    start, record = recsys.load_recipe(), TuningRecord(open_dataset("demo").listing)
    record.keep(Tuned(start, start.replace(window="2m"), "score", TRIALS, check=check))
    app = settled(open_page("experiments", experiments=view))
    if view == "Runs":
        labelled(app.selectbox, "Run").select(record.run.id).run()
    assert labelled(app.button, "Apply best").disabled
    press(app, "Apply the candidate anyway")
    assert labelled(app.select_slider, "Time window").value == 120


@pytest.mark.parametrize(("label", "subtracts"), [("bought", True), ("returned", False)])
def test_only_runs_on_the_same_labels_are_subtracted(open_page, table, label, subtracts):
    for settings in (machine("bought", epochs=2), machine(label, epochs=3)):
        settled(open_page("fm", fm_table=table, fm=settings))
    address = {"of": "Factorization machines", "fm_table": table, "fm": settings}
    app = open_page("experiments", experiments="Compare", **address)
    assert ("A − B" in app.main.table[-1].value) == subtracts != bool(app.main.warning)


@pytest.mark.parametrize("model", ["recipe", "fm"])
def test_restoring_a_run_whose_data_is_gone_changes_nothing(open_page, model):
    settings = recsys.load_recipe("classic") if model == "recipe" else recsys.FmSettings()
    gone = Listing("gone", "last year", "", 0, {}, {})
    run = record_run(model, "old", gone, settings, {"score": 0.5, "auc": 0.5})
    app = settled(open_page("experiments", experiments="Runs", settings='{"window": "2m"}'))
    before = dict(labelled(app.selectbox, "Run").select(run.id).run().session_state["link"])
    [toast] = press(app, "Restore to the controls").toast
    assert "last year, is not in the workspace" in toast.value
    assert app.session_state["link"] == before


def test_a_sweep_names_the_values_that_diverged(open_page, table):
    settings = json.loads(machine("bought", optimiser="sgd", learning_rate=2, epochs=3))
    address = {"sweep": "training.factors", "fm_table": table, "fm": json.dumps(settings)}
    app = open_page("experiments", experiments="Sweep", **address, **MACHINE)
    labelled(app.multiselect, "Values").set_value([100, 256]).run()
    assert "diverged at 100, 256" in settled(press(app, "Sweep")).main.warning[0].value


@pytest.mark.parametrize("name", ["weight_penalty", "factor_penalty"])
def test_penalties_are_swept_by_magnitude_and_at_the_value_in_use(open_page, name):
    address = {"sweep": f"training.{name}", "fm": json.dumps({"training": {name: 0.0007}})}
    app = open_page("experiments", experiments="Sweep", **address, **MACHINE)
    values = labelled(app.multiselect, "Values").value
    assert 0.0007 in values
    assert min(sum(0 < v < 0.0007 for v in values), sum(0.0007 < v < 0.05 for v in values)) >= 2


def test_a_dataset_is_renamed_and_keeps_its_runs(open_page):
    imported = recsys.import_log(frame_of(recsys.demo_shop(300)))
    dataset = add_dataset("export.csv", recsys.Reading(), imported)
    app = open_page("data", data="Import", dataset=dataset)
    assert app.text_input[1].set_value(" ").run().toast
    app.text_input[1].set_value("*March*").run()
    assert open_dataset(dataset).name == "*March*"
    assert "*March*" in labelled(app.selectbox, "Dataset").options
    runs = open_page("experiments", experiments="Runs", dataset=dataset).main.table[0].value
    assert set(runs["Dataset"]) == {r"\*March\*"}


def test_a_damaged_run_is_counted(open_page):
    run = record_run("recipe", "old", open_dataset("demo").listing, recsys.load_recipe(), {})
    run.file("run.json").write_text("{")
    [warning] = open_page("experiments", experiments="Runs").main.warning
    assert "damaged, or made by a newer release: 1" in warning.value


def test_a_tuning_outlasts_many_other_jobs_and_their_runs(open_page):
    address = {"experiments": "Tune", "tuning": '{"most_trials": 2}'}
    settled(press(open_page("experiments", **address), "Tune"))
    [run], demo = list_runs("tuning"), open_dataset("demo").listing
    for at in range(60):
        scored = partial(record_run, "recipe", "other", demo, recsys.load_recipe(), {"score": at})
        jobs.start_job(at, lambda progress, scored=scored: scored()).result()
    jobs.forget_jobs(lambda key: True)
    assert list_runs("tuning") == [run]
    assert labelled(open_page("experiments", **address).button, "Apply best")


def test_compare_refuses_a_run_that_hid_other_events(open_page):
    demo = open_dataset("demo")
    old = recsys.evaluate(demo.log, "classic", holdout=HOLDOUT)
    counts = {"found": old.hits.found, "possible": old.hits.possible}
    hits = {"hits.npz": lambda path: HITS.save(path, {}, counts)}
    score.record(demo, old)
    record_run("recipe", "old", demo.listing, old.recipe, old.metrics | {"ties": "row"}, files=hits)
    app = open_page("experiments", experiments="Compare", recipe="classic")
    assert "other events hidden" in app.main.warning[0].value
    assert all("A − B" not in table.value for table in app.main.table)


def test_comparing_leaves_the_settings_of_the_fm_alone(open_page):
    address = {"of": "Factorization machines", "fm": '{"features": {"columns": ["absent"]}}'}
    app = open_page("experiments", experiments="Compare", **address)
    assert app.session_state["link"]["fm"] == address["fm"]
