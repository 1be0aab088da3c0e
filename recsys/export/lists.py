"""Lists for a shop's site, as a table or a JSON feed. Every interface writes them here."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.errors import RecsysError
from recsys.core.files import as_path
from recsys.core.progress import Progress, Step, silent
from recsys.core.threads import chunks_of, in_threads
from recsys.data.cells import bytes_of, matches
from recsys.data.lists import Lists, listed_ids
from recsys.data.types import TARGETS, position_in
from recsys.export.tables import FORMATS, XLSX_ROWS, format_of, open_output, write_table

LIST_FORMATS = (*FORMATS, "json")

_ROWS_AT_ONCE = 100_000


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
        _write_feed(lists, positions_of(lists, target)[0], path, progress)
    elif file_format == "xlsx" and rows > XLSX_ROWS:
        raise RecsysError(
            f"These lists have {rows:,} rows, and a sheet holds {XLSX_ROWS:,}. "
            "Write CSV or Parquet."
        )
    else:
        write_table(_parts(lists, positions_of(lists, target), progress), path)


def positions_of(lists: Lists, target: str | None) -> list[int]:
    """Of one target's lists, or of all."""
    names = TARGETS[: len(lists.item)]
    return [position_in(names, name) for name in ([target] if target else names)]


def count_rows(lists: Lists, target: str | None = None) -> int:
    return sum(int(np.count_nonzero(lists.item[at] >= 0)) for at in positions_of(lists, target))


def _parts(lists: Lists, targets: list[int], progress: Progress) -> Iterator[pa.Table]:
    queries = max(1, _ROWS_AT_ONCE // (len(targets) * lists.item.shape[2]))
    for at, table in enumerate(lists.tables(queries, targets)):
        progress(Step("Writing rows", at * queries, len(lists)))
        yield table


def _write_feed(lists: Lists, target: int, path: Path, progress: Progress) -> None:
    """A line for each id, so that two feeds can be compared by eye."""
    ids = _json_texts(lists.catalogue.ids)

    def lines(queries: slice) -> memoryview:
        listed = pc.binary_join(listed_ids(lists.item[target, queries], ids), ", ")
        names = _json_texts(lists.query_ids[queries])
        spelled = bytes_of(pc.binary_join_element_wise(",\n", names, ": [", listed, "]", ""))[1]
        return spelled[0 if queries.start else 1 :].data

    chunks = chunks_of(len(lists), max(1, _ROWS_AT_ONCE // lists.item.shape[2]))
    with open_output(path) as file:
        file.write(b"{")
        file.writelines(in_threads(lines, chunks, "Writing rows", progress))
        file.write(b"\n}\n")


def _json_texts(texts: pa.Array) -> pa.Array:
    is_odd = matches(texts, r'[\x00-\x1f"\\]')
    escaped = [json.dumps(each, ensure_ascii=False) for each in texts.filter(is_odd).to_pylist()]
    quoted = pc.binary_join_element_wise('"', texts, '"', "")
    return pc.replace_with_mask(quoted, is_odd, pa.array(escaped, pa.string()))
