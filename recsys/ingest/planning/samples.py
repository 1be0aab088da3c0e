"""What a column's first values say about its role."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Flags, Ints
from recsys.data.cells import as_ids, matches, missing, tally, without_blank_words
from recsys.ingest.aliases import role_fit
from recsys.ingest.planning.meanings import KNOWN_EVENTS, event_key, is_order_state, is_void
from recsys.ingest.planning.placeholders import is_zero_nobody, without_placeholders
from recsys.ingest.settings import DATE_ORDERS, Meaning
from recsys.ingest.times import DAY, DIGIT_DATE, TIME_OF_DAY, UNREADABLE, TimeStyle, parse_times

_PLAUSIBLE = (9_131 * DAY, 25_567 * DAY)  # From 1995 to 2040.
_MOST = 0.9


@dataclass(frozen=True, eq=False)
class Sample:
    """The first cells of a column. Each fact is worked out when it is asked for."""

    name: str
    cells: pa.Array

    @cached_property
    def text(self) -> pa.Array:
        return without_blank_words(as_ids(self.cells))

    @cached_property
    def values(self) -> pa.Array:
        """The cells that are filled."""
        return self.text.drop_null()

    @cached_property
    def has_id(self) -> Flags:
        """The rows that name somebody."""
        zero = ["0"] if is_zero_nobody(self.values) else []
        return ~missing(without_placeholders(self.text, zero))

    @cached_property
    def n_distinct(self) -> int:
        return len(self.values.unique())

    @property
    def repeats(self) -> bool:
        return self.n_distinct < len(self.values)

    def mostly(self, pattern: str) -> bool:
        return bool(len(self.values) and matches(self.values, pattern).mean() > _MOST)

    @cached_property
    def is_counter(self) -> bool:
        """Whether it numbers the rows: 1, 2, 3, or 10, 20, 10 where each order starts again."""
        if len(self.values) < 3 or not matches(self.values, r"^\d{1,18}$").all():
            return False
        numbers = np.asarray(self.values.cast(pa.int64()))
        steps = np.diff(numbers)[numbers[1:] != numbers[0]]
        return bool(len(steps) and steps[0] > 0 and (steps == steps[0]).all())

    @cached_property
    def is_flag(self) -> bool:
        return self.mostly(r"(?i)^(?:[01]|true|false|yes|no|[tfyn])$")

    @cached_property
    def is_rating(self) -> bool:
        return self.mostly(r"^[0-5](?:[.,][05])?$")

    @cached_property
    def is_clock(self) -> bool:
        """Whether it holds a time of day alone."""
        return self.mostly(TIME_OF_DAY)

    @cached_property
    def times(self) -> Ints:
        """Each row's time in whatever way reads it, or UNREADABLE. Good enough to compare."""
        is_digit_date = self.mostly(DIGIT_DATE)
        styles = (
            TimeStyle("UTC", "s", _PLAUSIBLE[0], order, is_digit_date, has_mixed_units=True)
            for order in (DATE_ORDERS if self.mostly(r"^\d\d?\D") else (None,))
        )
        times = np.max([parse_times(self.text, style) for style in styles], axis=0)
        return np.where(times < _PLAUSIBLE[1], times, UNREADABLE)

    @cached_property
    def is_time(self) -> bool:
        if not self.mostly(r"\d.*\d.*\d.*\d"):
            return False
        return bool((self.times != UNREADABLE).sum() > _MOST * len(self.values))

    @property
    def may_count_days(self) -> bool:
        """Whether it holds what a spreadsheet makes of a date."""
        return self.mostly(r"^[34]\d{4}(?:[.,]\d+)?$")

    @cached_property
    def has_clock(self) -> bool:
        """Whether its times are finer than days."""
        return bool((self.times[self.times != UNREADABLE] % DAY).any())

    @cached_property
    def meanings(self) -> dict[Meaning, float]:
        """The share of its rows that name each known kind of event."""
        shares: dict[Meaning, float] = {}
        for name, count in tally(self.values).items() if self.n_distinct < 200 else ():
            if meaning := KNOWN_EVENTS.get(event_key(name)):
                shares[meaning] = shares.get(meaning, 0) + count / len(self.values)
        return shares

    @cached_property
    def holds_order_states(self) -> bool:
        if not 0 < self.n_distinct < 30:
            return False
        is_named_so = role_fit(self.name, "status") and is_void(self.values).any()
        return bool(is_named_so or is_order_state(self.values).mean() > 0.6)

    def partners(self, other: Sample) -> pa.Table:
        """Each `value`, and the `count` of different ids that `other` has beside it."""
        pairs = pa.table({"value": self.text, "other": other.text})
        pairs = pairs.filter(~missing(self.text) & other.has_id)
        counts = pairs.group_by("value").aggregate([("other", "count_distinct")])
        return counts.rename_columns({"other_count_distinct": "count"})

    def decides(self, other: Sample) -> bool:
        """Whether rows that agree here nearly always agree in `other`."""
        counts = np.asarray(self.partners(other)["count"])
        return bool(len(counts) and (counts == 1).mean() > _MOST)

    def lifetime(self, times: Ints) -> float:
        """The usual time from the first row of a value to its last; NaN if no value recurs."""
        rows = pa.table({"value": self.text, "time": times}).filter(times != UNREADABLE)
        ends = rows.group_by("value").aggregate([("time", end) for end in ("min", "max", "count")])
        spans = np.asarray(ends["time_max"]) - np.asarray(ends["time_min"])
        spans = spans[np.asarray(ends["time_count"]) > 1]
        return float(np.median(spans)) if len(spans) else np.nan
