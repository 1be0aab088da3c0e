"""The counts of a batch that holds the rows of several files, file by file."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Flags, Ints
from recsys.data.cells import tally
from recsys.ingest.formats.raw_table import LINES_PER_FILE, RowBatch
from recsys.ingest.receipt import RowCounts

GRAIN_ROWS = 1000
"""So many of a batch's times tell how finely they were written."""


def counts_by_file(
    counts: RowCounts,
    rows: RowBatch,
    names: list[str],
    kept_times: Ints,
    is_void: Flags,
    is_return: Flags,
) -> list[RowCounts]:
    """What only matters as a sum stays with the first file. `kept_times` has 0 for other rows."""
    borders = np.arange(len(names) + 1) * LINES_PER_FILE

    def runs(lines: Ints) -> list[slice]:
        ends = np.searchsorted(lines, borders).tolist()
        return [slice(*pair) for pair in pairwise(ends)]

    rejected_lines = np.asarray(counts.rejects["line"])
    file, line = np.divmod(rejected_lines, LINES_PER_FILE)
    rejects = counts.rejects.set_column(0, "file", pa.array(names).take(file))
    rejects = rejects.set_column(1, "line", pa.array(line))
    broken = np.sort(np.array([each.line for each in rows.broken], np.int64))
    lines = rows.lines, broken, rejected_lines, rows.lines[is_void], rows.lines[is_return]
    files = []
    for sound, unsound, rejected, void, returns in zip(*map(runs, lines), strict=True):
        own = RowCounts(_size(sound) + _size(unsound), void=counts.void[void])
        own.time_grain = int(np.gcd.reduce(kept_times[sound][:GRAIN_ROWS]))
        if _size(rejected):
            own.rejects, own.rejected = rejects[rejected], tally(rejects["reason"][rejected])
        if _size(returns):
            own.returns = [counts.returns[0][returns]]
        files.append(own)
    shared = ("ignored", "unknown_names", "event_keys", "filter_values")
    return [replace(files[0], **{name: getattr(counts, name) for name in shared}), *files[1:]]


def _size(run: slice) -> int:
    return int(run.stop - run.start)
