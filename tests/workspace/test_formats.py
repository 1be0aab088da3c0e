"""What a release stored must open in every later one. Never regenerate these files."""

import json
import shutil

import pyarrow as pa
import pytest

import recsys
from recsys.data.store import open_log
from recsys.workspace.datasets import list_datasets, open_dataset
from recsys.workspace.runs import list_runs, read_hits
from recsys.workspace.tables import list_tables, open_table


def test_format_1_opens_whole(golden, tmp_path, monkeypatch):
    home = shutil.copytree(golden / "format-1", tmp_path / "home")
    monkeypatch.setenv("RECSYS_HOME", str(home))
    expected = json.loads((home / "expected.json").read_text())

    dataset = open_dataset(list_datasets()[1].id)
    assert [len(dataset.log), len(dataset.test)] == expected["events"]
    assert dataset.log.column("gender")[0].as_py() == expected["gender"]
    assert len(dataset.receipt().rejects) == 1
    assert len(open_table(list_tables()[0].id)) == 2

    [recipe_run], [fm_run] = list_runs("recipe"), list_runs("fm")
    assert read_hits(recipe_run).score == pytest.approx(recipe_run.metrics["score"])
    assert type(recsys.load_recipe()).from_toml(recipe_run.to_toml()).window == 7200
    holdout = recsys.Holdout(most_sessions=5000)
    today = recsys.evaluate(dataset.log, "popular", holdout=holdout)
    gain = recsys.compare(read_hits(recipe_run), today)
    assert gain.value == pytest.approx(recipe_run.metrics["score"] - today.score)
    assert gain.low < gain.value < gain.high
    chances = recsys.load_fm(fm_run.file("model.npz")).predict(dataset.log).probability
    assert chances[:3] == pytest.approx(expected["chances"], rel=1e-4)
    for name, items in expected["lists"].items():
        assert recsys.load_model(home / name).recommend_one(["1002", "1008"])[:5] == items


@pytest.mark.parametrize("part", ["log", "test"])
def test_a_format_1_log_has_its_users_and_every_column(part, golden):
    [folder] = golden.glob(f"format-1/datasets/*/{part}")
    header, log = json.loads((folder / "log.json").read_text()), open_log(folder)

    def stored(group):
        files = (folder / f"{group}-{at}.arrow" for at in range(len(header[group])))
        cells = (pa.ipc.open_file(file).read_all()["text"].to_pylist() for file in files)
        return dict(zip(header[group], cells, strict=True))

    of_events, of_items = stored("event_columns"), stored("item_columns")
    assert log.column_names == [*of_events, *of_items]
    assert {name: log.column(name).to_pylist() for name in of_events} == of_events
    assert {name: cells.to_pylist() for name, cells in log.catalogue.columns.items()} == of_items
    assert log.users.ids.take(log.user).to_pylist() == of_events["user"]
    assert log.by_user().session_ids.to_pylist() == sorted(set(of_events["user"]))
