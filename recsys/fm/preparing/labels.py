"""Which rows a task uses, and which of those are a yes."""

from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Flags
from recsys.core.errors import RecsysError
from recsys.data.types import EVENT_TYPES
from recsys.fm.features.kinds import is_code
from recsys.fm.inputs.columns import Column
from recsys.fm.inputs.lazy_table import EVENT_TYPE, LazyTable
from recsys.fm.inputs.spelling import spelled
from recsys.fm.settings import Task
from recsys.ingest.planning.filters import by_value
from recsys.ingest.settings import Filter

_YES = {"1", "true", "t", "yes", "y"}
_NO = {"0", "-1", "false", "f", "no", "n"}
_DEEPEST_FIRST = ("order", "cart", "like", "click")


def label_name(source: LazyTable, task: Task) -> str:
    if task.label is None and EVENT_TYPE not in source.readers:
        raise RecsysError(f"Name the label column. The columns are: {', '.join(source.readers)}.")
    return EVENT_TYPE if task.label is None else task.label


def likely_label(table: pa.Table) -> str | None:
    """The last column that says yes or no, unless an earlier one is named like a label."""
    found = [
        name
        for name in reversed(table.column_names)
        if _says_yes_or_no(spelled(table[name][:10_000].unique()).drop_null().to_pylist())
    ]
    named = [name for name in found if name.lower() in ("label", "target", "y", "class")]
    return next(iter(named + found), None)


def _says_yes_or_no(texts: list[str]) -> bool:
    return bool(texts) and {text.lower() for text in texts} <= _YES | _NO


def positive_values(label: Column, task: Task) -> tuple[str, ...]:
    """The task's own choice; else a log's deepest event type, or a table's way to say yes."""
    found = label.values.filter(label.counts() > 0).drop_null().sort()[:20].to_pylist()
    if task.label is None:
        wanted = tuple(name.removesuffix("s") for name in task.positives or ())
        if unknown := set(wanted) - set(EVENT_TYPES):
            raise RecsysError(
                f"There is no event type {min(unknown)!r}. Choose from: {', '.join(EVENT_TYPES)}."
            )
        return wanted or tuple(name for name in _DEEPEST_FIRST if name in found)[:1]
    if task.positives:
        return _held(label, task.positives, f"The label '{task.label}'")
    if _says_yes_or_no(found):
        return tuple(text for text in found if text.lower() in _YES)
    raise RecsysError(
        f"The label {task.label!r} is not 0/1, ±1 or true/false: it holds {', '.join(found[:6])}. "
        "Name the values that count as a yes (--positive), or choose another column."
    )


def passing_rows(source: LazyTable, filters: Sequence[Filter]) -> Flags:
    kept = np.ones(source.size, bool)
    for rule in filters:
        column = source.column(rule.column).spelled(as_ids=is_code(rule.column))
        kept &= column.is_in(_held(column, rule.values, f"The column '{rule.column}'")) != rule.drop
    return kept


def _held(column: Column, wanted: Sequence[str], subject: str) -> tuple[str, ...]:
    """The column's own spelling of some values. One that no row holds is a mistake."""
    present = column.values.filter(column.counts() > 0)
    owns = []
    for value in wanted:
        own = present.filter(pc.equal(present, value))
        if not len(own):
            [meant] = by_value(spelled(pa.array([value])))
            own = present.filter(pc.equal(by_value(spelled(present)), meant))
        if not len(own):
            common = column.commonest(2000)
            near = get_close_matches(value, common, 5) or common[:5]
            raise RecsysError(
                f"{subject} holds '{value}' in no row. Some that it holds: {', '.join(near):.200}."
            )
        owns += own.fill_null("").to_pylist()
    return tuple(dict.fromkeys(owns))


def chosen_rows(source: LazyTable, task: Task) -> Flags:
    """The rows that pass the filters and fall in the sample."""
    kept = passing_rows(source, task.filters)
    if task.sample < 1:
        groups = np.arange(source.size) if source.session is None else source.session
        draws = np.random.default_rng([task.seed, 1]).random(int(groups.max(initial=0)) + 1)
        kept &= draws[groups] < task.sample
    return kept
