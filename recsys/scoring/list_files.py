"""Read lists that were made elsewhere: a long table, a submission, or a mapping from ids."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd

from recsys.core.arrays import Flags, Floats, Ints
from recsys.core.errors import RecsysError
from recsys.core.files import read_text
from recsys.data.cells import as_ids, matches
from recsys.data.ids import codes_in
from recsys.data.lists import Lists
from recsys.data.types import TARGETS
from recsys.ingest.inputs import TableLike
from recsys.ingest.planning.mapping import by_alias, column_list, find_column
from recsys.ingest.tables import read_table

type ListsLike = TableLike | Lists | Mapping[Any, Any]
"""A file or a DataFrame; or a dict or Series of each id's ranked items, which may be by target."""

EVERY_TARGET = -1
_ROW_NAME = rf"(?is)^(?P<query>.+)_(?P<target>{'|'.join(TARGETS)})$"
_DECIMAL_COMMA = r"^-?(0,\d+|\d+,(\d\d?|\d{4,}))$"  # Unlike 1,200.
_LISTS_OF_TEXT = pa.list_(pa.string())


@dataclass(frozen=True, eq=False)
class ListRows:
    """One row for each list, as it was written."""

    name: str  # of their file
    query: pa.Array
    target: Ints  # a position in TARGETS, or EVERY_TARGET
    cells: pa.Array  # lists of ids, or text that is yet to be split
    notes: tuple[str, ...] = ()  # on how they were read

    def only(self, kept: Flags) -> ListRows:
        query, cells = self.query.filter(kept), self.cells.filter(kept)
        return replace(self, query=query, target=self.target[kept], cells=cells)

    def title(self, row: int) -> str:
        target = self.target[row]
        return str(self.query[row]) + ("" if target == EVERY_TARGET else f"_{TARGETS[target]}")


def read_list_rows(source: ListsLike, query: str, name: str | None = None) -> ListRows:
    """`query` is "session" or "user"."""
    if isinstance(source, str | os.PathLike):
        name = name or Path(source).name
        if (found := _json_object(Path(source))) is not None:
            return _from_pairs(found.items(), name)
    name = name or "The table of lists"
    if isinstance(source, Mapping | pd.Series):
        return _from_pairs(source.items(), name)
    table = read_table(next(source.tables(len(source))) if isinstance(source, Lists) else source)
    names, cells = (find_column(table.column_names, each) for each in ("session_type", "labels"))
    if names and cells:
        if query == "user":
            raise _made_for_sessions(name)
        texts = (table[each].combine_chunks().fill_null("") for each in (names, cells))
        return _from_submission(name, *texts)
    return _from_long_table(table, query, name)


def _made_for_sessions(name: str) -> RecsysError:
    return RecsysError(
        f"{name} gives lists for sessions, which take a user's whole history as one basket. Make "
        "lists for users (--for users, of recsys recommend), in Python with "
        "recommend_for_users(users, k). Their table has the columns user, item and rank."
    )


def _json_object(path: Path) -> dict[str, Any] | None:
    """JSON Lines, and any other file, are left to the reader of tables."""
    with suppress(OSError, ValueError, RecursionError), path.open("rb") as file:
        if file.read(200).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
            found: dict[str, Any] = json.loads(read_text(path), parse_int=str, parse_float=str)
            return found
    return None


def _from_pairs(lists: Iterable[tuple[Any, Any]], name: str) -> ListRows:
    queries, targets, cells = [], [], []
    for query, own in lists:
        for target, items in own.items() if isinstance(own, Mapping) else [(None, own)]:
            if isinstance(items, str | bytes) or not isinstance(items, Iterable):
                raise RecsysError(
                    f"{name} has {items!r:.60} for '{query!s:.60}', where a list of ids belongs. "
                    'Write it like {"42": [7, 19]}, or {"42": {"clicks": [7, 19]}}.'
                )
            if isinstance(items, set | frozenset):
                raise RecsysError(
                    f"{name} has a set for '{query!s:.60}', and a set has no order. "
                    "Give a list, with the best item first."
                )
            queries.append(str(query))
            targets.append(None if target is None else str(target))
            cells.append(list(map(str, items)))
    if not queries:
        raise RecsysError(f"{name} holds no lists.")
    try:
        ids, listed = pa.array(queries), pa.array(cells, _LISTS_OF_TEXT)
        named = pa.array(targets, pa.string())
    except UnicodeError:
        raise RecsysError(f"{name} has an id that is not valid Unicode. Remove it.") from None
    if not any(targets) and matches(ids, _ROW_NAME).all():
        return _from_submission(name, ids, listed)
    return ListRows(name, ids, _targets(named, name), listed)


