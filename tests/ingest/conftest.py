from itertools import count

import pytest

from recsys.data.types import EVENT_TYPES
from recsys.ingest.formats import columnar, input_file
from recsys.ingest.read import import_log
from recsys.ingest.settings import Reading


@pytest.fixture
def write(tmp_path):
    """Saves text or bytes, exactly as given, and returns the path."""
    numbers = count()

    def write(content, name=None):
        path = tmp_path / (name or f"file{next(numbers)}.csv")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def load(write):
    """Imports text or bytes, and checks that the receipt adds up."""

    def load(*contents, products=None, users=None, **settings):
        sources = [write(each) if isinstance(each, str | bytes) else each for each in contents]
        tables = {"products": products, "users": users}
        tables = {role: write(table) for role, table in tables.items() if table}
        imported = import_log(sources, Reading(**settings), **tables)
        summary = imported.receipt.summary
        assert summary["rows"] == len(imported.log) + summary["ignored"] + summary["rejected"]
        return imported

    return load


@pytest.fixture(scope="session")
def events_of():
    """A log as a list of (session id, item id, time, type name)."""

    def events_of(log):
        sessions = [
            s.as_py() for s, n in zip(log.session_ids, log.lengths, strict=True) for _ in range(n)
        ]
        items = log.item_ids.take(log.item).to_pylist()
        types = [EVENT_TYPES[code] for code in log.type]
        return list(zip(sessions, items, log.time.tolist(), types, strict=True))

    return events_of


@pytest.fixture
def small_batches(monkeypatch):
    """Puts many batch borders into a small file."""
    monkeypatch.setattr(input_file, "_FIRST_BLOCK", 200)
    monkeypatch.setattr(input_file, "_BLOCK", 37)
    monkeypatch.setattr(columnar, "_BATCH_CELLS", 12)
