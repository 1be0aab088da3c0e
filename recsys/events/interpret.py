"""A batch of rows becomes a batch of events, with a verdict on every row."""

from collections import Counter
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.arrays import Flags, Ints
from recsys.events import reasons
from recsys.events.aliases import meanings_of, plain
from recsys.events.cells import flags, is_digits, matches, missing, text
from recsys.events.coding import as_dictionary, compact, encode
from recsys.events.formats.sheet import Rows
from recsys.events.plan import Plan, RowFilter
from recsys.events.time_style import time_cells, time_style
from recsys.events.times import DAY, UNREADABLE, from_local, parse_offsets, parse_times
from recsys.events.types import CLICK, EVENT_TYPES, ORDER
from recsys.events.verdicts import Verdicts

_IGNORED, _UNKNOWN, _BLANK = -1, -2, -3  # Beside the codes of the event types.
_CODES = {"ignored": _IGNORED} | {str(name): code for code, name in enumerate(EVENT_TYPES)}
_NO_ITEM = pa.array(["(not set)"])
_NOBODY = pa.array(["na", "n/a", "nan", "<na>", "null", "none", "undefined", "\\n", "(not set)"])
_ROUNDED = r"^\d(?:[.,]\d+)?[eE]\+\d+$"
_DAMAGED = rf"{_ROUNDED}|^#(?:N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|##+)$"
_NEGATIVE = r"^[-−(].*[1-9]|[1-9].*-$"


@dataclass(frozen=True)
class Events:
    """The kept rows of a batch."""

    session: pa.Array  # Or the user, where sessions are yet to be derived.
    item: pa.Array
    time: Ints | None
    type: Ints
    user: pa.DictionaryArray | None
    item_name: pa.DictionaryArray | None
    extras: dict[str, pa.DictionaryArray]
    unknown_names: Counter[str]
    verdicts: Verdicts
    done: float


def interpret(plan: Plan, rows: Rows) -> Events:
    cells, roles, verdicts = rows.cells, plan.roles, Verdicts(rows, plan.sheet.name)
    ids = {
        role: _ids(cells[name], _NO_ITEM if role == "item" else _NOBODY)
        for role in ("item", "session", "user")
        if (name := getattr(roles, role))
    }
    kind, names = _types(cells, plan)
    for code in np.unique(np.asarray(names.indices)[kind == _IGNORED]):
        reason = f"event '{names.dictionary[code]}' is set to ignored"
        verdicts.ignore(np.asarray(names.indices) == code, reason)
    verdicts.ignore((kind == _UNKNOWN) & missing(ids["item"]), "another event, about no item")
    if roles.quantity and not plan.reading.keep_returns:
        is_return = matches(text(cells[roles.quantity]), _NEGATIVE)
        verdicts.ignore(is_return, "a return (negative quantity)")
    for row_filter in plan.filters:
        verdicts.ignore(_fails(row_filter, cells, ids), f"the filter on {row_filter.column}")

    verdicts.reject(missing(ids["item"]), reasons.NO_ITEM, cells[roles.item])
    session = _sessions(ids, cells, plan, verdicts)
    for column in ids.values():
        if not is_digits(column):
            verdicts.reject(matches(column, _DAMAGED), reasons.DAMAGED_ID, column)
    time = _times(cells, plan, verdicts) if roles.time else None
    verdicts.reject(kind == _BLANK, reasons.NO_TYPE, names)

    is_whole = verdicts.kept.all()

    def kept(column: pa.Array) -> pa.Array:
        return column if is_whole else column.filter(verdicts.kept)

    def kept_text(column: pa.Array) -> pa.DictionaryArray:
        return as_dictionary(text(kept(column)))

    unknown = pc.value_counts(names.filter(verdicts.kept & (kind == _UNKNOWN))).to_pylist()
    return Events(
        session=encode(kept(session)),
        item=encode(kept(ids["item"])),
        time=time if time is None or is_whole else time[verdicts.kept],
        type=kind if is_whole else kind[verdicts.kept],
        user=as_dictionary(kept(ids["user"])) if roles.user else None,
        item_name=kept_text(cells[roles.item_name]) if roles.item_name else None,
        extras={name: kept_text(cells[name]) for name in plan.extra_columns},
        unknown_names=Counter({entry["values"]: entry["counts"] for entry in unknown}),
        verdicts=verdicts,
        done=rows.done,
    )


