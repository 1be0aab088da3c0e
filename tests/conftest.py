import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from recsys.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def golden():
    return Path(__file__).parent / "golden"


@pytest.fixture(scope="session")
def shared():
    """The folder of third-party logs, which is not part of the repository."""
    folder = Path(os.environ.get("RECSYS_SHARED", Path(__file__).parents[2] / "shared"))
    if not (folder / "cases").is_dir():
        pytest.skip("the third-party logs are absent: set RECSYS_SHARED to their folder")
    return folder


@pytest.fixture(autouse=True)
def private_workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("RECSYS_HOME", str(tmp_path / "workspace"))


@pytest.fixture
def cli(capsys, monkeypatch):
    """cli("submit", ...) runs a command, checks its exit code, and returns what it printed.

    With `code=None`, it may succeed or be refused.
    """

    def run(*arguments, code=0):
        monkeypatch.setattr(sys, "argv", ["recsys", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        assert ended.value.code in ((0, 2) if code is None else (code,)), printed.err
        return printed

    return run


@pytest.fixture(scope="module")
def workers():
    """Real Dask worker processes on loopback."""
    distributed = pytest.importorskip("distributed", reason="the dask extra is not installed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as started:
        yield started
