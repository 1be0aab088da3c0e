"""Fit a field to each column, and leave out those that leak or teach nothing."""

from collections.abc import Callable
from dataclasses import replace
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np

from recsys.core.arrays import Ints
from recsys.core.errors import RecsysError
from recsys.core.progress import Progress
from recsys.core.threads import in_threads
from recsys.data.log import USER
from recsys.fm.features.fields import AnyField, Scale
from recsys.fm.features.kinds import fit_field
from recsys.fm.features.lists import has_amounts
from recsys.fm.inputs.columns import Column, follow_key
from recsys.fm.inputs.derived import TIME_PARTS
from recsys.fm.inputs.lazy_table import ITEM, LazyTable
from recsys.fm.preparing.personal import why_private
from recsys.fm.rows import EncodedRows
from recsys.fm.settings import Features

_SAMPLED_ROWS = 5000
_FEWEST_REPEATS = 30


class Unusable(NamedTuple):
    cause: Literal["private", "leak", "useless"]
    reason: str


def usable_fields(
    source: LazyTable,
    names: list[str],
    rows: Ints,
    leak_in: Callable[[AnyField, Column], str | None],
    features: Features,
    progress: Progress,
) -> tuple[list[AnyField], dict[str, Column], dict[str, Unusable]]:
    """The usable fields, their whole columns, and the reason against each of the others."""
    session = None if source.session is None else source.session[rows]
    trusted = {
        *features.trusted,
        *source.vouched,
        *((ITEM, USER, *TIME_PARTS) if source.is_log else ()),
    }
    chosen = {*features.trusted, *features.as_lists, *(features.columns or ())}

    def examine(name: str) -> tuple[AnyField, Column] | Unusable:
        column = source.column(name)
        if name not in chosen and (reason := why_private_in(source, name, column)):
            return Unusable("private", reason)
        trained = column.take(rows)
        field = fit_field(name, trained, session, features)
        if name not in trusted and (reason := leak_in(field, trained)):
            return Unusable("leak", reason)
        reason = _uselessness(field, trained)
        return Unusable("useless", reason) if reason else (field, column)

    examined = dict(
        zip(names, in_threads(examine, names, "Reading columns", progress), strict=True)
    )
    left_out = {name: each for name, each in examined.items() if isinstance(each, Unusable)}
    usable = [each for each in examined.values() if not isinstance(each, Unusable)]
    if not usable:
        reasons = "".join(f" {name}: {each.reason}" for name, each in left_out.items())
        raise RecsysError(f"No column is left to learn from.{reasons} Choose other features.")
    return [field for field, _ in usable], {f.name: column for f, column in usable}, left_out


def why_private_in(source: LazyTable, name: str, column: Column) -> str | None:
    """A log's user is judged by the name that its file gave it, too. Items are no people."""
    if (
        name in (*source.origins, *source.vouched)
        or (name == ITEM and source.is_log)
        or has_amounts(column.values)
    ):
        return None
    own_name = source.reading.columns.user if name == USER and source.is_log else None
    return why_private(own_name or name, column)


def _uselessness(field: AnyField, column: Column) -> str | None:
    is_seen = column.counts() > 0
    if is_seen.sum() == 1:
        return "It is the same in every training row."
    slots = field.encode(column.values).slots[is_seen]
    if not isinstance(field, Scale) and slots.min() == slots.max():
        return "None of its values is common enough to learn from."
    return None


def nested_pairs(rows: EncodedRows, names: list[str]) -> list[tuple[str, str]]:
    """The pairs of fields of which the first decides the second."""
    single = np.flatnonzero(np.bincount(rows.place_fields) == 1).tolist()
    names, rows = [names[at] for at in single], replace(rows, is_paired=False)
    sample = rows.take(np.arange(0, len(rows), 1 + len(rows) // _SAMPLED_ROWS)).keep_fields(single)
    cells = sample.features if sample.values is None else sample.features + sample.values
    pairs = []
    for name, column in zip(names, cells.T, strict=True):
        distinct, key = np.unique(column, return_inverse=True)
        if len(key) - len(distinct) >= _FEWEST_REPEATS:
            decided = compress(names, follow_key(cells, key))
            pairs += [(name, other) for other in decided if other != name]
    return pairs
