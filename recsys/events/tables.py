"""Any supported file as one table of text."""

from typing import Any

import pyarrow as pa


def read_table(source: Any, encoding: str = "utf-8") -> pa.Table:
    """Text columns, with one row per data row. An empty cell is null."""
    import pandas as pd

    if not isinstance(source, pd.DataFrame):
        source = pd.read_csv(source, sep=None, engine="python", dtype=str, encoding=encoding)
    table = pa.Table.from_pandas(source, preserve_index=False)
    return pa.table({name: table[name].cast(pa.string()) for name in table.column_names})
