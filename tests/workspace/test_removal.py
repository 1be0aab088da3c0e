"""What is removed, and what never is."""

import os
import threading
import weakref

import pyarrow as pa
import pytest

import recsys
from recsys.core.errors import Cancelled, RecsysError
from recsys.core.files import UNFINISHED
from recsys.core.memo import Memo
from recsys.core.progress import silent
from recsys.workspace import datasets, home, jobs, runs, tables
from recsys.workspace.drafts import Choices, Draft

LOG = b"session,aid,ts\n1,secret,1700000000\n1,b,1700000001\n"


def record(listing):
    return runs.record_run("recipe", "a", listing, recsys.load_recipe(), {"score": 0.5})


def import_upload(content):
    draft = Draft.of()
    return draft.run(Choices(log=(draft.add_upload("log.csv", content),)), silent)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_deleted_dataset_leaves_nothing_and_takes_nothing_else():
    other = datasets.open_dataset(import_upload(LOG.replace(b"secret", b"a")))
    record(other.listing)
    kept_download = home.ScratchFile("a.csv", other.id)
    kept_download.path.write_text("a")
    before = files_in(home.home())

    dataset = datasets.open_dataset(import_upload(LOG))
    runs.update_run(record(dataset.listing), is_saved=True)
    download = home.ScratchFile("a.csv", dataset.id)
    download.path.write_text("secret")
    examples = Memo()
    examples.keep((dataset.id, "task"), dataset.log)
    jobs.start_job(("model", (dataset.id,)), lambda _, log=dataset.log: recsys.fit(log)).wait()
    log, dataset_id = weakref.ref(dataset.log), dataset.id
    del dataset

    datasets.delete_dataset(dataset_id)
    assert files_in(home.home()) == before
    assert (log(), jobs.find_job(("model", (dataset_id,)))) == (None, None)


@pytest.mark.parametrize("kind", ["dataset", "table"])
def test_a_job_on_deleted_data_is_stopped_and_saves_nothing(kind):
    if kind == "table":
        tables.add_table("a", pa.table({"x": [1]}))
        [listing], delete = tables.list_tables(), tables.delete_table
    else:
        listing, delete = datasets.open_dataset(import_upload(LOG)).listing, datasets.delete_dataset
    record(listing)
    deleted = threading.Event()

    def save_when_stopped(progress):
        deleted.wait()
        with pytest.raises(Cancelled):
            progress(None)
        record(listing)

    job = jobs.start_job(("fm", (listing.id, "settings")), save_when_stopped)
    delete(listing.id)
    deleted.set()
    with pytest.raises(RecsysError, match="was deleted"):
        job.result()
    assert files_in(home.home()) == {}


def test_a_file_in_the_data_folder_stays(tmp_path, monkeypatch):
    monkeypatch.setenv("RECSYS_DATA", str(tmp_path))
    (tmp_path / "log.csv").write_bytes(LOG)
    draft, choices = Draft.of(), Choices(log=("data/log.csv",))
    draft.choose(choices)
    datasets.delete_dataset(draft.run(choices, silent))
    assert files_in(tmp_path) == {tmp_path / "log.csv": LOG}


def test_the_user_s_own_files_in_the_workspace_are_left_alone():
    theirs = ["scratch/notes.txt", "scratch/draft-1/choices.toml", "scratch/tmpab12cd34/a"]
    theirs += ["runs/exp1/run.json", f"runs/{UNFINISHED}notes", "datasets/0123456789ab/a.csv"]
    theirs += ["tables/a.csv", f"other/{UNFINISHED}0123abcd-a"]
    earlier_upload = "scratch/draft-0123456789ab/choices.toml"
    for name in [*theirs, earlier_upload]:
        (home.home() / name).parent.mkdir(parents=True, exist_ok=True)
        (home.home() / name).write_text("{}")
    for path in home.home().rglob("*"):
        os.utime(path, (0, 0))
    home.tidy()
    assert set(files_in(home.home())) == {home.home() / name for name in theirs}
    assert (len(datasets.list_datasets()), tables.list_tables(), runs.list_runs()) == (1, [], [])
    assert runs.count_damaged_runs() == 0
