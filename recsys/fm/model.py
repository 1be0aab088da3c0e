"""A trained factorization machine, with its encoder and its report."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from recsys.core.arrays import Array, Ints
from recsys.core.files import StoredFormat
from recsys.core.memory import require_memory
from recsys.core.progress import Progress, silent
from recsys.core.threads import in_threads
from recsys.data.log import USER, EventLog
from recsys.fm.features.encoder import Encoder
from recsys.fm.inputs.columns import Column
from recsys.fm.inputs.lazy_table import ITEM, LazyTable, remembered
from recsys.fm.inputs.options import refuse_rereading
from recsys.fm.inputs.tables import FmData
from recsys.fm.objectives.base import Objective
from recsys.fm.parameters import Parameters
from recsys.fm.predictions import Prediction, ScoredRows, scored_events
from recsys.fm.report import FmReport
from recsys.fm.rereading import scored_rows
from recsys.fm.settings import FmSettings
from recsys.fm.solvers.base import Fit
from recsys.ingest.inputs import TableLike, TablesLike
from recsys.ingest.settings import Reading

SQUARED = "squared_"  # How the names of AdaGrad's arrays begin.


@dataclass(frozen=True, eq=False, repr=False)
class FmModel:
    """Make one with `train_fm` or `load_fm`."""

    settings: FmSettings
    reading: Reading | None  # How its training rows were read. Release 0.1.0 did not keep that.
    encoder: Encoder
    parameters: Parameters
    squares: Parameters | None  # AdaGrad's memory, so that training can continue
    counts: Ints  # training rows per feature
    report: FmReport

    def __repr__(self) -> str:
        return f"<FmModel: {self.encoder.n_features:,} features, {self.report.headline}>"

    @property
    def objective(self) -> Objective:
        return self.report.objective

    @property
    def fit(self) -> Fit:
        report = self.report
        return Fit(self.parameters, report.training, self.squares, report.epoch, report.curve)

    def source_of(self, data: FmData) -> LazyTable:
        """A log or table, with hours and weekdays in the zone that the model learned them in.

        Args:
            data: An event log, a DataFrame, or the paths of files.
        """
        source = data if isinstance(data, LazyTable) else self._scored(data).source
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
        scored = self._scored(data, reading, products, users)
        columns = self.columns_of(scored.source, progress)
        scores = self.parameters.score(self.encoder.encode(columns))
        values = np.full(scored.n_rows, np.nan)
        values[scored.places] = self.objective.link(scores)
        return Prediction(values, self.objective.column, self.encoder.gaps(columns), scored)

    def _scored(
        self,
        data: EventLog | TablesLike,
        reading: Reading | None = None,
        products: TableLike | None = None,
        users: TableLike | None = None,
    ) -> ScoredRows:
        if isinstance(data, EventLog):
            refuse_rereading(reading, products, users)
            return scored_events(data)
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
        arrays |= self.parameters.stored() | (self.squares.stored(SQUARED) if self.squares else {})
        header = {
            "settings": self.settings.model_dump(mode="json"),
            "reading": self.reading and self.reading.model_dump(mode="json", exclude_none=True),
            "fields": fields,
            "report": self.report.model_dump(mode="json"),
        }
        FORMAT.save(Path(path), header, arrays | {"counts": self.counts})


def _from_version_1(header: dict[str, Any], arrays: dict[str, Array]) -> None:
    """It kept no reading, and only the words of a reason tell a leak."""
    preparation = header["report"]["preparation"]
    leaks = [name for name, why in preparation["left_out"].items() if "label away" in why]
    preparation |= {"leaks": leaks, "private": [], "keeps_copies_together": False}
    header["reading"] = None


FORMAT = StoredFormat("factorization machine", version=2, migrations={1: _from_version_1})
