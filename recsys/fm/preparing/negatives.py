"""Random negatives, for a log that only says what was bought."""

from dataclasses import replace
from functools import partial

import numpy as np

from recsys.core.arrays import offsets_of
from recsys.core.errors import RecsysError
from recsys.core.memory import require_memory
from recsys.fm.inputs.columns import Column
from recsys.fm.inputs.lazy_table import EVENT_TYPE, ITEM, LazyTable
from recsys.fm.settings import Task

_DRAWN = "drawn at random"


def with_drawn_negatives(source: LazyTable, task: Task, in_pairs: bool = False) -> LazyTable:
    """Follow each event with rows for items that its session never touched.

    A drawn row has the event's time and whatever holds for its whole session, and the drawn item's
    own attributes. What belongs to the event alone, such as a quantity, is missing.

    `in_pairs` gives each event exactly one, and leaves out an event whose draw fails.
    """
    if source.session is None or task.label is not None:
        raise RecsysError("Random negatives need an event log. Set their number to 0.")
    copies, random = (
        2 if in_pairs else 1 + task.drawn_negatives,
        np.random.default_rng([task.seed, 2]),
    )
    require_memory(80 * copies * source.size, "Drawing negatives", "Sample the sessions.")
    session, item = source.session, source.column(ITEM).codes
    own = np.repeat(np.arange(source.size), copies)
    is_real = np.arange(len(own)) % copies == 0

    counts = np.bincount(item)
    items = random.choice(np.flatnonzero(counts), len(own))
    places = offsets_of(counts)[items] + random.integers(counts[items])
    donor = np.where(is_real, own, np.argsort(item, kind="stable")[places])
    first_pair = session.astype(np.int64) * len(counts)
    kept = is_real | ~np.isin(first_pair[own] + item[donor], first_pair + item, kind="sort")
    if in_pairs and not (kept := kept[1::2].repeat(2)).any():
        raise RecsysError("Every session holds every item, so there is nothing to rank.")
    own, donor, is_real = own[kept], donor[kept], is_real[kept]

    def mixed(name: str) -> Column:
        column = source.column(name)
        if name == EVENT_TYPE:  # The missing value's code becomes that of a new type.
            column = replace(column, values=Column.of(column.values.fill_null(_DRAWN)).values)
            return replace(column, codes=np.where(is_real, column.codes[own], column.missing - 1))
        if name in source.vouched or (name != ITEM and column.follows(session)):
            return column.take(own)
        if column.follows(item):
            return column.take(donor)
        return replace(column, codes=np.where(is_real, column.codes[own], column.missing))

    return replace(source.take(own), readers={n: partial(mixed, n) for n in source.readers})
