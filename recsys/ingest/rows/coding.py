"""Columns that grow by batches into plain arrays, with no Python string for an id."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike

from recsys.core.arrays import Array, Flags, Ints, offsets_of
from recsys.core.threads import mapped_ahead
from recsys.data.cells import by_distinct, bytes_of, is_digits, text
from recsys.data.ids import in_id_order

_LARGEST = np.iinfo(np.int32).max
_SLACK = 1 << 22  # Entries of a table that are not worth saving.


def compact(digits: pa.Array) -> pa.Array:
    """Ids that are all digits as int32, if the numbers give back the spelling."""
    if not len(digits):
        return digits
    if pa.types.is_integer(digits.type):
        bounds = pc.min_max(digits).as_py()
        fits = bounds["min"] >= 0 and bounds["max"] <= _LARGEST
    else:
        offsets, data = bytes_of(digits)
        lengths = np.diff(offsets)
        is_padded = (data.take(offsets[:-1]) == ord("0")) & (lengths > 1)
        fits = lengths.max() < len(str(_LARGEST)) and not is_padded.any()
    return digits.cast(pa.int32()) if fits else digits


def encode(ids: pa.Array) -> pa.Array:
    """A batch of ids as `compact` numbers, or else as a dictionary."""
    ids = compact(ids) if is_digits(ids) else ids
    return ids if is_compact(ids) else as_dictionary(ids)


def is_compact(ids: pa.Array) -> bool:
    return bool(ids.type == pa.int32() and len(ids) and pc.min(ids).as_py() >= 0)


def as_dictionary(cells: pa.Array) -> pa.DictionaryArray:
    coded = cells.dictionary_encode()
    return pa.DictionaryArray.from_arrays(coded.indices, coded.dictionary.cast(pa.string()))


class Growing:
    """An array that grows by batches. Its spare room takes no memory until it is written to."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._room, self._length = np.empty(0, dtype), 0

    def __len__(self) -> int:
        return self._length

    def add(self, values: Array) -> slice:
        rows = slice(self._length, self._length + len(values))
        if rows.stop > len(self._room):
            old, self._room = self.values, np.empty(2 * rows.stop + 4 * _SLACK, self._room.dtype)
            self._room[: len(old)] = old
        self._room[rows], self._length = values, rows.stop
        return rows

    @property
    def values(self) -> Array:
        """A view, which holds until the next `add`."""
        return self._room[: self._length]


class IdColumn:
    """Takes `encode`d batches, and gives one code for each row."""

    def __init__(self) -> None:
        self._codes = Growing(np.int32)
        self._numbered: list[slice] = []  # These rows hold the ids themselves,
        self._waiting: list[tuple[slice, pa.Array]] = []  # these their batch's own codes,
        self._ids = pa.array([], pa.string())  # and the rest hold codes in these.

    def add(self, batch: pa.Array) -> None:
        if pa.types.is_dictionary(batch.type):
            self._wait(self._codes.add(np.asarray(batch.indices)), batch.dictionary)
        else:
            self._numbered.append(self._codes.add(np.asarray(batch)))

    def finish(self) -> tuple[Ints, pa.Array]:
        """The codes, and their ids in `id_order`."""
        codes = self._codes.values
        if not self._waiting and not len(self._ids):
            lowest, span = int(codes.min()), int(np.ptp(codes)) + 1
            if span < len(codes) + 4 * _SLACK:
                return codes, self._rank_numbers(codes, lowest, span)
        for rows in self._numbered:
            batch = as_dictionary(pa.array(codes[rows]))
            codes[rows] = np.asarray(batch.indices)
            self._wait(rows, batch.dictionary)
        self._merge()
        ids, rank = in_id_order(self._ids)
        for start in range(0, len(codes), _SLACK):
            codes[start : start + _SLACK] = rank.take(codes[start : start + _SLACK])
        return codes, ids

    def _rank_numbers(self, codes: Ints, lowest: int, span: int) -> pa.Array:
        """Numbers that lie close together are ranked by a table, with no hashing or sorting."""
        is_used = np.zeros(span, np.bool_)
        for rows in self._numbered:
            codes[rows] -= lowest
            is_used[codes[rows]] = True
        if not is_used.all():
            rank = np.cumsum(is_used, dtype=np.int32) - 1
            for rows in self._numbered:
                codes[rows] = rank.take(codes[rows])
        return pa.array(lowest + np.flatnonzero(is_used)).cast(pa.string())

    def _wait(self, rows: slice, ids: pa.Array) -> None:
        self._waiting.append((rows, ids))
        # Merging hashes the known ids again, so it waits until they are the smaller part.
        if sum(len(ids) for _, ids in self._waiting) > 2 * len(self._ids) + _SLACK:
            self._merge()

    def _merge(self) -> None:
        codes = self._codes.values
        every = pa.concat_arrays([self._ids, *(ids for _, ids in self._waiting)])
        coded = every.dictionary_encode()  # The known ids come first, and so keep their codes.
        merged, start = np.asarray(coded.indices), len(self._ids)
        for rows, ids in self._waiting:
            codes[rows] = merged[start : start + len(ids)].take(codes[rows])
            start += len(ids)
        self._ids, self._waiting = coded.dictionary, []


