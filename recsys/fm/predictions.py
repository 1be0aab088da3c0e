"""A model's predictions, each in the place of its row and with that row's keys."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.arrays import Floats, Ints
from recsys.core.errors import RecsysError
from recsys.data.log import EventLog
from recsys.data.types import EVENT_TYPES
from recsys.fm.inputs.lazy_table import LazyTable, log_source


@dataclass(frozen=True, eq=False)
class ScoredRows:
    """The rows of an input that can be scored, and where in it each belongs."""

    source: LazyTable
    places: Ints
    n_rows: int
    keys: Callable[[Ints], pa.Table]  # What identifies some of the input's rows.
    shown: Ints  # The rows that pass the filters.
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Prediction:
    values: Floats  # one for each row of the input, in order; NaN for one that was not scored
    column: str  # what the objective calls them
    gaps: dict[str, dict[str, int]]  # per field, the rows with an "unseen" and a "missing" value
    scored: ScoredRows

    @property
    def probability(self) -> Floats:
        """The `values` of a model that predicts yes or no."""
        if self.column != "probability":
            raise RecsysError("This model gives no probabilities. Use the prediction's `values`.")
        return self.values

    @property
    def table(self) -> pa.Table:
        """Each row that passes the filters, or each event's ids and time, with its value."""
        return self.head(len(self.scored.shown))

    def head(self, n_rows: int) -> pa.Table:
        rows = self.scored.shown[:n_rows]
        keys, values = self.scored.keys(rows), pa.array(self.values[rows], from_pandas=True)
        names = [f"{name} (input)" if name == self.column else name for name in keys.column_names]
        return keys.rename_columns(names).append_column(self.column, values)

    @property
    def gap_counts(self) -> dict[str, dict[str, int]]:
        """For "unseen" and "missing", the rows of each field that has any."""
        return {
            kind: {name: gaps[kind] for name, gaps in self.gaps.items() if gaps[kind]}
            for kind in ("unseen", "missing")
        }


def scored_events(log: EventLog) -> ScoredRows:
    """A log that was read from files or frames is scored in their order, and another in its own."""
    places, n_rows = (log.rows(), log.n_rows) if log.rows else (np.arange(len(log)), len(log))

    def keys(rows: Ints) -> pa.Table:
        event_of = np.full(n_rows, -1)
        event_of[places] = np.arange(len(log))
        events = pa.array(event_of[rows], mask=event_of[rows] < 0)
        columns = {
            "session": log.session_ids.take(pc.take(log.session, events)),
            "item": log.item_ids.take(pc.take(log.item, events)),
            "type": pa.array(EVENT_TYPES).take(pc.take(log.type, events)),
            "time": pc.take(log.time, events).cast(pa.timestamp("us", "UTC")),
        }
        return pa.table(columns).drop_columns([] if log.has_time else ["time"])

    return ScoredRows(log_source(log), places, n_rows, keys, np.arange(n_rows))
