"""Decide whether a column holds amounts or codes, and fit its field."""

import re
from dataclasses import replace

import numpy as np

from recsys.core.arrays import Floats, Ints
from recsys.core.errors import RecsysError
from recsys.fm.features.fields import AnyField, Bins, Categories, Scale
from recsys.fm.features.lists import ValueLists, holds_lists
from recsys.fm.inputs.columns import Column, decimal_mark, is_code, parse_numbers, words_of
from recsys.fm.inputs.history import ITEM_LISTS
from recsys.fm.settings import Features

_AMOUNT_WORDS = re.compile(
    r"\b(age|price|cost|amount|quantity|qty|count|num|total|duration|seconds|minutes|days|years?"
    r"|income|score|rate|rank|length|size|weight|height)\b"
)
_FEW_VALUES = 12  # Up to this many whole numbers each keep a feature of their own.


def fit_field(name: str, column: Column, session: Ints | None, features: Features) -> AnyField:
    """The field for a column of training rows."""
    is_told = name in (*features.as_categories, *features.as_numbers)
    if name in ITEM_LISTS:
        return ValueLists.of(
            name, column, features.min_count, ValueLists(name, column.values[:0], 0)
        )
    if name in features.as_lists or (not is_told and holds_lists(column)):
        return ValueLists.of(name, column, features.min_count, None)
    counts = column.counts()
    if name not in features.as_categories and (name in features.as_numbers or not is_code(name)):
        mark = decimal_mark(column.values)
        numbers = parse_numbers(column.values, mark)
        if name in features.as_numbers and np.isnan(numbers[counts > 0]).all():
            raise RecsysError(f"'{name}' holds no numbers, so it cannot be read as numbers.")
        if name in features.as_numbers or _holds_amounts(name, numbers, counts):
            if features.numbers == "scaled":
                return replace(Scale.fit(name, numbers, counts), mark=mark)
            bins = features.bins or bins_for(len(column.codes))
            field = replace(Bins.fit(name, numbers, counts, bins), mark=mark)
            return field.smoothed(numbers, counts) if features.numbers == "smooth" else field
    return _categories(name, column, session, features)


def grown(field: AnyField, column: Column, session: Ints | None, features: Features) -> AnyField:
    """The field, with a feature for each further value that is common in some rows."""
    if isinstance(field, ValueLists):
        return field.joined(ValueLists.of(field.name, column, features.min_count, field))
    if isinstance(field, Categories):
        return field.joined(_categories(field.name, column, session, features))
    return field


def _categories(name: str, column: Column, session: Ints | None, features: Features) -> Categories:
    column = column.spelled(as_ids=is_code(name))
    counts = column.counts()
    if session is not None and features.min_count > 1:
        counts = _sessions_per_value(column, session)
    return Categories.fit(name, column.values, counts, features.min_count)


def bins_for(n_rows: int) -> int:
    """More rows can fill more bins, and more pairs of bins.

    >>> bins_for(500), bins_for(10_000), bins_for(2_000_000)
    (4, 6, 18)
    """
    return max(4, 2 * round(float(n_rows**0.2) / 2))


def _holds_amounts(name: str, numbers: Floats, counts: Ints) -> bool:
    """Fractions are amounts. Whole numbers are if the name or their spread says so."""
    is_number = (counts > 0) & ~np.isnan(numbers)
    n_texts = np.count_nonzero(counts[:-1]) - np.count_nonzero(is_number)
    if not is_number.any() or n_texts > max(2, is_number.sum() / 50):  # Such as "NA" and "?".
        return False
    numbers, counts = numbers[is_number], counts[is_number]
    if (numbers % 1).any() or _AMOUNT_WORDS.search(words_of(name)):
        return True
    if len(numbers) <= _FEW_VALUES or np.abs(numbers).max() > 2**53:
        return False
    if counts.mean() < 3:  # Too rare to learn one by one.
        return True
    # An amount is about as common as the next larger one; a code's neighbours say nothing of it.
    spread = np.log(counts[np.argsort(numbers)])
    is_smooth = np.square(np.diff(spread)).mean() < 0.7 * spread.var()
    return bool(is_smooth and spread.var() > 2 * (1 / counts).mean())  # Not flat but for chance.


def _sessions_per_value(column: Column, session: Ints) -> Ints:
    """Counted in rows, a buyer's one long visit would be common and the pool would never buy."""
    pairs = session.astype(np.int64) * len(column.values) + column.codes
    pairs = np.sort(pairs[np.diff(pairs, prepend=-1) != 0])
    distinct = pairs[np.diff(pairs, prepend=-1) != 0]
    return np.bincount(distinct % len(column.values), minlength=len(column.values))
