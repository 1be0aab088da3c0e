"""Which rows a task uses."""

from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Flags
from recsys.core.errors import RecsysError
from recsys.data.types import EVENT_TYPES
from recsys.fm.inputs.columns import Column, is_code
from recsys.fm.inputs.lazy_table import LazyTable
from recsys.fm.inputs.spelling import spelled
from recsys.fm.settings import Task
from recsys.ingest.planning.filters import by_value
from recsys.ingest.settings import Filter


def passing_rows(source: LazyTable, filters: Sequence[Filter]) -> Flags:
    kept = np.ones(source.size, bool)
    for rule in filters:
        column = source.column(rule.column).spelled(as_ids=is_code(rule.column))
        kept &= (
            column.is_in(own_spellings(column, rule.values, f"The column '{rule.column}'"))
            != rule.drop
        )
    return kept


def own_spellings(column: Column, wanted: Sequence[str], subject: str) -> tuple[str, ...]:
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


def event_types(names: Sequence[str] | None) -> tuple[str, ...]:
    """Some event types, which may be given in the plural."""
    wanted = tuple(name.removesuffix("s") for name in names or ())
    if unknown := set(wanted) - set(EVENT_TYPES):
        raise RecsysError(
            f"There is no event type {min(unknown)!r}. Choose from: {', '.join(EVENT_TYPES)}."
        )
    return wanted


def chosen_rows(source: LazyTable, task: Task) -> Flags:
    """The rows that pass the filters and fall in the sample."""
    kept = passing_rows(source, task.filters)
    if task.sample < 1:
        groups = np.arange(source.size) if source.session is None else source.session
        draws = np.random.default_rng([task.seed, 1]).random(int(groups.max(initial=0)) + 1)
        kept &= draws[groups] < task.sample
    return kept
