"""What a release stored must open in every later one. Never regenerate these files."""

import json
import shutil

import pytest

import recsys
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
    chances = recsys.load_fm(fm_run.file("model.npz")).predict(dataset.log).probability
    assert chances[:3] == pytest.approx(expected["chances"], rel=1e-4)
    for name, items in expected["lists"].items():
        assert recsys.load_model(home / name).recommend_one(["1002", "1008"])[:5] == items
