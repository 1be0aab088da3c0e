"""Read lists of ids as tools write them: `1 2`, `1,2`, `[1.0, 2.0]` or `['a', 'b']`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Flags, Ints, joined_ranges
from recsys.data.cells import as_ids, bytes_of, flags, matches
from recsys.data.ids import codes_in

_SEPARATORS = ",;|"
_ANY_SEPARATOR = rf"[\s{_SEPARATORS}]+"


@dataclass(frozen=True)
class IdLists:
    """One entry for each id in some cells."""

    row: Ints
    spelling: pa.DictionaryArray
    code: Ints  # among the known ids, or -1

    @cached_property
    def place(self) -> Ints:
        """In its cell, from 0."""
        return joined_ranges(0, np.bincount(self.row))

    def only(self, kept: Flags) -> IdLists:
        return IdLists(self.row[kept], self.spelling.filter(kept), self.code[kept])


def read_id_lists(cells: pa.Array, known: pa.Array) -> IdLists:
    """Split the cells at white space, or at the separator that brings out more `known` ids.

    Cells that hold lists are split already.
    """
    if pa.types.is_list(cells.type):
        return _read(cells, known)
    letters = bytes_of(cells)[1]
    splits = [pc.utf8_split_whitespace(cells)]
    splits += [pc.split_pattern(cells, mark) for mark in _SEPARATORS if ord(mark) in letters]
    return max((_read(split, known) for split in splits), key=lambda ids: (ids.code >= 0).sum())


def unsplit_rows(lists: IdLists, known: pa.Array) -> Ints:
    """Rows that were read as one unknown id, though another separator would show known ones."""
    is_alone = (np.bincount(lists.row)[lists.row] == 1) & (lists.code < 0)
    alone = lists.spelling.filter(is_alone).dictionary_decode()
    pieces = _read(pc.split_pattern_regex(alone, _ANY_SEPARATOR), known)
    return np.unique(np.asarray(lists.row[is_alone][pieces.row[pieces.code >= 0]], np.int64))


def codes_of(ids: pa.Array, known: pa.Array) -> Ints:
    """Each id's code, or -1. Its wrapping comes off only as far as it must, as ids may hold any."""
    codes = np.full(len(ids), -1, np.int32)
    for spelling in _unwrappings(ids):
        codes = np.where(codes < 0, codes_in(known, as_ids(spelling)), codes)
    return codes


def unwrapped(ids: pa.Array) -> pa.Array:
    *_, bare = _unwrappings(ids)
    return as_ids(bare)


def _unwrappings(ids: pa.Array) -> Iterator[pa.Array]:
    yield ids
    if matches(ids, r"[^\w.-]").any():
        # The apostrophe that keeps a spreadsheet from running a field as a formula.
        yield pc.replace_substring_regex(ids, r"^'([=+\-@])", r"\1")
        yield (ids := pc.utf8_trim(ids, f"[] \t\r\n{_SEPARATORS}"))
        yield (ids := pc.replace_substring_regex(ids, r"^np\.\w+\((.*)\)$", r"\1"))
        yield pc.utf8_trim(ids, "'\"")
        yield pc.utf8_trim(ids, "'\"(){} ")


def _read(split: pa.ListArray, known: pa.Array) -> IdLists:
    ids = split.flatten().dictionary_encode()
    codes = codes_of(ids.dictionary, known)
    is_id = (codes >= 0) | flags(unwrapped(ids.dictionary).is_valid())  # A lone bracket is none.
    row = np.asarray(split.value_parent_indices())
    return IdLists(row, ids, codes[ids.indices]).only(is_id[ids.indices])
