"""Labelled tables for the factorization machine, kept until the user deletes them."""

from pathlib import Path

import pyarrow as pa
lazy import pyarrow.parquet as pq

from recsys.core.errors import RecsysError
from recsys.core.files import damage_as, expect
from recsys.core.memo import Memo
from recsys.core.memory import require_memory
from recsys.workspace.listings import TABLES, Listing, add_listed, listings_in
from recsys.workspace.removal import delete_for_good
from recsys.workspace.store import lock, short_hash

TABLE = TABLES.prefix
"""How the id of every stored table starts."""

_CELL_BYTES = 8
_opened = Memo()


def add_table(name: str, table: pa.Table) -> str:
    """Store a table, whole or not at all, and mend its damaged copies. Return its id."""
    stream = pa.BufferOutputStream()
    pq.write_table(table, stream)
    content = stream.getvalue()
    listing = Listing.new(name, len(table), short_hash(content))

    def fill(draft: Path) -> None:
        draft.mkdir()
        (draft / TABLES.content).write_bytes(content)

    with lock:
        for old in listings_in(TABLES):
            if old.checksum == listing.checksum:
                TABLES.put(old, fill)
        return add_listed(TABLES, listing, fill)[0]


def list_tables() -> list[Listing]:
    """Newest first."""
    return listings_in(TABLES)


def open_table(table_id: str) -> pa.Table:
    path = TABLES.folder_of(table_id)
    if not path.is_dir():
        raise RecsysError(f"The workspace cannot open '{table_id}'. Upload it again.")
    return _opened.get((table_id, path), lambda: _read(table_id, path))


def delete_table(table_id: str) -> None:
    """With its runs, cached results and jobs."""
    delete_for_good(table_id, TABLES.folder_of(table_id))


def _read(table_id: str, path: Path) -> pa.Table:
    damaged = f"The table '{table_id}' is damaged. Upload it again to mend it, or delete it."
    with damage_as(damaged):
        content = (path / TABLES.content).read_bytes()
        expect(short_hash(content) == TABLES.read(table_id).checksum)
        file = pq.ParquetFile(pa.BufferReader(content))
        facts = file.metadata
        size = sum(facts.row_group(at).total_byte_size for at in range(facts.num_row_groups))
    size += _CELL_BYTES * facts.num_rows * facts.num_columns
    require_memory(size, "This table", "Upload a part of its rows.")
    with damage_as(damaged):
        return file.read()
