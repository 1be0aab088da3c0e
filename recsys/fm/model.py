"""A trained factorization machine, with its encoder and its report."""

import math
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from recsys.core.arrays import Array, Ints
from recsys.core.errors import RecsysError
from recsys.core.files import StoredFormat
from recsys.core.memory import require_memory
from recsys.core.progress import Progress, silent
from recsys.core.threads import in_threads
from recsys.data.catalogue import Catalogue
from recsys.data.ids import pack
from recsys.data.log import USER, EventLog
from recsys.fm.features.encoder import Encoder
from recsys.fm.inputs.columns import Column
from recsys.fm.inputs.history import SESSION_HISTORY
from recsys.fm.inputs.lazy_table import ITEM, LazyTable, remembered
from recsys.fm.inputs.options import refuse_rereading
from recsys.fm.inputs.tables import FmData, labelled, session_codes
from recsys.fm.objectives.base import Objective
from recsys.fm.parameters import Parameters
from recsys.fm.predictions import Prediction, ScoredRows, interval_columns, scored_log
from recsys.fm.preparing.labelling import LabelledRows, labelled_rows
from recsys.fm.report import FmReport, Judgement
from recsys.fm.rereading import scored_rows
from recsys.fm.rows import EncodedRows
from recsys.fm.settings import FmSettings, Task
from recsys.fm.solvers.base import Fit
from recsys.ingest.inputs import TableLike, TablesLike
from recsys.ingest.read import read_log
from recsys.ingest.settings import Reading

CHECKPOINT = "checkpoint_"  # How the names of its arrays begin.


