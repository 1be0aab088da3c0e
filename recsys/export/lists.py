"""Lists for a shop's site, as a table or a JSON feed. Every interface writes them here."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from recsys.core.errors import RecsysError
from recsys.core.files import as_path
from recsys.core.progress import Progress, Step, silent
from recsys.data.lists import Lists
from recsys.data.types import TARGETS, position_in
from recsys.export.tables import FORMATS, XLSX_ROWS, format_of, open_output, write_table

LIST_FORMATS = (*FORMATS, "json")

_ROWS_AT_ONCE, _SHEET_ROWS_AT_ONCE = 1_000_000, 20_000


def write_lists(
    lists: Lists, path: str | Path, target: str | None = None, *, progress: Progress = silent
) -> None:
    """Write lists as their long table, or as a feed: one object, from each id to its ranked ids.

    Args:
        lists: What a model recommended.
        path: The file, whose ending decides the format: .csv, .csv.gz, .xlsx, .parquet or .json.
        target: One of a session's lists. By default a table has all three, and a feed "clicks".
        progress: Is called with each step, and may raise to stop.
    """
    if not isinstance(lists, Lists):
        raise RecsysError("Give write_lists a model's lists. For a table, use write_table.")
    file_format, rows = format_of(path := as_path(path), LIST_FORMATS), count_rows(lists, target)
    if file_format == "json":
        _write_feed(lists.to_dict(target or TARGETS[0]), path)
    elif file_format == "xlsx" and rows > XLSX_ROWS:
        raise RecsysError(
            f"These lists have {rows:,} rows, and a sheet holds {XLSX_ROWS:,}. "
            "Write CSV or Parquet."
        )
    else:
        size = _SHEET_ROWS_AT_ONCE if file_format == "xlsx" else _ROWS_AT_ONCE
        write_table(_parts(lists, positions_of(lists, target), size, progress), path)


def positions_of(lists: Lists, target: str | None) -> list[int]:
    """Of one target's lists, or of all."""
    names = TARGETS[: len(lists.item)]
    return [position_in(names, name) for name in ([target] if target else names)]


def count_rows(lists: Lists, target: str | None = None) -> int:
    return sum(int(np.count_nonzero(lists.item[at] >= 0)) for at in positions_of(lists, target))


def _parts(lists: Lists, targets: list[int], rows: int, progress: Progress) -> Iterator[pa.Table]:
    queries = max(1, rows // (len(targets) * lists.item.shape[2]))
    for at, table in enumerate(lists.tables(queries, targets)):
        progress(Step("Writing rows", at * queries, len(lists)))
        yield table


def _write_feed(feed: dict[str, list[str]], path: Path) -> None:
    """A line for each id, so that two feeds can be compared by eye."""
    spell = json.JSONEncoder(ensure_ascii=False).encode
    with open_output(path) as file:
        file.write(b"{")
        for at, (id_, listed) in enumerate(feed.items()):
            file.write(f"{',' if at else ''}\n{spell(id_)}: {spell(listed)}".encode())
        file.write(b"\n}\n")
