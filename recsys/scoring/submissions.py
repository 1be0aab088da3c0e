"""Score a submission file against labels in OTTO's layout."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.arrays import Flags, Ints
from recsys.errors import RecsysError
from recsys.events.ids import codes_in
from recsys.events.tables import read_table
from recsys.events.types import TARGETS
from recsys.files import read_text
from recsys.scoring.labels import Labels
from recsys.scoring.metrics import Hits, hits_of, rank_metrics, ranks_of
from recsys.scoring.settings import LIST_SIZE


@dataclass(frozen=True)
class Scored:
    hits: Hits
    summary: dict[str, Any]


def score_submission(submission: str | Path, labels: str | Path) -> Scored:
    """Recall in the first 20 ids of each row. A labelled session without a row finds nothing."""
    session_ids, item_ids, truth = _read_labels(Path(labels))
    lists, is_listed = _read_lists(Path(submission), session_ids, item_ids)
    ranks = ranks_of(truth, lists)
    hits, missing = hits_of(truth, ranks, len(session_ids)), int((~is_listed).sum())
    notes = [f"{missing:,} labelled sessions have no row, and count as misses."] if missing else []
    summary = {"score": hits.score, **hits.recalls, **rank_metrics(truth, ranks, hits)}
    counts = {"sessions": len(session_ids), "missing_sessions": missing}
    return Scored(hits, summary | counts | {"notes": hits.notes() + notes})


def _read_labels(path: Path) -> tuple[pa.Array, pa.Array, Labels]:
    entries: list[tuple[str, int, str]] = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            if line.strip():
                record = json.loads(line, parse_int=str)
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
    session, item = pa.array(sessions).dictionary_encode(), pa.array(items).dictionary_encode()
    labels = Labels.distinct(np.array(session.indices), np.array(targets), np.array(item.indices))
    return session.dictionary, item.dictionary, labels


def _read_lists(path: Path, session_ids: pa.Array, item_ids: pa.Array) -> tuple[Ints, Flags]:
    """The lists of the labelled sessions, and whether each has any row."""
    table = read_table(path)
    table = table.rename_columns([name.strip().lower() for name in table.column_names])
    if not {"session_type", "labels"} <= set(table.column_names):
        raise RecsysError(f"{path.name} needs the header session_type,labels.")
    names = pc.utf8_trim_whitespace(table["session_type"].combine_chunks().fill_null(""))
    parts = pc.extract_regex(names, rf"(?is)^(?P<session>.+)_(?P<target>{'|'.join(TARGETS)})$")
    if parts.null_count:
        odd = names.filter(parts.is_null())[0].as_py()
        raise RecsysError(f"{path.name} has a row '{odd}', which is not like 42_clicks.")
    if len(distinct := pc.value_counts(names)) < len(names):
        twice = distinct.filter(pc.greater(distinct.field("counts"), 1))[0]["values"].as_py()
        raise RecsysError(f"{path.name} has more than one row for '{twice}'. Keep one.")
    session = codes_in(session_ids, parts.field("session"))
    if (session < 0).all():
        raise RecsysError(
            f"{path.name} shares no session with the labels. Check that both are for one test file."
        )
    is_labelled = session >= 0
    session = session[is_labelled]
    target = codes_in(pa.array(TARGETS), pc.utf8_lower(parts.field("target")))[is_labelled]
    text = table["labels"].filter(is_labelled).combine_chunks().fill_null("")
    ids = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(text))
    row = np.asarray(ids.value_parent_indices())
    place = np.arange(len(row)) - np.asarray(ids.offsets)[row]
    row, item, place = (
        a[place < LIST_SIZE] for a in (row, codes_in(item_ids, ids.flatten()), place)
    )
    lists = np.full((len(TARGETS), len(session_ids), LIST_SIZE), -1, np.int32)
    lists[target[row], session[row], place] = item
    return lists, np.isin(np.arange(len(session_ids)), session)
