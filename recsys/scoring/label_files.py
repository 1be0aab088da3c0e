"""Labels as JSON Lines in OTTO's layout, for sessions or for users."""

import json
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from recsys.core.errors import RecsysError
from recsys.core.files import read_text
from recsys.data.cells import as_ids
from recsys.scoring.labels import Labels
from recsys.scoring.settings import Goal

_EXAMPLES = {
    "session": '{"session": 42, "labels": {"clicks": 7, "carts": [7, 19], "orders": [7]}}',
    "user": '{"user": 42, "labels": {"orders": [7, 19]}}',
}


def label_lines(labels: Labels, goal: Goal) -> Iterator[str]:
    """A line for each query that has labels. Ids are text."""
    ids = labels.query_ids.take(labels.query), labels.item_ids.take(labels.item)
    entries = zip(*(each.to_pylist() for each in ids), labels.target.tolist(), strict=True)
    for query, own in groupby(entries, itemgetter(0)):
        truth: dict[str, Any] = {}
        for _, item, target in own:
            truth.setdefault(goal.targets[target], []).append(item)
        if "clicks" in truth:
            [truth["clicks"]] = truth["clicks"]
        yield json.dumps({goal.query: query, "labels": truth}, ensure_ascii=False) + "\n"


def read_labels(path: Path) -> tuple[Labels, Literal["sessions", "users"]]:
    """The labels, and who they are for. The first line decides that."""
    entries: list[tuple[str, int, str]] = []
    goal = None
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            if line.strip():
                record = json.loads(line, parse_int=str, parse_float=str)
                is_users = "user" in record and "session" not in record
                goal = goal or Goal(lists_for="users" if is_users else "sessions")
                entries += _entries(record, goal)
        except ValueError, KeyError, TypeError, AttributeError, RecursionError:
            example = _EXAMPLES[(goal or Goal()).query]
            raise RecsysError(f"Line {number:,} of {path.name} is not like {example}.") from None
    if not entries or not goal:
        raise RecsysError(f"{path.name} holds no labels.")
    queries, targets, items = zip(*entries, strict=True)
    query, item = (as_ids(pa.array(ids)).dictionary_encode() for ids in (queries, items))
    if query.null_count or item.null_count:
        raise RecsysError(f"{path.name} has an empty id. Remove it.")
    codes = map(np.array, (query.indices, targets, item.indices))
    return Labels.distinct(query.dictionary, item.dictionary, *codes), goal.lists_for


def _entries(record: dict[str, Any], goal: Goal) -> Iterator[tuple[str, int, str]]:
    query, targets = record[goal.query] + "", goal.targets
    for target, items in record["labels"].items():
        for item in items if isinstance(items, list) else [items]:
            if item is not None:
                yield query, targets.index(target), item + ""
