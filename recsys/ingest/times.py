"""Cells become microseconds since 1970 in UTC."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd

from recsys.core.arrays import Array, Flags, Ints
from recsys.core.files import is_within
from recsys.data.cells import flags, is_digits, matches, missing, text
from recsys.data.types import MICROSECONDS
from recsys.ingest.dates import day_number, zone_minutes
from recsys.ingest.settings import DateOrder, TimeUnit

UNREADABLE = np.iinfo(np.int64).min
DAY = 86_400 * MICROSECONDS
LATEST = 84_006 * DAY  # The year 2200.
TICKS_IN = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3, "days": float(DAY)}
_EPOCH_UNITS: tuple[TimeUnit, ...] = ("s", "ms", "us", "ns")
_SPREADSHEET_1970 = 25_569  # Days.

DIGIT_DATE = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)(?:([0-2]\d)([0-5]\d)([0-5]\d)?)?$"
NO_DAY = r"^1899-12-3[01] "  # A workbook's way to write a time of day.
TIME_OF_DAY = rf"^(?:\D+ ?)?\d\d?(?::|시)|{NO_DAY}"
# An exponent is fine as long as ten digits, which reach the second, are left.
_NUMBER = r"^\d{1,19}(?:\.\d*)?$|^\d\.\d{9,}[eE]\+?\d\d?$"
_GROUPED = r"^\d{1,3}(?:[,.'\pZ]\d{3}){2,}$|^\d{1,3}[,'\pZ]\d{3}$"
_HALF_DAY = r"[ap]\.? ?m\.?|오전|오후|午前|午後"
_STAMP = (
    rf"^(?P<date>.*?)(?:(?:[ t_:]| at )(?:(?P<before>{_HALF_DAY}) ?)?"
    r"(?P<hour>\d\d?)(?::|시 ?|h)(?P<minute>\d\d?)"
    r"(?:(?::|분 ?)(?:(?P<second>\d\d?)초?(?:[.,](?P<fraction>\d+))?)?)?"
    rf" ?(?P<after>{_HALF_DAY})? ?(?P<zone>.*))?$"
)


@dataclass(frozen=True)
class TimeStyle:
    """What a column's cells do not say for themselves."""

    zone: str = "UTC"
    unit: TimeUnit | None = None
    earliest: int = 0  # An earlier number is a placeholder, or was cut off.
    date_order: DateOrder | None = None
    has_digit_dates: bool = False  # 20240331 is a date, not a count.
    has_mixed_units: bool = False  # A count that is no likely time in `unit` may be in another.


def parse_times(cells: pa.Array, style: TimeStyle) -> Ints:
    """Each cell's time, or UNREADABLE."""
    if pa.types.is_timestamp(cells.type):
        times = _from_timestamps(cells, style.zone)
    elif is_digits(cells) and style.unit and (counted := _from_integers(cells, style)) is not None:
        times = counted
    else:
        times = _from_text(text(cells), style)
    if is_within(times, 0, LATEST):
        return times
    return np.where((times >= 0) & (times < LATEST), times, UNREADABLE)


def numbers_in(cells: pa.Array) -> pa.Array:
    """The text cells that are plain numbers, spelled so that Arrow reads them; null elsewhere."""
    if (is_grouped := matches(cells, _GROUPED)).any():
        cells = pc.if_else(is_grouped, pc.replace_substring_regex(cells, r"\D", ""), cells)
    cells = pc.replace_substring(cells, ",", ".")
    return pc.if_else(matches(cells, _NUMBER), cells, None)


def parse_offsets(cells: pa.Array) -> Ints:
    """Microseconds from a count of milliseconds of less than a year, or UNREADABLE."""
    spelled = text(cells)
    if not is_digits(spelled):
        spelled = pc.replace_substring_regex(spelled, r"[,.'\pZ](\d{3})\b", r"\1")  # Thousands.
        spelled = pc.if_else(matches(spelled, r"^\d+(?:\.\d+)?(?:[eE]\+?0?\d)?$"), spelled, None)
    micros = np.asarray(spelled.cast(pa.float64()).fill_null(np.inf)) * 1000
    return np.rint(np.where(micros < 366 * DAY, micros, UNREADABLE)).astype(np.int64)


def stamp_parts(cells: pa.Array) -> dict[str, pa.Array]:
    """The date, the pieces of the time of day, and the zone of each text cell."""
    spaced = pc.replace_substring_regex(pc.utf8_lower(cells), r"[\s\pZ]+", " ")
    parts = pc.extract_regex(spaced, _STAMP)
    return {
        field.name: part.fill_null("")
        for field, part in zip(parts.type, parts.flatten(), strict=True)
    }


def _from_text(cells: pa.Array, style: TimeStyle) -> Ints:
    if style.has_digit_dates:
        cells = pc.replace_substring_regex(cells, DIGIT_DATE, r"\1-\2-\3 0\4:0\5:0\6")
        cells = pc.replace_substring_regex(cells, r"([ :])0(\d\d)", r"\1\2")
    if (stamps := _as_iso(cells)) is not None:
        return _from_timestamps(stamps, style.zone)
    distinct = cells.fill_null("").dictionary_encode()
    numbers = numbers_in(distinct.dictionary)
    times = np.full(len(numbers), UNREADABLE)
    is_text = missing(numbers)
    times[is_text] = _from_stamps(distinct.dictionary.filter(is_text), style)
    if style.unit:
        times[~is_text] = _from_numbers(numbers.drop_null(), style)
    return times.take(np.asarray(distinct.indices, np.int32))


