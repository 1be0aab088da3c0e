"""A trained factorization machine, with its encoder and its report."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from recsys.arrays import Floats, Ints
from recsys.errors import RecsysError
from recsys.files import load_arrays, save_arrays
from recsys.fm.columns import Column
from recsys.fm.encoder import Encoder
from recsys.fm.learner import State
from recsys.fm.metrics import probability
from recsys.fm.parameters import Parameters
from recsys.fm.report import Report
from recsys.fm.settings import FmSettings
from recsys.fm.source import Source
from recsys.fm.tables import Data, source_of
from recsys.fm.training import Fit
from recsys.memory import require_memory
from recsys.progress import Progress, silent
from recsys.threads import in_threads

_KIND = "factorization machine"


@dataclass(frozen=True, eq=False)
class Prediction:
    probability: Floats  # one for each row, in order
    gaps: dict[str, dict[str, int]]  # per field, the rows with an "unseen" and a "missing" value

    @property
    def gap_counts(self) -> dict[str, dict[str, int]]:
        """For "unseen" and "missing", the rows of each field that has any."""
        return {
            kind: {name: gaps[kind] for name, gaps in self.gaps.items() if gaps[kind]}
            for kind in ("unseen", "missing")
        }


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    settings: FmSettings
    encoder: Encoder
    parameters: Parameters
    squares: Parameters | None  # AdaGrad's memory, so that training can continue
    counts: Ints  # training rows per feature
    report: Report

    def __repr__(self) -> str:
        return f"<Model: {self.encoder.n_features:,} features, AUC {self.report.model.auc:.3f}>"

    @property
    def nbytes(self) -> int:
        return 2 * self.parameters.nbytes

    @property
    def fit(self) -> Fit:
        state = State(self.parameters, self.squares, self.report.epoch)
        return Fit(state, self.report.training, self.report.curve)

    def source_of(self, data: Data) -> Source:
        """A log or table, with hours and weekdays in the zone that the model learned them in."""
        zone = self.report.preparation.time_zone
        source = source_of(data, self.settings.task, zone).spelled(self.encoder.names)
        return replace(source, time_zone=zone)

    def columns_of(self, data: Data, progress: Progress = silent) -> dict[str, Column]:
        """The columns of a log or table that the model reads."""
        source, names = self.source_of(data), self.encoder.names
        source.require(*names)
        size, work = source.size * (40 + 12 * len(names)), f"Scoring {source.size:,} rows"
        require_memory(size, work, "Score a part of them at a time.")
        columns = in_threads(source.column, names, "Reading columns", progress)
        return dict(zip(names, columns, strict=True))

    def predict(self, data: Data, progress: Progress = silent) -> Prediction:
        """The chance of a yes for each row of a table, or each event of a log."""
        columns = self.columns_of(data, progress)
        scores = self.parameters.score(self.encoder.encode(columns))
        return Prediction(probability(scores), self.encoder.gaps(columns))

    def save(self, path: Path | str) -> None:
        fields, arrays = self.encoder.to_plain()
        for prefix, each in (("", self.parameters), ("squared_", self.squares)):
            if each:
                parts = {"bias": each.bias, "weights": each.weights, "factors": each.factors}
                arrays |= {prefix + name: array for name, array in parts.items()}
        header = {
            "settings": self.settings.model_dump(mode="json"),
            "fields": fields,
            "report": self.report.model_dump(mode="json"),
        }
        save_arrays(Path(path), _KIND, header, arrays | {"counts": self.counts})

    @classmethod
    def load(cls, path: Path | str) -> Model:
        header, arrays = load_arrays(Path(path), _KIND)

        def parameters(prefix: str) -> Parameters:
            bias, weights, factors = (arrays[prefix + n] for n in ("bias", "weights", "factors"))
            is_finite = all(np.isfinite(array).all() for array in (bias, weights, factors))
            if not is_finite or factors.shape != (encoder.n_features, report.training.factors):
                raise ValueError
            return Parameters.of(bias.item(), weights, factors)

        try:
            encoder = Encoder.from_plain(header["fields"], arrays)
            report = Report.model_validate(header["report"])
            squares = parameters("squared_") if "squared_bias" in arrays else None
            counts = arrays["counts"].reshape(encoder.n_features)
            settings = FmSettings.model_validate(header["settings"])
            return cls(settings, encoder, parameters(""), squares, counts, report)
        except KeyError, TypeError, ValueError, OSError, EOFError, RecsysError:
            raise RecsysError(f"{Path(path).name} is a damaged {_KIND}. Train it again.") from None
