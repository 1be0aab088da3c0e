"""What becomes of each row of a batch: kept, ignored or rejected. The first reason stands."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Flags
from recsys.data.cells import tally, text
from recsys.ingest.formats.raw_table import RowBatch
from recsys.ingest.receipt import NO_REJECTS, REJECTS, RowCounts
from recsys.ingest.settings import Filter

_LISTED_CHARACTERS = 2_000


class RowStatus:
    def __init__(self, rows: RowBatch, file: str) -> None:
        self._rows, self._file = rows, file
        self.kept: Flags = np.ones(len(rows.lines), np.bool_)
        self.filter_values: set[tuple[Filter, str]] = set()
        self._ignored: Counter[str] = Counter()
        self._rejects: list[pa.Table] = []
        if rows.broken:
            lines, reasons, texts = map(pa.array, zip(*rows.broken, strict=True))
            self._list(lines, reasons, pa.nulls(len(lines), pa.string()), texts)

    def counts(self) -> RowCounts:
        rejects = pa.concat_tables(self._rejects).sort_by("line") if self._rejects else NO_REJECTS
        return RowCounts(
            rows=len(self.kept) + len(self._rows.broken),
            ignored=self._ignored,
            rejected=tally(rejects["reason"]),
            rejects=rejects,
            filter_values=self.filter_values,
        )

    def is_event(self) -> Flags:
        """`kept`, with the broken lines in their places."""
        broken = np.array([each.line for each in self._rows.broken], np.int64)
        return np.insert(self.kept, np.searchsorted(self._rows.lines, broken), False)

    def ignore(self, flagged: Flags, reason: str) -> None:
        """Leave out sound rows that are not wanted."""
        if len(found := self._remove(flagged)):
            self._ignored[reason] += len(found)

    def reject(self, flagged: Flags, reason: str, values: pa.Array) -> None:
        """Leave out rows that cannot be read, and list each with the value at fault."""
        if len(found := self._remove(flagged)):
            cells = [text(column).fill_null("") for column in self._rows.cells.take(found).columns]
            texts = pc.binary_join_element_wise(*cells, ",")
            reasons = pa.repeat(reason, len(found))
            self._list(self._rows.lines[found], reasons, text(values.take(found)), texts)

    def _remove(self, flagged: Flags) -> np.ndarray:
        found = np.flatnonzero(flagged & self.kept)
        self.kept[found] = False
        return found

    def _list(self, lines: pa.Array, reasons: pa.Array, values: pa.Array, texts: pa.Array) -> None:
        cut = [pc.utf8_slice_codeunits(cells, 0, _LISTED_CHARACTERS) for cells in (values, texts)]
        files = pa.repeat(self._file, len(lines))
        self._rejects.append(pa.table([files, lines, reasons, *cut], schema=REJECTS))
