"""Encoded rows as the text that libFM, libsvm and xLearn read."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.files import atomic
from recsys.fm.rows import EncodedRows

_BLOCK = 1 << 16


def write_libfm(rows: EncodedRows, path: Path) -> None:
    """A line for each row: its label, or else 0, then each `index:value` by rising index."""
    labels = rows.labels.astype(np.float32) if len(rows.labels) else np.zeros(len(rows))
    with atomic(path) as unfinished, unfinished.open("w", encoding="ascii", newline="") as file:
        for block in (slice(start, start + _BLOCK) for start in range(0, len(rows), _BLOCK)):
            matrix = rows.take(block).to_sparse()
            indices, values, heads = (
                pa.array(each).cast(pa.string())
                for each in (matrix.indices, matrix.data, labels[block])
            )
            entries = pc.binary_join_element_wise(indices, values, ":")
            features = pc.binary_join(pa.LargeListArray.from_arrays(matrix.indptr, entries), " ")
            lines = pc.binary_join_element_wise(heads, features, " ")
            file.write("\n".join(lines.to_pylist()) + "\n")
