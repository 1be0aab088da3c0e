import os
import threading

import pyarrow as pa
import pytest

import recsys
from recsys.core.errors import Cancelled, RecsysError
from recsys.core.files import UNFINISHED
from recsys.core.progress import Step
from recsys.workspace import datasets, home, jobs, runs, tables
from tests.logs import frame_of, rows_of


def record(seed):
    listing = datasets.list_datasets()[0]
    return runs.record_run(
        "recipe", "blend", listing, recsys.load_recipe(seed=seed), {"score": 0.5}
    )


def test_a_dataset_reopens_whole_and_equal_imports_are_one():
    log, test = (recsys.import_log(frame_of(recsys.demo_shop(n))) for n in (100, 10))
    first, second = (datasets.add_dataset("../a", recsys.Reading(), log, test) for _ in range(2))
    assert [each.id for each in datasets.list_datasets()] == ["demo", first] == ["demo", second]
    opened = datasets.open_dataset(first)
    assert (rows_of(opened.log), rows_of(opened.test)) == (rows_of(log.log), rows_of(test.log))
    datasets.delete_dataset(first)
    with pytest.raises(RecsysError, match="no dataset"):
        datasets.open_dataset(first)


def test_a_renamed_dataset_keeps_its_id_and_its_open_log():
    made = datasets.add_dataset(
        "a", recsys.Reading(), recsys.import_log(frame_of(recsys.demo_shop(9)))
    )
    log = datasets.open_dataset(made).log
    datasets.rename_dataset(made, " b ")
    assert (datasets.open_dataset(made).name, datasets.open_dataset(made).log) == ("b", log)
    with pytest.raises(RecsysError, match="needs a name"):
        datasets.rename_dataset(made, " ")


def test_equal_events_from_another_file_have_their_own_name_and_receipt(tmp_path):
    def add(name, file, more=""):
        (tmp_path / file).write_text(f"session,aid\n1,a\n1,b\n2,a\n{more}")
        made = datasets.add_dataset(name, recsys.Reading(), recsys.import_log(tmp_path / file))
        dataset = datasets.open_dataset(made)
        summary = dataset.receipt().summary
        return dataset.name, summary["files"][0]["name"], summary["rejected"]

    assert add("x", "a.csv") == ("x", "a.csv", 0)
    assert add("x", "b.csv") == ("x", "b.csv", 0)
    assert add("x", "a.csv", "3,\n") == ("x", "a.csv", 1)
    assert add("typed", "a.csv") == ("typed", "a.csv", 0)
    datasets.rename_dataset(datasets.list_datasets()[1].id, "renamed")
    assert add("typed", "a.csv") == add("typed", "a.csv") == ("typed", "a.csv", 0)
    assert [each.name for each in datasets.list_datasets()[1:]] == ["typed", "renamed", *"xxx"]


def test_an_equal_table_keeps_its_own_name():
    for name in "aba":
        tables.add_table(name, pa.table({"x": [1]}))
    assert [each.name for each in tables.list_tables()] == ["b", "a"]


def test_runs_follow_their_dataset_s_name():
    imported = recsys.import_log(frame_of(recsys.demo_shop(9)))
    listing = datasets.open_dataset(datasets.add_dataset("a", recsys.Reading(), imported)).listing
    runs.record_run("recipe", "blend", listing, recsys.load_recipe(), {})
    datasets.rename_dataset(listing.id, "b")
    assert runs.list_runs()[0].dataset_name == "b"


def test_a_dataset_id_is_never_a_path():
    with pytest.raises(RecsysError, match="not the id"):
        datasets.delete_dataset("../runs")


def test_the_history_is_bounded_and_saved_runs_stay(monkeypatch):
    monkeypatch.setattr(runs, "HISTORY_LENGTH", 3)
    saved = runs.update_run(record(0), is_saved=True, name="best")
    for seed in (1, 2, 3, 1, 4, 0):
        record(seed)
    assert [run.settings["seed"] for run in runs.list_runs()] == [0, 4, 1, 3]
    assert (runs.list_runs()[0].name, runs.list_runs()[0].id) == ("best", saved.id)
    runs.delete_run(saved)
    assert len(runs.list_runs()) == 3


def test_a_damaged_run_hides_no_other():
    record(0).file("run.json").write_text("{")
    assert runs.list_runs() == [] != [record(1)] == runs.list_runs()


def test_tidying_removes_only_old_leftovers():
    kept, fresh = record(0), home.folder(home.SCRATCH) / "fresh"
    old = [home.folder("runs") / f"{UNFINISHED}0123abcd-x", home.folder(home.SCRATCH) / "old"]
    for path in [fresh, *old]:
        path.touch()
    for path in [*old, kept.file("run.json").parent]:
        os.utime(path, (0, 0))
    home.tidy()
    assert [path.exists() for path in [fresh, *old]] == [True, False, False]
    assert runs.list_runs() == [kept]


def test_a_job_is_shared_reports_and_stops():
    reported = threading.Event()

    def work(progress):
        while True:
            progress(Step("Spinning", point={"x": 1}))
            reported.set()

    job = jobs.start_job("spin", work)
    assert jobs.start_job("spin", work) is job
    reported.wait()
    jobs.forget_job("spin")
    with pytest.raises(Cancelled):
        job.result()
    assert (job.points[0], jobs.find_job("spin")) == ({"x": 1}, None)
