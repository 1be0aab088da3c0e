"""The reading options that every command shares."""

import json

import pytest
from typer.testing import CliRunner

from recsys.cli import app
from recsys.core.errors import RecsysError
from recsys.workspace.datasets import open_dataset

LOG = """who;code;date;event;shop
u;a;01/02/2024;view;x
u;b;02/02/2024;peek;y
v;a;03/02/2024;view;z
v;c;04/02/2024;view;x
broken
"""
OPTIONS = ["--column=user=who", "--column=item=code", "--event=peek=like", "--date-order=dmy"]


def recsys(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_a_saved_mapping_gives_the_same_receipt_and_options_amend_it(write, tmp_path):
    log, mapping, rejects = write(LOG), tmp_path / "mapping.toml", tmp_path / "rejects.csv"
    filters = ["--keep", "shop=x", "--keep", "shop=y", "--until", "2024-02-03"]
    saving = ["--save-mapping", mapping, "--rejects", rejects]
    summary = recsys("inspect", log, *OPTIONS, *filters, *saving)
    assert (summary["types"], summary["sessions"]) == ({"click": 1, "like": 1}, 2)
    assert "6,wrong number of cells,,broken" in rejects.read_text(encoding="utf-8")
    assert recsys("inspect", log, "--mapping", mapping) == summary
    assert recsys("inspect", log, "--mapping", mapping, "--idle-gap", "2d")["sessions"] == 1


def test_an_import_is_kept_and_its_test_file_is_not_filtered(write):
    log = write(LOG)
    name = recsys("import", log, "--test", write(LOG), *OPTIONS, "--drop", "shop=x")["dataset"]
    assert recsys("inspect", name)["events"] == 2
    assert len(open_dataset(name.removeprefix("dataset:")).test) == 4
    with pytest.raises(RecsysError, match="read already"):
        recsys("inspect", name, "--since", "2024-02-02")
