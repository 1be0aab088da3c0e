"""A factorization machine's probabilities, beside the rows that they belong to."""

import numpy as np
import pyarrow as pa

from recsys.arrays import Floats
from recsys.events.log import EventLog
from recsys.events.types import EVENT_TYPES

PROBABILITY = "probability"


def predictions_table(data: EventLog | pa.Table, probability: Floats) -> pa.Table:
    """One row for each event of a log or row of a table, in order."""
    table = _events(data) if isinstance(data, EventLog) else data
    names = [f"{name} (input)" if name == PROBABILITY else name for name in table.column_names]
    return table.rename_columns(names).append_column(PROBABILITY, pa.array(probability))


def _events(log: EventLog) -> pa.Table:
    columns = {
        "session": log.session_ids.take(np.repeat(np.arange(log.n_sessions), log.lengths)),
        "item": log.item_ids.take(log.item),
        "type": pa.array(EVENT_TYPES).take(log.type),
    }
    times = {"time": pa.array(log.time, pa.timestamp("us", "UTC"))} if log.has_time else {}
    return pa.table(columns | times)
