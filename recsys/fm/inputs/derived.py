"""Columns that are worked out from the time and from the age."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Ints
from recsys.data.types import MICROSECONDS
from recsys.fm.inputs.columns import Column, parse_numbers
from recsys.ingest.times import UNREADABLE

AGE_BAND = "age band"
TIME_PARTS = {"month": "%m", "day": "%d", "hour": "%H", "weekday": "%a"}

_QUARTER_HOUR = 900 * MICROSECONDS  # Every time zone's hours begin on one.
_BAND_STARTS = [0, 18, 25, 36, 45, 55, 121]
_BANDS = pa.array([None, "to 17", "18-24", "25-35", "36-44", "45-54", "55 up", None])


def time_part(time: Ints, zone: str, part: str) -> Column:
    """
    >>> time_part(np.array([0, UNREADABLE]), "Asia/Seoul", "hour").text().to_pylist()
    ['09', None]
    """
    coded = pa.array(time // _QUARTER_HOUR, mask=time == UNREADABLE).dictionary_encode()
    moments = pc.multiply(coded.dictionary, _QUARTER_HOUR).cast(pa.timestamp("us", zone))
    text = pc.strftime(moments, TIME_PARTS[part], "C")
    return Column.of(pa.DictionaryArray.from_arrays(coded.indices, text))


def known_ages(age: Column) -> Column:
    """Shops write -1 for an age that they do not know."""
    return age.relabelled(pc.if_else(parse_numbers(age.values) == -1, None, age.values))


def age_band(age: Column) -> Column:
    """
    >>> age_band(Column.of_text(["17", "18", "55", "-1", "?"])).text().to_pylist()
    ['to 17', '18-24', '55 up', None, None]
    """
    bands = np.searchsorted(_BAND_STARTS, parse_numbers(age.values), side="right")
    return age.relabelled(_BANDS.take(bands))
