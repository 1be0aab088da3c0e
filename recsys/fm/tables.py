"""A table as a `Source`: labelled rows to learn from, or rows to score."""

from functools import partial
from typing import Any

import pyarrow as pa

from recsys.events.log import EventLog
from recsys.events.tables import read_table
from recsys.fm.columns import Column
from recsys.fm.settings import Task
from recsys.fm.source import Source, log_source

Data = Any
"""An `EventLog`, a `Source`, an Arrow or pandas table, or the path of a table."""


def source_of(data: Data, task: Task) -> Source:
    if isinstance(data, Source):
        return data
    if isinstance(data, EventLog):
        return log_source(data)
    table = data if isinstance(data, pa.Table) else read_table(data)
    return Source(
        len(table), {name: partial(Column.of, table[name]) for name in table.column_names}
    )
