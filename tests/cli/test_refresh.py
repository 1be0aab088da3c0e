import json
import subprocess
import sys

import pytest

import recsys

LISTS = ["--for", "items", "-k", 5]


@pytest.fixture
def weeks(tmp_path, monkeypatch, cli):
    """A dataset of the first export, and overlapping later ones, in the working folder."""
    monkeypatch.chdir(tmp_path)
    frame = recsys.demo_shop(400).to_frame()[["session", "user", "item", "time", "type"]]
    day = (frame.time - frame.time.min()).dt.days
    for name, span in {"1": (0, 30), "2": (25, 45), "3": (40, 60), "all": (0, 60)}.items():
        frame[day.between(*span)].to_csv(f"{name}.csv", index=False)
    cli("import", "1.csv", "--name", "shop")
    return tmp_path


def refresh(cli, *more):
    done = cli("refresh", "shop", *more, "--model", "m.npz", "-o", "feed.json", *LISTS, "--json")
    return json.loads(done.out)


def test_a_refresh_gives_the_whole_logs_lists_under_the_models_rules(weeks, cli):
    rules = ["--exclude", "100*", "--window", "2h"]
    cli("fit", "dataset:shop", *rules, "-o", "m.npz")
    recipe = recsys.load_model("m.npz").recipe
    first = refresh(cli)
    before = json.loads((weeks / "feed.json").read_text())
    assert (first["changed"], first["lists"]["new"]) == (False, len(before))

    said = refresh(cli, "2.csv", "3.csv")
    cli("recommend", "all.csv", *rules[:2], *LISTS, "-o", "whole.json")
    assert (weeks / "feed.json").read_bytes() == (weeks / "whole.json").read_bytes()
    assert recsys.load_model("m.npz").recipe == recipe
    after = json.loads((weeks / "feed.json").read_text())
    assert said["lists"]["changed"] == sum(before[id_] != after[id_] for id_ in before) > 0
    assert said["added"]["events"] == len(recsys.read_log("all.csv")) - len(
        recsys.read_log("1.csv")
    )

    again = refresh(cli, "3.csv")
    assert (again["id"], again["changed"], again["lists"]["changed"]) == (said["id"], False, 0)


def test_a_new_stock_file_replaces_the_old_one_and_other_rules_stay(weeks, cli):
    for stock in (range(1001, 1030), range(1020, 1050)):
        (weeks / "stock.csv").write_text("item\n" + "\n".join(map(str, stock)))
        refresh(cli, "--only", "stock.csv", *(["--exclude", "102*"] * (1001 in stock)))
    listed = {int(i) for row in json.loads((weeks / "feed.json").read_text()).values() for i in row}
    assert listed
    assert listed <= set(range(1030, 1050))


def test_a_failed_refresh_leaves_the_outputs_and_the_dataset(weeks, cli):
    refresh(cli)
    before = [(weeks / name).read_bytes() for name in ("m.npz", "feed.json")]
    (weeks / "bad.csv").write_text("session,user,item,time,type\n1,u,a,soon,click\n")
    for wrong in (["bad.csv"], ["absent.csv"], ["2.csv", "--window", "x"], ["--drop", "a=b"]):
        cli("refresh", "shop", *wrong, "--model", "m.npz", "-o", "feed.json", *LISTS, code=2)
    cli("refresh", "shop", "2.csv", "--model", "2.csv", "--recipe", "blend", code=2)
    assert before == [(weeks / name).read_bytes() for name in ("m.npz", "feed.json")]
    assert len(recsys.list_datasets()) == 2


def test_two_programs_at_once_keep_both_exports(weeks, cli):
    refresh(cli)
    command = [sys.executable, "-m", "recsys.cli", "refresh", "shop", "--model", "m.npz"]
    command += ["-o", "feed.json", *map(str, LISTS)]
    running = [subprocess.Popen([*command, name]) for name in ("2.csv", "3.csv")]
    assert [each.wait(600) for each in running] == [0, 0]
    assert len(recsys.load_dataset("shop").log) == len(recsys.read_log("all.csv"))
    assert refresh(cli)["lists"]["changed"] == 0
