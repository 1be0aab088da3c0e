"""A batch of rows becomes a batch of events, and each row gets a status."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Flags, Ints
from recsys.data.cells import as_ids, by_distinct, is_digits, matches, missing, tally, text
from recsys.data.types import EVENT_TYPES, ORDER
from recsys.ingest import reasons
from recsys.ingest.formats.raw_table import RowBatch
from recsys.ingest.planning.meanings import REFUNDS, event_key, is_void, is_yes
from recsys.ingest.planning.placeholders import without_placeholders
from recsys.ingest.planning.plan import Plan
from recsys.ingest.planning.time_style import row_times, time_cells
from recsys.ingest.receipt import RETURNS, RowCounts
from recsys.ingest.rows.by_file import GRAIN_ROWS, counts_by_file
from recsys.ingest.rows.coding import TextBatch, as_dictionary, compact, encode, is_compact
from recsys.ingest.rows.sessions import NO_SESSION
from recsys.ingest.rows.status import RowStatus
from recsys.ingest.times import DAY, UNREADABLE, from_local, parse_offsets

_IGNORED, _UNKNOWN, _BLANK = -1, -2, -3  # Beside the codes of the event types.
_CODES = {"ignored": _IGNORED} | {str(name): code for code, name in enumerate(EVENT_TYPES)}
_NO_ITEM = pa.array(["(not set)", "null", "(null)", "undefined", "\\n", "nan", "<na>"])
_ROUNDED = r"^-?\d(?:[.,]\d+)?[eE]\+\d+$"
_DAMAGED = rf"{_ROUNDED}|^#(?:N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|##+)$"
_NOT_ZERO = r"[1-9\x{ff11}-\x{ff19}]"
_NEGATIVE = rf"^[-−\x{{ff0d}}(].*{_NOT_ZERO}|{_NOT_ZERO}.*-$"


@dataclass(frozen=True)
class EventBatch:
    """The kept rows of a batch."""

    session: pa.Array  # Or the user, where sessions are yet to be derived.
    item: pa.Array
    time: Ints | None
    type: Ints
    user: TextBatch | None
    item_name: TextBatch | None
    extras: dict[str, TextBatch]
    is_event: Flags  # For each row of the batch, the broken ones too.
    bereft: pa.Array  # The ids of the sessions that lost a row, but not to a filter.
    counts: list[RowCounts]  # One for each of the table's files.
    done: float


def interpret(plan: Plan, rows: RowBatch, has_room: Callable[[], bool] = bool) -> EventBatch:
    """While memory `has_room`, the extra columns are left as they were read."""
    cells, roles, status = rows.cells, plan.roles, RowStatus(rows, plan.table.name)
    named = (role for role in ("item", "session", "user") if getattr(roles, role))
    ids = {role: row_ids(cells, plan, role) for role in named}
    kind, names = _types(cells, plan)
    _ignore_other_events(kind, names, missing(ids["item"]), plan, status)
    is_negative = _is_negative(cells, plan)
    status.ignore(is_negative, "a return (negative quantity)")
    is_called_off = _ignore_void(cells, kind, plan, status)
    time = row_times(cells, roles, plan.style, plan.reading) if roles.time else None
    is_unwanted = _filter(cells, ids, time, plan, status)

    status.reject(missing(ids["item"]), reasons.NO_ITEM, cells[roles.item])
    session = _sessions(ids, cells, plan, status)
    for column in ids.values():
        if not is_digits(column):
            status.reject(matches(column, _DAMAGED), reasons.DAMAGED_ID, column)
    if time is not None and (is_unreadable := time == UNREADABLE).any():
        _reject_times(is_unreadable, cells, plan, status)
    status.reject(kind == _BLANK, reasons.NO_TYPE, names)

    is_whole = status.kept.all()

    def kept(column: pa.Array) -> pa.Array:
        return column if is_whole else column.filter(status.kept)

    def kept_text(name: str) -> TextBatch:
        return TextBatch(cells[name], None if is_whole else status.kept)

    counts = status.counts()
    counts.unknown_names = tally(names.filter(status.kept & (kind == _UNKNOWN)))
    counts.event_keys = set(map(event_key, names.dictionary.to_pylist()))
    times = np.zeros(len(cells), np.int64) if time is None else time
    counts.time_grain = int(np.gcd.reduce(times[:GRAIN_ROWS][status.kept[:GRAIN_ROWS]]))
    if is_called_off.any():
        keys = (text(each.filter(is_called_off)).to_pylist() for each in (session, ids["item"]))
        counts.void = list(zip(*keys, times[is_called_off].tolist(), strict=True))
    is_return = _is_return(is_negative, kind, names, plan)
    if is_return.any():
        is_return &= ~is_unwanted & (times != UNREADABLE)
        counts.returns = [_returns(cells.filter(is_return), times[is_return], plan)]
    bereft = text(session.filter(~status.kept & ~is_unwanted).unique()).drop_null()
    extras, file_counts = {name: kept_text(name) for name in plan.extra_columns}, [counts]
    if plan.table.files:
        marks = times * status.kept, is_called_off, is_return
        file_counts = counts_by_file(counts, rows, plan.table.names, *marks)
    return EventBatch(
        session=encode(kept(session)),
        item=encode(kept(ids["item"])),
        time=time if time is None or is_whole else time[status.kept],
        type=kind if is_whole else kind[status.kept],
        user=TextBatch(as_dictionary(kept(ids["user"])), is_coded=True) if roles.user else None,
        item_name=kept_text(roles.item_name).coded() if roles.item_name else None,
        extras=extras if has_room() else {name: each.coded() for name, each in extras.items()},
        is_event=status.is_event(),
        bereft=bereft.filter(~matches(bereft, _DAMAGED)),
        counts=file_counts,
        done=rows.done,
    )


def row_ids(cells: pa.RecordBatch, plan: Plan, role: str) -> pa.Array:
    """Each row's item, session, user or order, as the log spells it; null where there is none."""
    column, others = cells[getattr(plan.roles, role)], plan.conventions.placeholders.get(role, [])
    if is_digits(column):
        column = compact(column)
        if role == "item" or (is_compact(column) and not others):
            return column
    ids = as_ids(column)
    if role != "item":
        return without_placeholders(ids, others)
    ids = pc.if_else(pc.is_in(pc.ascii_lower(ids), _NO_ITEM), None, ids)
    if ids.null_count and plan.roles.item_name and plan.roles.has_order_lines:
        return pc.coalesce(ids, _ids_of_names(text(cells[plan.roles.item_name]), plan))
    return ids


