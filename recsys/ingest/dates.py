"""Calendar dates and time zones as people write them. A log has few, so plain Python will do."""

import re
from calendar import Month
from datetime import date

from recsys.ingest.settings import DATE_ORDERS, DateOrder

_WEEKDAY = re.compile(r"\b(mon|tue|wed|thu|fri|sat|sun)[a-z]*\b|\(?[월화수목금토일](요일\)?|\))")
_PUNCTUATION = re.compile(r"(?<=[0-9])(st|nd|rd|th)\b|[-/.,년월일年月日]")
_ZONE_HOURS = {
    "z": 0, "utc": 0, "gmt": 0, "kst": 9, "jst": 9, "cet": 1, "cest": 2,
    "est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7,
}  # fmt: skip
_OFFSET = re.compile(r"(?:utc|gmt)? ?([-+])([01]?[0-9])(?::?([0-5][0-9]))?(?: .*|\[.*)?")
_EPOCH = date(1970, 1, 1)


def readings(text: str) -> dict[DateOrder, int]:
    """The day since 1970 that a date means, under each order of its parts that can read it.

    >>> readings("1970년 1월 3일"), readings("13/01/1970"), readings("01/02/1970")
    ({'dmy': 2, 'mdy': 2, 'ymd': 2}, {'dmy': 12}, {'dmy': 31, 'mdy': 1})
    """
    parts = _PUNCTUATION.sub(" ", _WEEKDAY.sub(" ", text.lower())).split()
    if len(parts) == 1 and len(digits := parts[0]) == 8:
        parts = [digits[:4], digits[4:6], digits[6:]]
    if len(parts) != 3:
        return {}
    days = {
        order: day
        for order in DATE_ORDERS
        if (day := _day(*(parts[order.index(letter)] for letter in "ymd"))) is not None
    }
    # A year in front or a month's name leaves no doubt, whatever order other dates are in.
    if days and (len(parts[0]) == 4 or not "".join(parts).isdecimal()):
        return dict.fromkeys(DATE_ORDERS, next(iter(days.values())))
    return days


def day_number(text: str, order: DateOrder | None) -> int | None:
    """None if the date is unreadable, or if its meaning hangs on an order that is not given."""
    days = readings(text)
    if order:
        return days.get(order)
    return next(iter(days.values())) if len(set(days.values())) == 1 else None


def zone_minutes(text: str) -> int | None:
    """
    >>> zone_minutes("+05:30"), zone_minutes("gmt-0400 (edt)"), zone_minutes("kst")
    (330, -240, 540)
    """
    if match := _OFFSET.fullmatch(text):
        return int(f"{match[1]}1") * (60 * int(match[2]) + int(match[3] or 0))
    hours = _ZONE_HOURS.get(text.strip("()"))
    return None if hours is None else 60 * hours


def _day(year: str, month: str, day: str) -> int | None:
    if len(month) >= 3:
        month = next((str(each.value) for each in Month if each.name.lower().startswith(month)), "")
    if len(year) not in (2, 4) or len(day) > 2 or not (year + month + day).isdecimal():
        return None
    try:
        century = 0 if len(year) == 4 else 2000 if int(year) < 70 else 1900
        return (date(century + int(year), int(month), int(day)) - _EPOCH).days
    except ValueError:
        return None
