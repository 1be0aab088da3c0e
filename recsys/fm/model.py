"""A trained factorization machine, with its encoder and its report."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from recsys.core.arrays import Ints
from recsys.core.errors import RecsysError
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
from recsys.fm.objectives.metrics import probability
from recsys.fm.parameters import Parameters
from recsys.fm.predictions import Prediction, ScoredRows, scored_events
from recsys.fm.report import FmReport
from recsys.fm.rereading import scored_rows
from recsys.fm.settings import FmSettings
from recsys.fm.solvers.descent import Fit
from recsys.fm.solvers.learner import State
from recsys.fm.soundness import check_report, sound_counts, sound_parameters
from recsys.ingest.inputs import TableLike, TablesLike
from recsys.ingest.settings import Reading

FORMAT = StoredFormat("factorization machine", version=2)


@dataclass(frozen=True, eq=False, repr=False)
class FmModel:
    settings: FmSettings
    reading: Reading | None  # How its training rows were read. Release 0.1.0 did not keep that.
    encoder: Encoder
    parameters: Parameters
    squares: Parameters | None  # AdaGrad's memory, so that training can continue
    counts: Ints  # training rows per feature
    report: FmReport

    def __repr__(self) -> str:
        return f"<FmModel: {self.encoder.n_features:,} features, AUC {self.report.model.auc:.3f}>"

    @property
    def nbytes(self) -> int:
        return 2 * self.parameters.nbytes

    @property
    def fit(self) -> Fit:
        state = State(self.parameters, self.squares, self.report.epoch)
        return Fit(state, self.report.training, self.report.curve)

    def source_of(self, data: FmData) -> LazyTable:
        """A log or table, with hours and weekdays in the zone that the model learned them in."""
        source = data if isinstance(data, LazyTable) else self._scored(data).source
        zone = self.report.preparation.time_zone
        return replace(source.spelled(self.encoder.names), time_zone=zone)

    def columns_of(self, data: FmData, progress: Progress = silent) -> dict[str, Column]:
        """The columns of a log or table that the model reads."""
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
        """The chance of a yes for each row of a table, or of the files that a log was read from.

        A table is read as the training rows were, but for the settings that `reading` names.
        """
        scored = self._scored(data, reading, products, users)
        columns = self.columns_of(scored.source, progress)
        chances = np.full(scored.n_rows, np.nan)
        chances[scored.places] = probability(self.parameters.score(self.encoder.encode(columns)))
        return Prediction(chances, self.encoder.gaps(columns), scored)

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
        fields, arrays = self.encoder.to_plain()
        for prefix, each in (("", self.parameters), ("squared_", self.squares)):
            if each:
                parts = {"bias": each.bias, "weights": each.weights, "factors": each.factors}
                arrays |= {prefix + name: array for name, array in parts.items()}
        header = {
            "settings": self.settings.model_dump(mode="json"),
            "reading": self.reading and self.reading.model_dump(mode="json", exclude_none=True),
            "fields": fields,
            "report": self.report.model_dump(mode="json"),
        }
        FORMAT.save(Path(path), header, arrays | {"counts": self.counts})

    @classmethod
    def load(cls, path: Path | str) -> FmModel:
        header, arrays = FORMAT.load(Path(path))
        try:
            encoder = Encoder.from_plain(header["fields"], arrays)
            report = FmReport.model_validate(header["report"])
            settings = FmSettings.model_validate(header["settings"])
            check_report(report, settings, encoder)
            counts, shape = (
                sound_counts(arrays, report, encoder),
                (encoder.n_features, report.training.factors),
            )
            parameters = sound_parameters(arrays, "", shape)
            squares = (
                sound_parameters(arrays, "squared_", shape) if "squared_bias" in arrays else None
            )
            reading = Reading.model_validate(known) if (known := header.get("reading")) else None
        except Exception:
            raise RecsysError(
                f"{Path(path).name} is a damaged {FORMAT.kind}. Train it again."
            ) from None
        return cls(settings, reading, encoder, parameters, squares, counts, report)
