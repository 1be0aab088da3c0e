"""Labelled tables for the factorization machine, kept until the user deletes them."""

import hashlib
import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
lazy import pyarrow.parquet as pq

from recsys.errors import RecsysError
from recsys.files import atomic, read_text, stamp, unstamp
from recsys.workspace.datasets import Listing
from recsys.workspace.home import discard, folder

TABLE = "table:"
"""How the id of every stored table starts."""

_KIND = "table"


def add_table(name: str, table: pa.Table) -> str:
    """Store a table, whole or not at all. Return its id, which is the same for equal tables."""
    content = pa.BufferOutputStream()
    pq.write_table(table, content)
    buffer = content.getvalue()
    table_id = TABLE + hashlib.sha256(buffer).hexdigest()[:12]
    listing = Listing(table_id, name, datetime.now(UTC).isoformat(), len(table), {}, {})
    if not _folder_of(table_id).exists():
        with atomic(_folder_of(table_id)) as draft:
            draft.mkdir()
            (draft / "rows.parquet").write_bytes(buffer)
            (draft / "table.json").write_text(stamp(_KIND, vars(listing)), encoding="utf-8")
    return table_id


def list_tables() -> list[Listing]:
    """Newest first."""
    listings = []
    for path in folder("tables").glob("[!.]*/table.json"):
        with suppress(RecsysError):  # One damaged table must not hide the others.
            listings.append(Listing(**unstamp(_KIND, read_text(path), path)))
    return sorted(listings, key=lambda listing: listing.created, reverse=True)


def open_table(table_id: str) -> pa.Table:
    try:
        return _read(_folder_of(table_id) / "rows.parquet")
    except OSError, pa.ArrowException:
        raise RecsysError(f"The workspace cannot open '{table_id}'. Upload it again.") from None


def delete_table(table_id: str) -> None:
    _read.cache_clear()
    discard(_folder_of(table_id))


@lru_cache(2)
def _read(path: Path) -> pa.Table:
    return pq.read_table(path)


def _folder_of(table_id: str) -> Path:
    if not re.fullmatch(f"{TABLE}[0-9a-f]{{12}}", table_id):
        raise RecsysError(f"'{table_id}' is not the id of a stored table.")
    return folder("tables") / table_id.removeprefix(TABLE)