def _as_iso(cells: pa.Array) -> pa.Array | None:
    """Arrow's own reading of ISO 8601, which is many times quicker, if it takes every cell."""
    if len(cells) and str(cells[0]).endswith(" UTC"):
        cells = pc.replace_substring(cells, " UTC", "Z")
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            cells[:100].cast(kind)  # Failing is slow, so fail on a few.
            return cells.cast(kind)
    return None


def _from_timestamps(cells: pa.Array, zone: str) -> Ints:
    micros = cells.cast(pa.timestamp("us", cells.type.tz), safe=False).cast(pa.int64())
    times = np.asarray(micros.fill_null(UNREADABLE))
    return times if cells.type.tz else from_local(times, zone)


def _from_integers(cells: pa.Array, style: TimeStyle) -> Ints | None:
    try:
        counts = np.asarray(cells.cast(pa.int64()))
    except pa.ArrowInvalid:
        return None
    return _from_counts(counts, style)


def _from_numbers(numbers: pa.Array, style: TimeStyle) -> Ints:
    times = _from_counts(np.asarray(numbers.cast(pa.float64())), style)
    # A float cannot hold every count of nanoseconds.
    is_whole = flags(pc.ascii_is_decimal(numbers))
    times[is_whole] = _from_counts(np.asarray(numbers.filter(is_whole).cast(pa.uint64())), style)
    return times


def _from_counts(counts: Array, style: TimeStyle) -> Ints:
    assert style.unit
    ticks = TICKS_IN[style.unit]
    if style.unit == "days":  # Rounded to the millisecond, which is all that a spreadsheet keeps.
        millis = np.rint((np.clip(counts, 0, 1e6) - _SPREADSHEET_1970) * (ticks / 1000))
        return from_local(millis.astype(np.int64) * 1000, style.zone)
    low, high = style.earliest / ticks, LATEST / ticks
    if not is_within(counts, low, high):
        times, is_likely = np.full(len(counts), UNREADABLE), (counts >= low) & (counts < high)
        times[is_likely] = _from_counts(counts[is_likely], style)
        for unit in _EPOCH_UNITS if style.has_mixed_units else ():
            other, is_open = replace(style, unit=unit, has_mixed_units=False), times == UNREADABLE
            times[is_open] = _from_counts(counts[is_open], other)
        return times
    if counts.dtype.kind == "f":
        return np.asarray(np.rint(counts * ticks), np.int64)
    return np.asarray(counts // 1000 if style.unit == "ns" else counts * int(ticks), np.int64)


def _from_stamps(cells: pa.Array, style: TimeStyle) -> Ints:
    parts = stamp_parts(cells)
    day, has_day = _look_up(parts["date"], partial(day_number, order=style.date_order))
    zone, has_zone = _look_up(parts["zone"], zone_minutes)
    hour, minute, second = (_integers(parts[name]) for name in ("hour", "minute", "second"))
    fraction = pc.utf8_rpad(pc.utf8_slice_codeunits(parts["fraction"], 0, 6), 6, "0")
    half = pc.binary_join_element_wise(parts["before"], parts["after"], "")
    has_half, is_late = flags(pc.not_equal(half, "")), matches(half, "p|후|後")
    is_sound = has_day & (hour < 24) & (minute < 60) & (second <= 60)
    is_sound &= (has_zone | flags(pc.equal(parts["zone"], ""))) & (
        ~has_half | is_late | (hour <= 12)
    )
    hour = np.where(has_half, hour % 12 + 12 * is_late, hour)
    seconds = ((day * 24 + hour) * 60 + minute - zone) * 60 + second
    times = np.where(is_sound, seconds * MICROSECONDS + _integers(fraction), UNREADABLE)
    return np.where(has_zone, times, from_local(times, style.zone))


def _integers(digits: pa.Array) -> Ints:
    return np.asarray(pc.utf8_lpad(digits, 1, "0").cast(pa.int64()))


def _look_up(cells: pa.Array, read: Callable[[str], int | None]) -> tuple[Ints, Flags]:
    """Read each distinct cell once. Gives the values, and which cells have one."""
    distinct = cells.dictionary_encode()
    values = pa.array(map(read, distinct.dictionary.to_pylist()), pa.int64())
    values = values.take(distinct.indices)
    return np.asarray(values.fill_null(0)), ~missing(values)


def from_local(times: Ints, zone: str) -> Ints:
    """Wall-clock times in a zone as UTC. An hour that comes twice is taken as the first."""
    if zone == "UTC":
        return times
    likely = np.where((times > -DAY) & (times < LATEST), times, UNREADABLE)  # That is also NaT.
    local = pd.DatetimeIndex(likely.view("datetime64[us]"))
    zoned = local.tz_localize(zone, np.ones(len(local), bool), "shift_forward")
    return np.asarray(zoned.tz_convert(None)).view(np.int64)
