"""The manual's examples run, its links lead somewhere, and its reference is current."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

import recsys
from tools import reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SERVERS = ("recsys app", "recsys serve", "--scheduler")  # Their own tests start those.


def blocks_of(page):
    return re.findall(r"^```(sh|python|toml)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """A folder with the samples, and small stand-ins for the competition's files."""
    shutil.copytree(
        ROOT / "data",
        tmp_path / "data",
        ignore=lambda _, names: [n for n in names if "synthetic_" not in n],
    )
    for part in ("train", "test"):
        rows = pd.read_csv(ROOT / "data" / f"synthetic_otto_{part}.csv").set_index("session")
        records = (
            {"session": s, "events": each.to_dict("records")} for s, each in rows.groupby("session")
        )
        (tmp_path / "data" / f"{part}.jsonl").write_text("\n".join(map(json.dumps, records)))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", list(filter(blocks_of, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, desk, cli):
    names = {}
    for language, code in blocks_of(page):
        if language == "python":
            exec(code, names)
        elif language == "toml":  # Its first line names the file.
            Path(code.split()[1]).write_text(code, "utf-8")
        for line in code.replace("\\\n", "").splitlines() if language == "sh" else ():
            if line.startswith("recsys ") and not any(word in line for word in SERVERS):
                command, _, output = line.partition(" > ")
                printed = cli(*shlex.split(command, comments=True)[1:]).out
                if output:
                    Path(output).write_text(printed, "utf-8")


def test_the_example_with_implicit_runs(capsys):
    pytest.importorskip("implicit", reason="implicit has no wheel for this Python: build it")
    text = (ROOT / "docs" / "evaluation.md").read_text("utf-8")
    [code] = re.findall(r"^```py\n(.*?)^```", text, re.M | re.S)
    exec(code, names := {"recsys": recsys, "log": recsys.demo_shop(2000)})
    assert "Interval(" in capsys.readouterr().out
    als = recsys.evaluate(names["log"], names["ALS"]())
    assert recsys.compare(als, recsys.evaluate(names["log"], "popular")).verdict == "better"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]+))?\)", page.read_text("utf-8")):
        path = page.parent / (target or page.name)
        assert path.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def test_the_settings_page_is_current():
    assert reference.PAGE.read_text("utf-8") == reference.text()
