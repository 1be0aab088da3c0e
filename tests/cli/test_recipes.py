import json
import subprocess
import sys

import pandas as pd
import pytest

import recsys
from recsys.fm.settings import FmSettings


@pytest.fixture
def files(golden):
    return golden / "classic" / "train.csv", golden / "classic" / "test.csv"


def test_submit_equals_the_api(cli, files, tmp_path):
    train, test = files
    options = ["--window", "30m", "--type-weights", "click=1,Carts=2", "--last-events", "9"]
    printed = cli("submit", train, "--test", test, "-o", tmp_path / "a.csv", "--json", *options)
    model = recsys.fit(
        recsys.read_log(train), window="30m", type_weights={"cart": 2}, last_events=9
    )
    recsys.submit(model, recsys.read_log(test)).write(tmp_path / "b.csv")
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()
    assert json.loads(printed.out)["rows"] == len(pd.read_csv(tmp_path / "a.csv"))


def test_neighbours_equal_the_notebooks(cli, files, golden, tmp_path):
    cli("neighbours", files[0], "--recipe", "classic", "-o", tmp_path / "n.csv")
    expected = (golden / "classic" / "neighbours.csv").read_text().splitlines()
    assert (tmp_path / "n.csv").read_text("utf-8-sig").splitlines() == expected


def test_a_tuned_recipe_file_gives_the_score_that_was_reported(cli, tmp_path):
    path = tmp_path / "best.toml"
    tuned = json.loads(cli("tune", "dataset:demo", "--most-trials", "3", "-o", path, "--json").out)
    scored = json.loads(cli("evaluate", "dataset:demo", "--recipe", path, "--json").out)
    assert scored["score"] == tuned["after"]
    assert {"popular", "history", "classic"} < scored["baselines"].keys()
    assert cli("recipe", "--recipe", path).out == path.read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--window", "soon"], "write a duration"),
        (["--type-weights", "6"], "click=1,cart=6"),
        (["--type-weights", "view=2"], "no setting 'view'"),
        (["--recipe", "best"], "no recipe 'best'"),
        (["--matrix", "x"], "It has: interest"),
        (["--chunk-size", "0"], "chunk_size = 0"),
    ],
)
def test_a_bad_option_exits_with_its_cause(cli, files, tmp_path, options, message):
    assert message in cli("neighbours", files[0], "-o", tmp_path / "n.csv", *options, code=2).err
    assert not (tmp_path / "n.csv").exists()


def test_help_imports_nothing_heavy():
    script = "import sys, recsys.cli.program; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "numba", "pyarrow", "streamlit"} & set(loaded)


def test_serving_to_others_needs_a_password(cli, monkeypatch):
    monkeypatch.delenv("RECSYS_PASSWORD", raising=False)
    assert "needs a password" in cli("app", "--host", "0.0.0.0", code=2).err


@pytest.mark.parametrize(
    ("case", "score"), [("rsc15", 0.6418), ("retailrocket", 0.8224), ("baskets", 0.0961)]
)
def test_classic_reproduces_the_published_scores(cli, shared, tmp_path, case, score):
    folder, path = shared / "cases" / case, tmp_path / "s.csv.gz"
    cli(
        "submit",
        folder / "train.csv.gz",
        "--test",
        folder / "test.csv.gz",
        "--recipe",
        "classic",
        "-o",
        path,
    )
    found = json.loads(cli("score", path, "--labels", folder / "labels.jsonl", "--json").out)
    assert round(found["score"], 4) == score


def test_tuning_on_a_table_heeds_the_reading_options(cli, tmp_path):
    rows = [f"{at % 2},{'abc'[at % 3]},{at % 5 < 2}" for at in range(2000)]
    (table := tmp_path / "t.csv").write_text("\n".join(["y,colour,shop", *rows]))
    options = "--label", "y", "--most-trials", "2", "-o", tmp_path / "best.toml"
    cli("tune", table, *options, "--keep", "shop=True")
    [kept] = FmSettings.from_file(tmp_path / "best.toml").task.filters
    assert (kept.column, kept.values) == ("shop", ("True",))


def test_a_command_imports_only_what_it_uses(tmp_path):
    def loaded_by(*arguments):
        script = (
            "import atexit, sys; from recsys.cli import main; "
            "atexit.register(lambda: print(*sys.modules)); main()"
        )
        command = [sys.executable, "-c", script, *map(str, arguments)]
        return set(subprocess.check_output(command, text=True).split())

    (log := tmp_path / "log.csv").write_text("session,aid,ts\n1,2,1700000000\n1,3,1700000001\n")
    assert not {"numba", "pandas"} & loaded_by("inspect", log)
    submit = "submit", log, "--recipe", "classic", "-o", tmp_path / "out.csv"
    loaded_by(*submit)  # Compiles the kernels.
    assert not {"pandas", "scipy.sparse", "scipy.linalg"} & loaded_by(*submit)
