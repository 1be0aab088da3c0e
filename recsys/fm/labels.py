"""Which rows a task uses, and which of those are a yes."""

import numpy as np
import pyarrow as pa

from recsys.arrays import Flags
from recsys.errors import RecsysError
from recsys.events.types import EVENT_TYPES
from recsys.fm.columns import Column
from recsys.fm.settings import Task
from recsys.fm.source import EVENT_TYPE, Source

_YES = {"1", "+1", "1.0", "true", "t", "yes", "y"}
_NO = {"0", "-1", "0.0", "-1.0", "false", "f", "no", "n"}
_DEEPEST_FIRST = ("order", "cart", "like", "click")


def label_name(source: Source, task: Task) -> str:
    if task.label is None and EVENT_TYPE not in source.readers:
        raise RecsysError(f"Name the label column. The columns are: {', '.join(source.readers)}.")
    return EVENT_TYPE if task.label is None else task.label


def likely_label(table: pa.Table) -> str | None:
    """The last column that says yes or no, unless an earlier one is named like a label."""
    found = [
        name
        for name in reversed(table.column_names)
        if _says_yes_or_no(table[name][:10_000].unique().drop_null().to_pylist())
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
        return task.positives
    if _says_yes_or_no(found):
        return tuple(text for text in found if text.lower() in _YES)
    raise RecsysError(
        f"The label {task.label!r} is not 0/1, ±1 or true/false: it holds {', '.join(found[:6])}. "
        "Name the values that count as a yes (--positive), or choose another column."
    )


def chosen_rows(source: Source, task: Task) -> Flags:
    """The rows that pass the filters and fall in the sample."""
    kept = np.ones(source.size, bool)
    for rule in task.filters:
        kept &= source.column(rule.column).is_in(rule.values) != rule.drop
    if task.sample < 1:
        groups = np.arange(source.size) if source.session is None else source.session
        draws = np.random.default_rng([task.seed, 1]).random(int(groups.max(initial=0)) + 1)
        kept &= draws[groups] < task.sample
    return kept
