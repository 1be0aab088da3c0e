"""The time zones that a list offers."""

from functools import cache
from zoneinfo import available_timezones


@cache
def time_zones(first: str) -> list[str]:
    places = (zone for zone in available_timezones() if "/" in zone and zone[:4] != "Etc/")
    return list(dict.fromkeys([first, "UTC", *sorted(places)]))
