"""From data and settings to a model that has been judged against its baselines."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from recsys.core.errors import Cancelled, RecsysError
from recsys.core.progress import Progress, silent
from recsys.fm.gaps import with_gaps_filled
from recsys.fm.inputs.tables import FmData, labelled
from recsys.fm.model import FmModel
from recsys.fm.objectives.metrics import log_odds
from recsys.fm.objectives.quality import quality_of
from recsys.fm.preparing.examples import Examples, prepare
from recsys.fm.report import FmReport, Quality
from recsys.fm.settings import FmSettings, Training
from recsys.fm.solvers.descent import fit_parameters
from recsys.fm.stopping import Brake
from recsys.ingest.inputs import TableLike
from recsys.ingest.settings import Reading


class Stopped(Cancelled):
    """Training was cancelled. `model` is what it had learned so far."""

    def __init__(self, model: FmModel) -> None:
        super().__init__(f"Stopped at epoch {model.report.stopped_at:.4g}.")
        self.model = model


def train_fm(
    data: FmData,
    settings: FmSettings | None = None,
    progress: Progress = silent,
    start: FmModel | None = None,
    *,
    reading: Reading | None = None,
    products: TableLike | None = None,
    users: TableLike | None = None,
) -> FmModel:
    """Train on an event log or a labelled table, going on from `start` if it is given.

    `reading`, `products` and `users` are for a table. The same data and settings give the same
    bytes. If `progress` raises `Cancelled`, that error's `model` is the model so far, if any.
    """
    settings = settings or (start.settings if start else FmSettings())
    data, task = labelled(data, settings.task, reading, products, users)
    seeks_copies = not start or start.report.preparation.keeps_copies_together
    examples = prepare(data, task, settings.features, progress, seeks_copies=seeks_copies)
    if start:
        return train_on(examples, settings.training.replace(stopped_after=None), progress, start)
    for training in settings.earlier:
        start = train_on(examples, training, progress, start)
    return train_on(examples, settings.training, progress, start)


def load_fm(path: str | Path) -> FmModel:
    """Read what `FmModel.save` wrote. No code in the file is ever run."""
    return FmModel.load(path)


def train_on(
    examples: Examples,
    training: Training | None = None,
    progress: Progress = silent,
    start: FmModel | None = None,
) -> FmModel:
    """Train on prepared examples, going on from `start` if it was trained on the same."""
    training, rows, validation = training or Training(), examples.training, examples.validation
    if start and not _learned_from(start, examples):
        raise RecsysError(
            "Training can only continue on the same data, rows and features. Train a new model."
        )
    brake, training = Brake(progress, training.stopped_after), training.replace(stopped_after=None)
    result = fit_parameters(
        rows, validation, training, brake, start.fit if start else None, brake.is_on
    )
    parameters = with_gaps_filled(result.parameters, examples.encoder, rows.counts)
    quality = quality_of(validation.labels, parameters.score(validation))
    linear = start.report.linear if start else None
    if not training.factors:
        linear = quality
    elif not linear and not brake.is_on():
        try:
            linear = _linear_quality(examples, training, progress)
        except Cancelled:
            brake.is_cancelled = True
    guesses = np.full(len(validation), log_odds(rows.labels.mean()))
    report = FmReport(
        preparation=examples.preparation,
        training=result.training,
        curve=result.curve,
        epoch=result.state.epoch,
        stopped_at=brake.epoch if brake.is_on() else None,
        model=quality,
        linear=linear,
        base_rate=quality_of(validation.labels, guesses),
    )
    settings = FmSettings(
        task=examples.task,
        features=examples.features,
        training=training.replace(stopped_after=brake.n_points if brake.is_on() else None),
        earlier=(*start.settings.earlier, start.settings.training) if start else (),
    )
    learned = parameters, result.state.squares, rows.counts
    model = FmModel(settings, examples.reading, examples.encoder, *learned, report)
    if brake.is_cancelled:
        raise Stopped(model)
    return model


def _learned_from(model: FmModel, examples: Examples) -> bool:
    was, now = model.report.preparation, examples.preparation
    same = ("label", "rows", "positive_rows", "time_zone", "fields")
    return (
        all(getattr(was, name) == getattr(now, name) for name in same)
        and np.array_equal(model.counts, examples.training.counts)
        and model.encoder.has_features_of(examples.encoder)
    )


def _linear_quality(examples: Examples, training: Training, progress: Progress) -> Quality:
    """The baseline has its own default settings, so that it is fair whatever the model's are."""
    linear = Training(
        factors=0, factor_penalty=0, negative_share=training.negative_share, seed=training.seed
    )
    result = fit_parameters(
        examples.training,
        examples.validation,
        linear,
        lambda step: progress(replace(step, stage="Training the linear baseline", point=None)),
    )
    parameters = with_gaps_filled(result.parameters, examples.encoder, examples.training.counts)
    return quality_of(examples.validation.labels, parameters.score(examples.validation))
