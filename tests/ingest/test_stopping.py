"""Stop does not wait for a long step of reading or storing, and leaves nothing behind."""

import threading

import pytest

from recsys.core.errors import Cancelled
from recsys.ingest import read
from recsys.ingest.planning import plan
from recsys.ingest.rows import coding, collect
from recsys.ingest.settings import Reading
from recsys.workspace import datasets

LOG = "session,aid,ts,page\n2,1,1700000001,a\n1,2,1700000000,b\n"


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (plan, "find_parts"),
        (plan, "read_side_table"),
        (collect, "assemble"),
        (read, "with_prices"),
        (coding.TextColumn, "__call__"),
        (datasets, "_checksum"),
    ],
)
def test_a_step_that_never_ends_is_stopped(write, monkeypatch, tmp_path, owner, name):
    monkeypatch.setenv("RECSYS_HOME", str(tmp_path / "home"))
    has_begun, may_end, ended = threading.Event(), threading.Event(), []

    def endless(*_, **__):
        has_begun.set()
        ended.append(may_end.wait(60))

    def stop(step):
        if has_begun.is_set():
            raise Cancelled

    def store():
        imported = read.import_log(write(LOG), products=write("aid,size\n1,S\n"), progress=stop)
        datasets.add_dataset("log", Reading(), imported, progress=stop)

    monkeypatch.setattr(owner, name, endless)
    with pytest.raises(Cancelled):
        store()
    assert not ended
    may_end.set()
    assert not list((tmp_path / "home").glob("datasets/*"))