def _from_submission(name: str, names: pa.Array, cells: pa.Array) -> ListRows:
    parts = pc.extract_regex(names, _ROW_NAME)
    if parts.null_count:
        odd = names.filter(parts.is_null())[0].as_py()
        raise RecsysError(f"{name} has a row '{odd}', which is not like 42_clicks.")
    return ListRows(name, parts.field("query"), _targets(parts.field("target"), name), cells)


def _from_long_table(table: pa.Table, query: str, name: str) -> ListRows:
    """Ranked by `rank`, or else by `score` from the highest, or else as the rows come."""
    columns = table.column_names
    owner, item = by_alias(columns, query), by_alias(columns, "item")
    named = find_column(columns, "target") or find_column(columns, "type")
    if not owner and (owner := by_alias(columns, "session")) and named:
        raise _made_for_sessions(name)  # Without targets, a user's history may be one session.
    if not owner and item and by_alias(columns, "user"):
        raise RecsysError(
            f"{name} has lists for users, but sessions are scored. Set the goal to users "
            '(--for users, of split and evaluate), in Python with Goal(lists_for="users").'
        )
    if not owner or not item:
        raise RecsysError(
            f"{name} needs the columns {query} and item, with rank or score; or the header "
            "session_type,labels and two cells in each row, with ids between spaces or quotes "
            f"around a list that holds commas. {column_list(columns)}"
        )
    owners = as_ids(table[owner].combine_chunks()).fill_null("").dictionary_encode()
    target = _targets(table[named].combine_chunks() if named else pa.nulls(len(table)), name)
    key = np.asarray(owners.indices, np.int64) * (len(TARGETS) + 1) + target + 1
    ranks = _ranks(table, name)
    order = np.argsort(key, kind="stable") if ranks is None else np.lexsort((ranks, key))
    starts = np.flatnonzero(np.diff(key[order], prepend=-1))
    items = table[item].combine_chunks().fill_null("").take(order)
    cells = pa.ListArray.from_arrays(np.append(starts, len(order)).astype(np.int32), items)
    notes = []
    if ranks is None:
        notes.append("There is no column rank or score, so each list is in the order of its rows.")
    elif unranked := np.isnan(ranks).sum():
        notes.append(f"Rows without a rank or score, which go last in their list: {unranked:,}.")
    if blank := as_ids(items).null_count:
        notes.append(f"Rows without an item, which are skipped: {blank:,}.")
    ids = owners.take(order[starts]).cast("string")
    return ListRows(name, ids, target[order[starts]], cells, tuple(notes))


def _ranks(table: pa.Table, name: str) -> Floats | None:
    for heading, sign in (("rank", 1), ("position", 1), ("score", -1)):
        if found := find_column(table.column_names, heading):
            cells = table[found].combine_chunks()
            if matches(cells, _DECIMAL_COMMA).any() and not matches(cells, r"\.").any():
                cells = pc.replace_substring(cells, ",", ".")
            try:
                return sign * np.asarray(cells.cast(pa.float64()).fill_null(np.nan))
            except pa.ArrowInvalid:
                raise RecsysError(f"The column {found} of {name} must hold numbers.") from None
    return None


def _targets(cells: pa.Array, name: str) -> Ints:
    """A list that names no target is for every one."""
    coded = cells.cast(pa.string()).fill_null("").dictionary_encode()
    plural = pc.replace_substring_regex(pc.utf8_lower(coded.dictionary), r"([^s])$", r"\1s")
    codes = codes_in(pa.array(["", *TARGETS]), plural)
    if (codes < 0).any():
        odd = coded.dictionary[int(codes.argmin())].as_py()
        raise RecsysError(f"{name} has the target {odd!r:.60}. Use {', '.join(TARGETS)}.")
    return codes[np.asarray(coded.indices)] - 1
