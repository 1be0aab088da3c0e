import os
from pathlib import Path

import pytest
from hypothesis import settings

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
