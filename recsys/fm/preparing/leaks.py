"""Find columns that give the label away."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from recsys.core.arrays import Array, Flags, Floats, Ints
from recsys.fm.features.fields import AnyField, Bins, Categories, Scale
from recsys.fm.features.lists import ValueLists
from recsys.fm.inputs.columns import Column, parse_numbers

_SO = "so it gives the label away."
_TELLING_AUC = 0.985
_SAME_ORDER = 0.999
_PURE = 0.99
_LEAST_COVER = 0.1  # The share of an outcome's rows that a marker must give away.
_BY_CHANCE = 1e-6
_FINE_BINS = 64
_FEWEST_ROWS = 20  # Any column may sort fewer by luck.


def leak_in(field: AnyField, column: Column, outcomes: Mapping[str, Flags]) -> str | None:
    """Why a column of training rows cannot be trusted, if so. Outcomes are named for a sentence."""
    if isinstance(field, Bins | Scale):
        numbers = parse_numbers(column.values, field.mark)
        field = replace(Bins.fit(field.name, numbers, column.counts(), _FINE_BINS), mark=field.mark)
        column = column.relabelled(pc.if_else(np.isnan(numbers), None, column.values))
    else:
        column = column.spelled(as_ids=True)
    if isinstance(field, ValueLists):
        field = Categories.fit(field.name, column.values, column.counts(), 2)
    slots, counts = field.encode(column.values).slots, column.counts()
    totals = np.bincount(slots, counts)
    for outcome, flags in outcomes.items():
        hits = column.take(flags).counts()
        if not 0 < hits.sum() < counts.sum():
            continue
        if _marks(hits, counts, column.missing):
            return f"It is filled in only for {outcome}, {_SO}"
        if _marks(hits, counts, int(counts.argmax())):
            return f"It departs from its usual value only for {outcome}, {_SO}"
        auc = _lone_auc(np.bincount(slots, hits), totals)
        if auc >= _TELLING_AUC and counts.sum() >= _FEWEST_ROWS:
            return f"It alone picks out {outcome} (AUC {auc:.3f}), {_SO}"
    return None


def copy_in(field: AnyField, column: Column, amounts: Floats) -> str | None:
    """As `leak_in`, for a label that is a number. Many an honest column tells high from low."""
    if len(amounts) < _FEWEST_ROWS or isinstance(field, ValueLists):
        return None
    if isinstance(field, Categories):
        slots = field.encode(column.values).slots[column.codes]
        sizes = np.bincount(slots)
        guesses: Floats = (np.bincount(slots, amounts) / np.maximum(sizes, 1))[slots]
        is_known = sizes[slots] > 1
    else:
        guesses = parse_numbers(column.values, field.mark)[column.codes]
        is_known = ~np.isnan(guesses)
    ranks = [np.unique(each[is_known], return_inverse=True)[1] for each in (guesses, amounts)]
    if is_known.mean() < 0.5 or not all(each.any() for each in ranks):
        return None
    agreement = abs(np.corrcoef(np.array(ranks, float))[0, 1])
    return f"It alone puts the labels in order, {_SO}" if agreement >= _SAME_ORDER else None


def _marks(hits: Ints, counts: Ints, usual: int) -> bool:
    """Whether any value but the `usual` one means the outcome, and not by chance."""
    marked, right = counts.sum() - counts[usual], hits.sum() - hits[usual]
    rate = hits.sum() / counts.sum()
    is_telling = rate < 0.9 and right >= _PURE * marked and right >= _LEAST_COVER * hits.sum()
    return bool(is_telling and rate**right < _BY_CHANCE)


def _lone_auc(hits: Array, totals: Array) -> float:
    """The AUC of guessing each row from the other rows of its value."""
    misses, rate = totals - hits, hits.sum() / totals.sum()
    # A trace of the base rate stands in where a value has no other row.
    guess_of_hits = (hits - 1 + rate / 100) / np.maximum(totals - 0.99, 0.01)
    guess_of_misses = (hits + rate / 100) / np.maximum(totals - 0.99, 0.01)
    order = np.argsort(guess_of_misses)
    below = np.concatenate([[0], np.cumsum(misses[order])])
    beaten = below[guess_of_misses[order].searchsorted(guess_of_hits)]
    return float((hits * beaten).sum() / hits.sum() / misses.sum())