def _ids_of_names(names: pa.Array, plan: Plan) -> pa.Array:
    """A line without an id takes the id that its name has elsewhere, or else that name."""
    coded, known = names.dictionary_encode(), plan.conventions.item_of_name
    ids = [known.get(name, name) for name in coded.dictionary.to_pylist()]
    return pa.array(ids, pa.string()).take(coded.indices)


def _types(cells: pa.RecordBatch, plan: Plan) -> tuple[Ints, pa.DictionaryArray]:
    """Each row's type code, and its event name."""
    roles = plan.roles
    if not roles.type:
        kind = np.full(len(cells), _CODES[plan.conventions.meanings["click"]], np.int8)
        if roles.order:
            kind[~missing(row_ids(cells, plan, "order"))] = ORDER
        elif roles.quantity:
            kind[matches(text(cells[roles.quantity]), _NOT_ZERO)] = ORDER
        return kind, pa.DictionaryArray.from_arrays(np.zeros(len(cells), np.int8), ["click"])
    coded = by_distinct(cells[roles.type])
    names, meanings = as_ids(coded.dictionary).fill_null(""), plan.conventions.meanings
    kinds = [
        _CODES.get(meanings.get(event_key(name), ""), _UNKNOWN if name else _BLANK)
        for name in names.to_pylist()
    ]
    kind = np.array(kinds, np.int8).take(np.asarray(coded.indices))
    return kind, pa.DictionaryArray.from_arrays(coded.indices, names, safe=False)


def _ignore_other_events(
    kind: Ints, names: pa.DictionaryArray, lacks_item: Flags, plan: Plan, status: RowStatus
) -> None:
    codes = np.asarray(names.indices)
    if lacks_item.any():
        keys = map(event_key, names.dictionary.to_pylist())
        is_on_page = np.array([key in plan.conventions.page_events for key in keys])[codes]
        is_other = is_on_page | (kind == _UNKNOWN) | (kind == _IGNORED)
        status.ignore(lacks_item & is_other, "another event, about no item")
    for code in np.unique(codes[kind == _IGNORED]):
        status.ignore(codes == code, f"event '{names.dictionary[code]}' is set to ignored")


def _is_negative(cells: pa.RecordBatch, plan: Plan) -> Flags:
    if plan.reading.keep_returns or not plan.roles.quantity:
        return np.zeros(len(cells), np.bool_)
    return matches(text(cells[plan.roles.quantity]), _NEGATIVE)


