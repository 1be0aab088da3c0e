"""Work out how a table writes its times: the unit, the date's order, and any second column."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Ints
from recsys.data.cells import matches, missing, text
from recsys.ingest.dates import readings
from recsys.ingest.formats.raw_table import LINES_PER_FILE, RawTable
from recsys.ingest.planning.mapping import Roles
from recsys.ingest.questions import WhichColumn, WhichDateOrder, WhichTimeUnit
from recsys.ingest.settings import DATE_ORDERS, DateOrder, Reading, TimeUnit
from recsys.ingest.times import (
    DIGIT_DATE,
    NO_DAY,
    TICKS_IN,
    TIME_OF_DAY,
    UNREADABLE,
    TimeStyle,
    numbers_in,
    parse_offsets,
    parse_times,
    stamp_parts,
)

_SAMPLE = 2_000
_UNITS: tuple[tuple[float, TimeUnit], ...] = ((1e11, "s"), (1e14, "ms"), (1e17, "us"))
_SPREADSHEET_DAYS = (32_874, 54_789)  # From 1990 to 2050.
_REAL_EPOCH = 3e14  # From 1979 on, a count is a date; below, it may be time since the log began.


def time_cells(cells: pa.RecordBatch, roles: Roles) -> pa.Array:
    """The time column, after the date column if that is apart."""
    if not roles.date:
        return cells[roles.time]
    day = pc.replace_substring_regex(text(cells[roles.date]), r"[ T]00:00:00(?:\.0+)?$", "")
    clock = pc.replace_substring_regex(text(cells[roles.time]), NO_DAY, "")
    return pc.binary_join_element_wise(day, clock, " ")


def row_times(cells: pa.RecordBatch, roles: Roles, style: TimeStyle, reading: Reading) -> Ints:
    """Each row's time, from its date, time and offset; or UNREADABLE."""
    column = time_cells(cells, roles)
    time = parse_times(column, style)
    if not style.unit and (time == UNREADABLE).any():  # The first rows may have had no numbers.
        time = parse_times(column, time_style(column, reading, style.date_order))
    if not roles.offset:
        return time
    offsets = parse_offsets(cells[roles.offset])
    return np.where((time == UNREADABLE) | (offsets == UNREADABLE), UNREADABLE, time + offsets)


def settle_date_column(table: RawTable, roles: Roles) -> Roles:
    """The roles, with a date column only if the time column needs one."""
    if not roles.time:
        return roles.replace(date=None, offset=None)
    sample = _sample(table, roles.replace(date=None))
    if 2 * matches(sample, TIME_OF_DAY).sum() > len(sample):
        if roles.date:
            return roles
        raise WhichColumn(
            f"'{roles.time}' in {table.name} holds only a time of day. Choose the column that "
            "holds the date too (--column date=NAME)."
        )
    if roles.date and 2 * matches(sample, r"^\d{1,8}$").sum() > len(sample):
        raise WhichColumn(
            f"'{roles.time}' in {table.name} holds small numbers beside the date '{roles.date}'. "
            "If they are milliseconds after it, choose them as the offset (--column offset=NAME); "
            "if they are the whole time, choose no date (--column date=)."
        )
    return roles.replace(date=None)


def time_style(cells: pa.Array, reading: Reading, date_order: DateOrder | None) -> TimeStyle:
    """The style that some of a column's cells suggest. Without numbers, there is no unit."""
    style = TimeStyle(reading.time_zone, reading.time_unit, date_order=date_order)
    sample = _spread(cells)
    numbers = numbers_in(sample).drop_null()
    if not len(numbers):
        return style
    if not style.unit and matches(numbers, DIGIT_DATE).mean() > 0.95:
        return replace(style, has_digit_dates=True)
    values = np.sort(np.asarray(numbers.cast(pa.float64())))
    usual = values[len(values) // 2]
    if 2 * len(numbers) <= len(sample) and usual * TICKS_IN["s"] < _REAL_EPOCH:
        return style if style.unit else replace(style, unit="s", earliest=int(_REAL_EPOCH))
    low, high = _SPREADSHEET_DAYS
    if not style.unit and np.mean((values > low) & (values < high)) > 0.95:
        raise WhichTimeUnit(numbers[0].as_py())
    unit = style.unit or next((unit for bound, unit in _UNITS if usual < bound), "ns")
    moment = usual * TICKS_IN[unit]
    if moment <= _REAL_EPOCH:
        return replace(style, unit=unit)
    return replace(style, unit=unit, earliest=int(moment / 4), has_mixed_units=not style.unit)


def mixes_styles(table: RawTable, roles: Roles) -> bool:
    """Whether its files differ in having text, times of day, or numbers of some length."""
    if not (table.files and roles.time):
        return False
    cells = text(table.sample.cells[roles.time])
    files = table.sample.lines[~missing(cells)] // LINES_PER_FILE
    firsts = cells.drop_null().take(np.unique(files, return_index=True)[1])
    digits = pc.binary_length(pc.replace_substring_regex(numbers_in(firsts), r"\..*", ""))
    kinds = np.asarray(pc.max_element_wise(digits, 7, skip_nulls=False).fill_null(0))
    return len(np.unique(kinds + matches(firsts, TIME_OF_DAY))) > 1


def needs_date_order(table: RawTable, roles: Roles) -> bool:
    return bool(roles.time and _open_dates(_sample(table, roles)))


def find_date_order(columns: Iterable[pa.Array]) -> DateOrder | None:
    """The one order that reads every date, since a single 13th settles it for all the rest."""
    dates: dict[str, dict[DateOrder, int]] = {}
    for cells in columns:
        dates |= _open_dates(text(cells))
    if not dates:
        return None
    orders = [order for order in DATE_ORDERS if all(order in days for days in dates.values())]
    for date, days in dates.items():
        if len({days[order] for order in orders}) != 1:
            possible = [o for o in DATE_ORDERS if any(o in days for days in dates.values())]
            raise WhichDateOrder(date, orders or possible)
    return orders[0]


def _open_dates(cells: pa.Array) -> dict[str, dict[DateOrder, int]]:
    """The readings of each date that depends on the order of its parts."""
    cells = cells.unique()
    dates = stamp_parts(cells.filter(matches(cells, r"^\D*\d\d?\D")))["date"].unique()
    found = {date: readings(date) for date in dates.to_pylist()}
    return {
        date: days
        for date, days in found.items()
        if days and (len(days) < len(DATE_ORDERS) or len(set(days.values())) > 1)
    }


def _sample(table: RawTable, roles: Roles) -> pa.Array:
    return _spread(time_cells(table.sample.cells, roles))


def _spread(cells: pa.Array) -> pa.Array:
    return text(cells.take(np.arange(0, len(cells), 1 + len(cells) // _SAMPLE))).drop_null()
