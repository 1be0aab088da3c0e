"""Fit a field to each column, and leave out those that leak or teach nothing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np

from recsys.core.arrays import Ints
from recsys.core.progress import Progress
from recsys.core.threads import in_threads, mapped_ahead
from recsys.data.log import USER
from recsys.fm.features.fields import AnyField, Categories, Scale
from recsys.fm.features.kinds import fit_field
from recsys.fm.features.lists import ValueLists, has_amounts
from recsys.fm.inputs.columns import Column, follow_key
from recsys.fm.inputs.derived import TIME_PARTS
from recsys.fm.inputs.lazy_table import ITEM, LazyTable
from recsys.fm.preparing.personal import why_private
from recsys.fm.rows import EncodedRows
from recsys.fm.settings import Features

_SAMPLED_ROWS = 5000
_FEWEST_REPEATS = 30
_GLANCED_ROWS = 30_000
_FEWEST_TWINS = 0.01
_TOO_RARE = "None of its values is common enough to learn from."


class Unusable(NamedTuple):
    cause: Literal["private", "leak", "useless"]
    reason: str


def plainly_unusable(
    source: LazyTable, names: list[str], features: Features
) -> dict[str, Unusable]:
    """The columns that a sample of many rows rules out, so that they need never be read whole."""
    if source.size < 4 * _GLANCED_ROWS:
        return {}
    rows = np.sort(np.random.default_rng(0).choice(source.size, _GLANCED_ROWS, replace=False))

    def glance(name: str) -> Unusable | None:
        column = source.glance(name, rows)
        counts = column.counts()
        # In the whole column, how many other rows have the value of a typical row that has one.
        pairs, n_filled = (counts[:-1] * (counts[:-1] - 1)).sum(), max(1, counts[:-1].sum())
        twins = pairs / n_filled * source.size / len(rows)
        if reason := why_private_in(source, name, column, 1 / (1 + twins)):
            return Unusable("private", reason)
        is_unique = twins < _FEWEST_TWINS and not counts[-1]
        if is_unique and isinstance(field := fit_field(name, column, None, features), Categories):
            return None if isinstance(field, ValueLists) else Unusable("useless", _TOO_RARE)
        return None

    names = [name for name in names if name in source.texts and name not in _chosen(features)]
    verdicts = zip(names, mapped_ahead(glance, names), strict=True)
    return {name: verdict for name, verdict in verdicts if verdict}


def usable_fields(
    source: LazyTable,
    columns: Mapping[str, Column],
    rows: Ints,
    leak_in: Callable[[AnyField, Column], str | None],
    features: Features,
    progress: Progress,
) -> tuple[list[AnyField], dict[str, Unusable]]:
    """The usable fields, and the reason against each of the other columns."""
    session = None if source.session is None else source.session[rows]
    trusted = {
        *features.trusted,
        *source.vouched,
        *((ITEM, USER, *TIME_PARTS) if source.is_log else ()),
    }

    def examine(name: str) -> AnyField | Unusable:
        column = columns[name]
        if name not in _chosen(features) and (reason := why_private_in(source, name, column)):
            return Unusable("private", reason)
        trained = column.take(rows)
        field = fit_field(name, trained, session, features)
        if name not in trusted and (reason := leak_in(field, trained)):
            return Unusable("leak", reason)
        reason = _uselessness(field, trained)
        return Unusable("useless", reason) if reason else field

    examined = list(in_threads(examine, list(columns), "Examining columns", progress))
    return [each for each in examined if not isinstance(each, Unusable)], {
        name: each
        for name, each in zip(columns, examined, strict=True)
        if isinstance(each, Unusable)
    }


def _chosen(features: Features) -> set[str]:
    return {*features.trusted, *features.as_lists, *(features.columns or ())}


def why_private_in(
    source: LazyTable, name: str, column: Column, distinct_share: float | None = None
) -> str | None:
    """A log's user is judged by the name that its file gave it, too. Items are no people."""
    if (
        name in (*source.origins, *source.vouched)
        or (name == ITEM and source.is_log)
        or has_amounts(column.values)
    ):
        return None
    own_name = source.reading.columns.user if name == USER and source.is_log else None
    return why_private(own_name or name, column, distinct_share)


def _uselessness(field: AnyField, column: Column) -> str | None:
    is_seen = column.counts() > 0
    if is_seen.sum() == 1:
        return "It is the same in every training row."
    slots = field.encode(column.values).slots[is_seen]
    if not isinstance(field, Scale) and slots.min() == slots.max():
        return _TOO_RARE
    return None


def nested_pairs(rows: EncodedRows, fields: Sequence[AnyField]) -> list[tuple[str, str]]:
    """The pairs of fields of which the first decides the second."""
    single = [at for at, field in enumerate(fields) if not isinstance(field, ValueLists)]
    names, rows = [fields[at].name for at in single], replace(rows, is_paired=False)
    sample = rows.take(np.arange(0, len(rows), 1 + len(rows) // _SAMPLED_ROWS))
    cells = sample.features if sample.values is None else sample.features + sample.values / 2
    cells = cells[:, rows.place_fields.searchsorted(single)]
    pairs = []
    for name, column in zip(names, cells.T, strict=True):
        distinct, key = np.unique(column, return_inverse=True)
        if len(key) - len(distinct) >= _FEWEST_REPEATS:
            decided = compress(names, follow_key(cells, key))
            pairs += [(name, other) for other in decided if other != name]
    return pairs
