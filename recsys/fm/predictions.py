"""A model's predictions, each in the place of its row and with that row's keys."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy from scipy.special import stdtrit

from recsys.core.arrays import Floats, Ints
from recsys.core.errors import RecsysError
from recsys.data.log import USER, EventLog
from recsys.data.types import EVENT_TYPES
from recsys.fm.inputs.lazy_table import LazyTable, log_source
from recsys.fm.inputs.questions import asked
from recsys.fm.objectives.base import Objective
from recsys.fm.rows import EncodedRows
from recsys.fm.settings import Task
from recsys.fm.solvers.base import Fit

_FEWEST_DRAWS = 4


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
    _intervals: Callable[[], dict[str, Floats]]

    @cached_property
    def intervals(self) -> dict[str, Floats]:
        """A sampled model's `interval_columns`, laid out as `values` is."""
        laid_out = {}
        for name, own in self._intervals().items():
            laid_out[name] = np.full(len(self.values), np.nan)
            laid_out[name][self.scored.places] = own
        return laid_out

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
        keys, own = self.scored.keys(rows), {self.column: self.values, **self.intervals}
        names = [f"{name} (input)" if name in own else name for name in keys.column_names]
        added = [pa.array(values[rows], from_pandas=True) for values in own.values()]
        return pa.table([*keys.columns, *added], [*names, *own])

    @property
    def gap_counts(self) -> dict[str, dict[str, int]]:
        """For "unseen" and "missing", the rows of each field that has any."""
        return {
            kind: {name: gaps[kind] for name, gaps in self.gaps.items() if gaps[kind]}
            for kind in ("unseen", "missing")
        }


def interval_columns(fit: Fit, objective: Objective, rows: EncodedRows) -> dict[str, Floats]:
    """The ends of each prediction's 90% interval, from a sampler's draws; for others, nothing.

    An amount has a second and wider one, for the label itself, which has noise on top.
    """
    if len(fit.draws) < _FEWEST_DRAWS:
        return {}
    scores, reach = fit.parameters.score(rows), stdtrit(len(fit.draws), 0.95)
    doubt = sum(np.square(draw.score(rows) - scores, dtype=float) for draw in fit.draws)
    widths = {objective.column: reach * np.sqrt(doubt / len(fit.draws))}
    if objective.is_amount:
        widths["label"] = np.hypot(widths[objective.column], stdtrit(np.inf, 0.95) * fit.noise)
    return {
        f"{name}_{end}": objective.link(scores + sign * width)
        for name, width in widths.items()
        for end, sign in (("low", -1), ("high", 1))
    }


def scored_log(log: EventLog, task: Task) -> ScoredRows:
    """Its events, of which a visit has no prediction from its purchase on; or its customers."""
    if task.question == "event":
        return _scored_events(log)
    rows = asked(log_source(log), task, is_now=True)
    if task.question == "visit":
        events = _scored_events(log)
        return replace(events, source=rows.source, places=events.places[rows.subjects])
    keys, places = pa.table({USER: rows.source.column(USER).text()}), np.arange(rows.source.size)
    return ScoredRows(rows.source, places, len(places), keys.take, places)


def _scored_events(log: EventLog) -> ScoredRows:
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