def _is_return(is_negative: Flags, kind: Ints, names: pa.DictionaryArray, plan: Plan) -> Flags:
    """A negative quantity of another event, as of a cart, sends nothing back."""
    is_return = is_negative & (kind == ORDER) if plan.roles.type else is_negative
    is_refund = np.array([event_key(name) in REFUNDS for name in names.dictionary.to_pylist()])
    if plan.reading.keep_returns or not is_refund.any():
        return is_return
    return np.where(is_refund[np.asarray(names.indices)], (kind < 0) | is_negative, is_return)


def _returns(cells: pa.RecordBatch, time: Ints, plan: Plan) -> pa.Table:
    roles, blank = plan.roles, pa.nulls(len(cells), pa.string())
    ids = [
        text(row_ids(cells, plan, role)) if getattr(roles, role) else blank
        for role in ("user", "order", "item")
    ]
    quantity = text(cells[roles.quantity]) if roles.quantity else blank
    return pa.table([*ids, quantity, time], schema=RETURNS)


def _ignore_void(cells: pa.RecordBatch, kind: Ints, plan: Plan, status: RowStatus) -> Flags:
    """Returns the rows of void orders."""
    is_called_off = np.zeros(len(cells), np.bool_)
    if plan.reading.keep_returns:
        return is_called_off
    said = ((plan.conventions.states, is_void), (plan.conventions.void_flags, is_yes))
    for columns, says_void in said:
        for name in columns:
            is_called_off |= says_void(cells[name]) & (kind == ORDER) & status.kept
            status.ignore(is_called_off, f"a failed, cancelled or refunded order, by {name}")
    return is_called_off


def _filter(
    cells: pa.RecordBatch,
    ids: dict[str, pa.Array],
    time: Ints | None,
    plan: Plan,
    status: RowStatus,
) -> Flags:
    """Ignore the rows that the user does not want, and say which they are."""
    reading, unwanted = plan.reading, []
    for each in plan.filters:
        if side_table := each.side_table:
            rows = side_table.rows_of(text(ids[side_table.role]))
            values = text(side_table.columns[each.column]).take(rows)
        else:
            values = cells[each.column]
        fails, found = each.apply(values)
        status.filter_values |= found
        unwanted.append((fails, f"the filter on {each.column}"))
    if time is not None and reading.since:
        is_early = time < _midnight(reading.since, 0, plan.style.zone)
        unwanted.append((is_early & (time != UNREADABLE), "before the first day"))
    if time is not None and reading.until:
        is_late = time >= _midnight(reading.until, 1, plan.style.zone)
        unwanted.append((is_late, "after the last day"))
    is_unwanted = np.zeros(len(cells), np.bool_)
    for flagged, reason in unwanted:
        status.ignore(flagged, reason)
        is_unwanted |= flagged
    return is_unwanted


def _sessions(
    ids: dict[str, pa.Array], cells: pa.RecordBatch, plan: Plan, status: RowStatus
) -> pa.Array:
    if "session" not in ids:
        status.ignore(missing(ids["user"]), "no user, and so no session")
        return ids["user"]
    session, lacks_id = ids["session"], missing(ids["session"])
    if plan.conventions.has_sessions_per_user:
        status.ignore(missing(ids["user"]), "no user, and so no session")
        session = pc.binary_join_element_wise(text(ids["user"]), text(session), "_")
    if plan.roles.scope:
        session = pc.binary_join_element_wise(as_ids(cells[plan.roles.scope]), text(session), "_")
    if lacks_id.any() and "user" in ids and plan.roles.time:
        session = pc.if_else(lacks_id & ~missing(ids["user"]), NO_SESSION, text(session))
    status.reject(missing(session), reasons.NO_SESSION, cells[plan.roles.session])
    return session


def _reject_times(flagged: Flags, cells: pa.RecordBatch, plan: Plan, status: RowStatus) -> None:
    spelled = text(time_cells(cells, plan.roles))
    status.reject(missing(spelled), reasons.NO_TIME, spelled)
    status.reject(flagged & matches(spelled, _DAMAGED), reasons.DAMAGED_TIME, spelled)
    if offset := plan.roles.offset:
        status.reject(parse_offsets(cells[offset]) == UNREADABLE, reasons.BAD_TIME, cells[offset])
    status.reject(flagged, reasons.BAD_TIME, spelled)


def _midnight(day: date, days_later: int, zone: str) -> int:
    local = ((day - date(1970, 1, 1)).days + days_later) * DAY
    zoned = int(from_local(np.array([local]), zone)[0])
    return local if zoned == UNREADABLE else zoned