@dataclass(frozen=True)
class TextBatch:
    """Some rows of a column. To clean and code them takes longer than to read them."""

    cells: pa.Array
    kept: Flags | None = None
    is_coded: bool = False

    def __len__(self) -> int:
        return len(self.cells) if self.kept is None else int(np.count_nonzero(self.kept))

    def coded(self) -> TextBatch:
        """With the kept cells alone, as a dictionary of text."""
        if self.is_coded:
            return self
        cells = self.cells if self.kept is None else self.cells.filter(self.kept)
        distinct = by_distinct(cells)
        cleaned = text(distinct.dictionary)
        if cleaned.null_count or not cleaned.equals(distinct.dictionary):
            distinct = as_dictionary(cleaned).take(distinct.indices)
        return TextBatch(distinct, is_coded=True)


class TextColumn:
    """An extra column. It stays in batches until someone asks for it."""

    def __init__(self) -> None:
        self._batches: list[TextBatch] = []
        self._length = 0

    def __len__(self) -> int:
        return self._length

    @property
    def is_empty(self) -> bool:
        coded = (batch.coded().cells for batch in self._batches)
        return all(cells.null_count == len(cells) for cells in coded)

    def add(self, batch: TextBatch) -> None:
        self._batches.append(batch)
        self._length += len(batch)

    def pad_to(self, length: int) -> None:
        """Fill in for files that lack this column."""
        if length > self._length:
            blank = pa.nulls(length - self._length, pa.dictionary(pa.int32(), pa.string()))
            self.add(TextBatch(blank, is_coded=True))

    def at(self, rows: Ints) -> pa.Array:
        """The text of a few rows, in any order."""
        batches = self._batches
        starts = offsets_of(np.array([len(batch) for batch in batches]))
        owners, parts = starts.searchsorted(rows, "right") - 1, []
        for number, batch in enumerate(batches):
            own = rows[owners == number] - starts[number]
            own = own if batch.kept is None else np.flatnonzero(batch.kept)[own]
            parts.append(text(batch.cells.take(own)))
        return pa.concat_arrays(parts).take(np.argsort(np.argsort(owners, stable=True)))

    def __call__(self) -> pa.DictionaryArray:
        if len(batches := self._batches) > 1 or not batches[0].is_coded:
            coded = [batch.cells for batch in mapped_ahead(TextBatch.coded, batches)]
            whole = pa.chunked_array(coded).unify_dictionaries().combine_chunks()
            self._batches = [TextBatch(whole, is_coded=True)]
        return self._batches[0].cells