def _ids(cells: pa.Array, words_for_none: pa.Array) -> pa.Array:
    if is_digits(cells):
        return compact(cells)
    ids = text(cells)
    is_none = pc.is_in(pc.ascii_lower(ids), words_for_none)
    return pc.if_else(is_none, None, ids) if is_none.true_count else ids


def _types(cells: pa.RecordBatch, plan: Plan) -> tuple[Ints, pa.DictionaryArray]:
    """Each row's type code, and its event name."""
    if not plan.roles.type:
        kind = np.full(len(cells), CLICK, np.int8)
        if plan.roles.order:
            kind[~missing(_ids(cells[plan.roles.order], _NOBODY))] = ORDER
        return kind, pa.DictionaryArray.from_arrays(np.zeros(len(cells), np.int8), [""])
    coded = cells[plan.roles.type].dictionary_encode(null_encoding="encode")
    names, meanings = text(coded.dictionary).fill_null(""), meanings_of(plan.reading)
    kinds = [
        _CODES.get(meanings.get(plain(name), ""), _UNKNOWN if name else _BLANK)
        for name in names.to_pylist()
    ]
    kind = np.array(kinds, np.int8).take(np.asarray(coded.indices))
    return kind, pa.DictionaryArray.from_arrays(coded.indices, names, safe=False)


def _fails(row_filter: RowFilter, cells: pa.RecordBatch, ids: dict[str, pa.Array]) -> Flags:
    if table := row_filter.table:
        values = table.columns[row_filter.column].take(table.rows_of(text(ids[table.role])))
    else:
        values = cells[row_filter.column]
    wanted = pa.array([value.strip() for value in row_filter.rule.values])
    is_listed = flags(pc.is_in(text(values).fill_null(""), wanted))
    return is_listed if row_filter.rule.drop else ~is_listed


def _sessions(
    ids: dict[str, pa.Array], cells: pa.RecordBatch, plan: Plan, verdicts: Verdicts
) -> pa.Array:
    if "session" in ids:
        verdicts.reject(missing(ids["session"]), reasons.NO_SESSION, cells[plan.roles.session])
        if not plan.has_sessions_per_user:
            return ids["session"]
    verdicts.ignore(missing(ids["user"]), "no user, and so no session")
    if "session" not in ids:
        return ids["user"]
    return pc.binary_join_element_wise(text(ids["user"]), text(ids["session"]), "_")


def _times(cells: pa.RecordBatch, plan: Plan, verdicts: Verdicts) -> Ints:
    column, style, reading = time_cells(cells, plan.roles), plan.style, plan.reading
    time = parse_times(column, style)
    if not style.unit and (time == UNREADABLE).any():  # The first rows may have had no numbers.
        time = parse_times(column, time_style(column, reading, style.date_order))
    if (is_unreadable := time == UNREADABLE).any():
        spelled = text(column)
        verdicts.reject(missing(spelled), reasons.NO_TIME, spelled)
        verdicts.reject(is_unreadable & matches(spelled, _DAMAGED), reasons.DAMAGED_TIME, spelled)
        verdicts.reject(is_unreadable, reasons.BAD_TIME, spelled)
    if plan.roles.offset:
        offsets = parse_offsets(cells[plan.roles.offset])
        verdicts.reject(offsets == UNREADABLE, reasons.BAD_TIME, cells[plan.roles.offset])
        time = time + offsets
    if reading.since:
        verdicts.ignore(time < _midnight(reading.since, 0, style.zone), "before the first day")
    if reading.until:
        verdicts.ignore(time >= _midnight(reading.until, 1, style.zone), "after the last day")
    return time


def _midnight(day: date, days_later: int, zone: str) -> int:
    local = ((day - date(1970, 1, 1)).days + days_later) * DAY
    zoned = int(from_local(np.array([local]), zone)[0])
    return local if zoned == UNREADABLE else zoned