@dataclass(frozen=True, eq=False, repr=False)
class FmModel:
    """Make one with `train_fm` or `load_fm`."""

    settings: FmSettings
    reading: Reading | None  # How its training rows were read. Release 0.1.0 did not keep that.
    encoder: Encoder
    fit: Fit
    checkpoint: Fit | None  # The one that was judged, if `fit` learned from every row.
    counts: Ints  # the rows of `fit`, per feature
    report: FmReport
    items: Catalogue | None = None  # The names of the items that it knows, if they have any.

    def __repr__(self) -> str:
        return f"<FmModel: {self.encoder.n_features:,} features, {self.report.headline}>"

    @property
    def objective(self) -> Objective:
        return self.report.objective

    @property
    def parameters(self) -> Parameters:
        return self.fit.parameters

    @property
    def _task(self) -> Task:
        """For other rows: all of them, with the event types that training took for a yes."""
        task = self.settings.task.replace(filters=(), sample=1)
        return task if task.label else task.replace(positives=self.report.preparation.positives)

    def source_of(self, data: FmData) -> LazyTable:
        """A log or table, with hours and weekdays in the zone that the model learned them in.

        Args:
            data: An event log, a DataFrame, or the paths of files.
        """
        source = data if isinstance(data, LazyTable) else self.rows_to_score(data).source
        zone = self.report.preparation.time_zone
        return replace(source.spelled(self.encoder.names), time_zone=zone)

    def columns_of(self, data: FmData, progress: Progress = silent) -> dict[str, Column]:
        """The columns of a log or table that the model reads.

        Args:
            data: An event log, a DataFrame, or the paths of files.
            progress: Is called with each step, and may raise to stop.
        """
        source, names = self.source_of(data), self.encoder.names
        source.require(*names)
        size, work = source.size * (40 + 12 * len(names)), f"Scoring {source.size:,} rows"
        require_memory(size, work, "Score a part of them at a time.")
        columns = in_threads(source.column, names, "Reading columns", progress)
        return dict(zip(names, columns, strict=True))

    def predict(
        self,
        data: EventLog | TablesLike,
        progress: Progress = silent,
        *,
        reading: Reading | None = None,
        products: TableLike | None = None,
        users: TableLike | None = None,
    ) -> Prediction:
        """A prediction for each row of a table, or of the files that a log was read from.

        Args:
            data: An event log, a DataFrame, or the paths of files.
            progress: Is called with each step, and may raise to stop.
            reading: The settings in which a table differs from the training rows.
            products: A product table to join to a table: a DataFrame or a path.
            users: A user table to join to a table.
        """
        scored = self.rows_to_score(data, reading, products, users)
        columns = self.columns_of(scored.source, progress)
        rows = self.encoder.encode(columns)
        values = np.full(scored.n_rows, np.nan)
        values[scored.places] = self.objective.link(self.parameters.score(rows))
        intervals = partial(interval_columns, self.fit, self.objective, rows)
        gaps = self.encoder.gaps(columns)
        return Prediction(values, self.objective.column, gaps, scored, intervals)

    def evaluate(
        self,
        data: EventLog | TablesLike,
        progress: Progress = silent,
        *,
        reading: Reading | None = None,
        products: TableLike | None = None,
        users: TableLike | None = None,
    ) -> Judgement:
        """How good the model is on labelled rows, such as next week's, beside the base rate.

        Args:
            data: An event log, a DataFrame, or the paths of files.
            progress: Is called with each step, and may raise to stop.
            reading: The settings in which the files differ from the training rows.
            products: A product table to join to the files: a DataFrame or a path.
            users: A user table to join to the files.
        """
        chosen = self._labelled(data, reading, products, users)
        if not self.objective.is_amount and chosen.labels.min() == chosen.labels.max():
            raise RecsysError("These rows are all of one class. A score needs both.")
        source, session = chosen.source, self.reading.columns.session if self.reading else None
        groups = np.arange(source.size) if source.session is None else source.session
        if source.session is None and session and session in source.readers:
            groups = session_codes(source.column(session))
        rows = chosen.encoded(self.encoder, self.columns_of(source, progress))
        scores = {"model": self.parameters.score(rows)}
        return Judgement.of(self.report.preparation, rows, groups, scores, self.report.guess)

    def encoded(
        self,
        data: EventLog | TablesLike,
        *,
        reading: Reading | None = None,
        products: TableLike | None = None,
        users: TableLike | None = None,
    ) -> EncodedRows:
        """The rows as the model sees them, with any labels. Their `to_sparse` gives a matrix.

        Args:
            data: An event log, a DataFrame, or the paths of files.
            reading: The settings in which the files differ from the training rows.
            products: A product table to join to the files: a DataFrame or a path.
            users: A user table to join to the files.
        """
        if label := self.settings.task.label:
            source = self.rows_to_score(data, reading, products, users).source.spelled([label])
            if label not in source.readers:
                return self.encoder.encode(self.columns_of(source))
        chosen = self._labelled(data, reading, products, users)
        return chosen.encoded(self.encoder, self.columns_of(chosen.source))

    def _labelled(
        self,
        data: EventLog | TablesLike,
        reading: Reading | None,
        products: TableLike | None,
        users: TableLike | None,
    ) -> LabelledRows:
        if (task := self._task).label is None:
            source, _ = labelled(self._log(data, reading, products, users), task)
        else:
            source = self.rows_to_score(data, reading, products, users).source
        return labelled_rows(
            self.source_of(source).spelled(filter(None, (task.label, task.weight))), task
        )

    def _log(
        self,
        data: EventLog | TablesLike,
        reading: Reading | None,
        products: TableLike | None,
        users: TableLike | None,
    ) -> EventLog:
        if isinstance(data, EventLog):
            refuse_rereading(reading, products, users)
            return data
        usual = self.reading or self._likely_reading(reading or Reading())
        return read_log(data, usual.amended(reading or Reading()), products=products, users=users)

    def rows_to_score(
        self,
        data: EventLog | TablesLike,
        reading: Reading | None = None,
        products: TableLike | None = None,
        users: TableLike | None = None,
    ) -> ScoredRows:
        """The rows that `predict` scores, and where in the data each belongs.

        Args:
            data: An event log, a DataFrame, or the paths of files.
            reading: The settings in which a table differs from the training rows.
            products: A product table to join to a table: a DataFrame or a path.
            users: A user table to join to a table.
        """
        has_history = self._task.label is None and SESSION_HISTORY.keys() & self.encoder.names
        if isinstance(data, EventLog) or has_history or self._task.question != "event":
            return scored_log(self._log(data, reading, products, users), self._task)
        given = reading or Reading()
        joins = {role: f for role, f in {ITEM: products, USER: users}.items() if f is not None}
        usual = self.reading or self._likely_reading(given)
        return scored_rows(data, self.report.preparation, usual, given, joins)

    def _likely_reading(self, given: Reading) -> Reading:
        """A model that kept none is told again how it was trained, but for what it does know."""
        columns = given.columns.replace(time=given.columns.time or self.settings.task.time_column)
        zone = self.report.preparation.time_zone
        return remembered(given).replace(columns=columns, time_zone=zone)

    def save(self, path: Path | str) -> None:
        """Write one file, with the encoder and the report, for `load_fm`.

        Args:
            path: The file to write. One that exists is replaced.
        """
        fields, arrays = self.encoder.to_plain()
        arrays |= self.fit.stored("") | (
            self.checkpoint.stored(CHECKPOINT) if self.checkpoint else {}
        )
        if self.items and self.items.names is not None:
            arrays |= {"item_ids": pack(self.items.ids), "item_names": pack(self.items.names)}
        header = {
            "settings": self.settings.model_dump(mode="json"),
            "reading": self.reading and self.reading.model_dump(mode="json", exclude_none=True),
            "fields": fields,
            "report": self.report.model_dump(mode="json"),
        }
        FORMAT.save(Path(path), header, arrays | {"counts": self.counts})


def _from_version_1(header: dict[str, Any], arrays: dict[str, Array]) -> None:
    """It kept no reading, learned from its training rows alone, and told a leak only in words."""
    preparation = header["report"]["preparation"]
    leaks = [name for name, why in preparation["left_out"].items() if "label away" in why]
    preparation |= {"leaks": leaks, "private": [], "keeps_copies_together": False}
    header["reading"] = None
    report, settings = header["report"], header["settings"]
    for training in (report["training"], settings["training"], *settings["earlier"]):
        training["refit"] = False
    n_rows, n_positive = (preparation[name]["training"] for name in ("rows", "positive_rows"))
    report |= {"learned_rows": n_rows, "guess": math.log(n_positive / (n_rows - n_positive))}


FORMAT = StoredFormat("factorization machine", version=2, migrations={1: _from_version_1})
