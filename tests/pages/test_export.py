"""The page's lists, model and report are the command line's, byte for byte."""

import json

import pytest

from recsys.workspace.home import SCRATCH, folder
from tests.logs import awkward_shop
from tests.pages.widgets import labelled

RULE = json.dumps({"list_rules": [{"kind": "exclude", "items": ["a/b 2"]}]})


@pytest.fixture
def both(cli, open_page, tmp_path):
    """The page at an address, after checking its download against a command's file."""
    awkward_shop().to_csv(log := tmp_path / "log.csv", index=False)
    dataset = json.loads(cli("import", log, "--json").out)["dataset"].removeprefix("dataset:")

    def run(command, name, **address):
        verb, *options = command.split()
        cli(verb, log, "--exclude", "a/b 2", *options, "-o", tmp_path / name)
        app = open_page("export", dataset=dataset, settings=RULE, **address)
        [download] = folder(SCRATCH).glob(f"*/{name}")
        assert download.read_bytes() == (tmp_path / name).read_bytes()
        return app

    return run


@pytest.mark.parametrize(
    ("whom", "name", "ending"),
    [
        ("sessions", "", "csv"),
        ("sessions", "", "json"),
        ("sessions", "carts", "parquet"),
        ("users", "again", "csv"),
        ("items", "", "json"),
        ("items", "similar", "xlsx"),
    ],
)
def test_lists(both, whom, name, ending):
    command = f"recommend --for {whom} -k 8" + f" --list {name}" * bool(name)
    address = {"lists_for": whom, "lists": name or "all", "length": "8", "as": ending}
    file = {"sessions": "recommendations", "users": "customer-lists", "items": "product-lists"}[
        whom
    ]
    app = both(command, f"{file}.{ending}", export="Lists", **address)
    assert "reason" in app.main.table[0].value
    assert not labelled(app.number_input, "Length").set_value(3).run().exception
    assert app.main.table[0].value["rank"].max() == 3


def test_the_model(both):
    both("fit", "model.npz", export="Models")


def test_the_report(cli, open_page, tmp_path):
    open_page("export", recipe="classic", goal='{"k": 5}', report='["1008"]')
    options = ["--recipe", "classic", "-k", "5", "--item", "1008", "--most-sessions", "5000"]
    cli("report", "dataset:demo", *options, "-o", tmp_path / "report.html")
    [download] = folder(SCRATCH).glob("*/report.html")
    assert download.read_bytes() == (tmp_path / "report.html").read_bytes()
