"""Which rows a task uses, and which of those are a yes."""

from dataclasses import replace
from functools import partial

import numpy as np

from recsys.arrays import Flags, Ints
from recsys.errors import RecsysError
from recsys.events.types import EVENT_TYPES
from recsys.fm.columns import Column, last_rows
from recsys.fm.settings import Task
from recsys.fm.source import EVENT_TYPE, ITEM, Source
from recsys.memory import require_memory

_YES = {"1", "+1", "1.0", "true", "t", "yes", "y"}
_NO = {"0", "-1", "0.0", "-1.0", "false", "f", "no", "n"}
_DEEPEST_FIRST = ("order", "cart", "like", "click")
_DRAWN = "drawn at random"


def label_name(source: Source, task: Task) -> str:
    if task.label is None and EVENT_TYPE not in source.readers:
        raise RecsysError(f"Name the label column. The columns are: {', '.join(source.readers)}.")
    return EVENT_TYPE if task.label is None else task.label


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
    if {text.strip().lower() for text in found} <= _YES | _NO:
        return tuple(text for text in found if text.strip().lower() in _YES)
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


def with_drawn_negatives(source: Source, task: Task) -> Source:
    """Follow each event with some of items that its session never touched.

    A drawn row keeps the event's time and whatever holds for the whole session. All else comes
    from a real event of the drawn item, so that no odd mixture of item and price marks it out.
    """
    if source.session is None or task.label is not None:
        raise RecsysError("Random negatives need an event log. Set their number to 0.")
    copies, random = 1 + task.drawn_negatives, np.random.default_rng([task.seed, 2])
    require_memory(64 * copies * source.size, "Drawing negatives", "Sample the sessions.")
    session, item = source.session, source.column(ITEM).codes
    shuffled = random.permutation(source.size)
    examples = last_rows(item[shuffled])
    own = np.repeat(np.arange(source.size), copies)
    is_real = np.arange(len(own)) % copies == 0
    donor = np.where(is_real, own, random.choice(shuffled[examples[examples >= 0]], len(own)))
    first_pair: Ints = session.astype(np.int64) * len(examples)
    kept = is_real | ~np.isin(first_pair[own] + item[donor], first_pair + item, kind="sort")
    context, drawn = source.take(own[kept]), source.take(donor[kept])

    def mixed(name: str) -> Column:
        if name == EVENT_TYPE:
            types = context.column(name)
            names = [*types.values.to_pylist()[:-1], _DRAWN]
            codes = np.where(is_real[kept], types.codes, len(names) - 1)
            return Column(codes, Column.of_text(names).values)
        is_context = name != ITEM and source.column(name).follows(session)
        return (context if is_context else drawn).column(name)

    return replace(context, readers={name: partial(mixed, name) for name in source.readers})
