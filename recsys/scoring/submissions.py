"""Score a submission file against labels in OTTO's layout."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Flags, Ints
from recsys.core.errors import RecsysError
from recsys.core.files import as_path, read_text
from recsys.data.catalogue import Catalogue
from recsys.data.cells import as_ids
from recsys.data.ids import codes_in
from recsys.data.lists import Lists
from recsys.data.types import TARGETS
from recsys.ingest.tables import read_table
from recsys.scoring.id_lists import IdLists, codes_of, read_id_lists, unsplit_rows, unwrapped
from recsys.scoring.labels import Labels
from recsys.scoring.metrics import Hits, score
from recsys.scoring.settings import Goal

_TOO_MANY_TO_MISS = 50  # Sound lists hold at least one of so many labelled items somewhere.


@dataclass(frozen=True)
class ScoredSubmission:
    hits: Hits
    summary: dict[str, Any]


def score_submission(
    submission: str | Path, labels: str | Path, goal: Goal = Goal()
) -> ScoredSubmission:
    """Score a submission file. A labelled row that is absent finds nothing.

    Args:
        submission: The path of a table with the columns session_type and labels.
        labels: The path of the truth, as OTTO's JSON Lines.
        goal: The metric, and how many ids of each row count.
    """
    path, goal = as_path(submission), Goal.model_validate(goal)
    truth = _read_labels(as_path(labels))
    session_ids, item_ids = truth.query_ids, truth.item_ids
    is_labelled = np.zeros((len(TARGETS), len(session_ids)), bool)
    is_labelled[truth.target, truth.query] = True
    rows = _read_rows(path, session_ids)
    has_row = np.zeros_like(is_labelled)
    has_row[rows.target, rows.session] = True
    if not (has_row & is_labelled).any():
        raise RecsysError(
            f"{path.name} has no row that the labels score: its rows are for "
            f"{_targets_in(has_row)}, and those sessions' labels for "
            f"{_targets_in(is_labelled & has_row.any(axis=0))}. Write rows for those."
        )
    rows = rows.only(is_labelled[rows.target, rows.session])
    ids = read_id_lists(rows.cells, item_ids)
    _check_ids(path.name, rows, ids, item_ids)

    is_scored = ids.place < goal.k
    row, place, item = (each[is_scored] for each in (ids.row, ids.place, ids.code))
    listed = np.full((*has_row.shape, place.max() + 1), -1, np.int32)
    listed[rows.target[row], rows.session[row], place] = item
    no_scores = np.broadcast_to(0.0, listed.shape)
    scores = score(
        Lists("session", session_ids, Catalogue(item_ids), listed, no_scores), truth, goal
    )
    labelled, absent = int(is_labelled.sum()), is_labelled & ~has_row
    counts = {
        "sessions": len(session_ids),
        "missing_sessions": int((~has_row.any(axis=0)).sum()),
        "labelled_rows": labelled,
        "missing_rows": int(absent.sum()),
    }
    notes = scores.hits.notes()
    if absent.any():
        notes.append(
            f"{absent.sum():,} of {labelled:,} labelled rows are absent "
            f"({_targets_in(absent)}), and count as misses."
        )
    if empty := len(rows.names) - np.count_nonzero(ids.place == 0):
        notes.append(f"{empty:,} of {labelled:,} labelled rows are empty, and count as misses.")
    if (ids.code < 0).all():
        notes.append("No listed id is among the labels, for any session.")
    return ScoredSubmission(scores.hits, scores.summary() | counts | {"notes": notes})


@dataclass(frozen=True)
class _Rows:
    names: pa.Array
    session: Ints
    target: Ints
    cells: pa.Array

    def only(self, kept: Flags) -> _Rows:
        names, cells = self.names.filter(kept), self.cells.filter(kept)
        return _Rows(names, self.session[kept], self.target[kept], cells)


def _targets_in(flagged: Flags) -> str:
    return " and ".join(name for name, row in zip(TARGETS, flagged, strict=True) if row.any())


def _read_labels(path: Path) -> Labels:
    entries: list[tuple[str, int, str]] = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            if line.strip():
                record = json.loads(line, parse_int=str, parse_float=str)
                for target, items in record["labels"].items():
                    for item in items if isinstance(items, list) else [items]:
                        if item is not None:
                            entries.append(
                                (record["session"] + "", TARGETS.index(target), item + "")
                            )
        except ValueError, KeyError, TypeError, AttributeError:
            raise RecsysError(
                f"Line {number:,} of {path.name} is not like "
                '{"session": 42, "labels": {"clicks": 7, "carts": [7, 19], "orders": [7]}}.'
            ) from None
    if not entries:
        raise RecsysError(f"{path.name} holds no labels.")
    sessions, targets, items = zip(*entries, strict=True)
    session, item = (as_ids(pa.array(ids)).dictionary_encode() for ids in (sessions, items))
    if session.null_count or item.null_count:
        raise RecsysError(f"{path.name} has an empty id. Remove it.")
    codes = map(np.array, (session.indices, targets, item.indices))
    return Labels.distinct(session.dictionary, item.dictionary, *codes)


def _read_rows(path: Path, session_ids: pa.Array) -> _Rows:
    """The rows of the labelled sessions."""
    table = read_table(path)
    table = table.rename_columns([name.strip().lower() for name in table.column_names])
    if not {"session_type", "labels"} <= set(table.column_names):
        raise RecsysError(
            f"{path.name} needs the header session_type,labels and two cells in each row. "
            "Write ids between spaces, or put quotes around a list that holds commas."
        )
    names, cells = (table[at].combine_chunks().fill_null("") for at in ("session_type", "labels"))
    parts = pc.extract_regex(names, rf"(?is)^(?P<session>.+)_(?P<target>{'|'.join(TARGETS)})$")
    if parts.null_count:
        odd = names.filter(parts.is_null())[0].as_py()
        raise RecsysError(f"{path.name} has a row '{odd}', which is not like 42_clicks.")
    session = codes_of(parts.field("session"), session_ids)
    if (session < 0).all():
        raise RecsysError(
            f"{path.name} shares no session with the labels. Check that both are for one test file."
        )
    target = codes_in(pa.array(TARGETS), pc.utf8_lower(parts.field("target")))
    rows = _Rows(names, session, target, cells).only(session >= 0)
    keys = rows.session.astype(np.int64) * len(TARGETS) + rows.target
    if len(repeated := np.flatnonzero(np.bincount(keys)[keys] > 1)):
        twice = rows.names[repeated[0]].as_py()
        raise RecsysError(f"{path.name} has more than one row for '{twice}'. Keep one.")
    return rows


def _check_ids(name: str, rows: _Rows, ids: IdLists, item_ids: pa.Array) -> None:
    """Refuse lists that would miss for how they are written, and not for what they hold."""
    if not len(ids.row):
        raise RecsysError(f"Every labelled row of {name} is empty. Write ids between spaces.")
    if len(odd := unsplit_rows(ids, item_ids)):
        raise RecsysError(
            f"{name} separates ids in more than one way, as in the row "
            f"'{rows.names[odd[0]].as_py()}'. Write all of them between spaces."
        )
    if (ids.code >= 0).any():
        return
    listed = unwrapped(ids.spelling.dictionary).drop_null()
    are_many = min(len(item_ids), len(listed)) >= _TOO_MANY_TO_MISS
    if are_many or not _shapes(listed) & _shapes(item_ids):
        raise RecsysError(
            f"{name} shares no item with the labels: it lists ids such as {listed[0].as_py()!r:.60}"
            f", and they have ids such as {item_ids[0].as_py()!r:.60}. "
            "Write the log's own item ids, between spaces."
        )


def _shapes(ids: pa.Array) -> set[str]:
    """
    >>> sorted(_shapes(pa.array(["22423", "7", "007", "85123A", "sku-12"])))
    ['01', '1', '1a', 'a-1']
    """
    for pattern, mark in ((r"\pL+", "a"), (r"[1-9]\d*", "1"), (r"0+", "0"), (r"0($|\D)", r"1\1")):
        ids = pc.replace_substring_regex(ids, pattern, mark)
    return set(ids.unique().to_pylist())
