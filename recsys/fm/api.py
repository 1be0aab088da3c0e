"""From data and settings to a model that has been judged against its baselines."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from recsys.core.errors import Cancelled, RecsysError
from recsys.core.progress import Progress, Step, silent
from recsys.fm.gaps import with_gaps_filled
from recsys.fm.inputs.tables import FmData, labelled
from recsys.fm.loading import load_fm
from recsys.fm.model import FmModel
from recsys.fm.preparing.examples import Examples, prepare
from recsys.fm.report import FmReport, Quality
from recsys.fm.settings import FmSettings, Training
from recsys.fm.solvers.base import Fit
from recsys.fm.solvers.fitting import fit_parameters
from recsys.fm.solvers.stopping import Brake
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
    start: FmModel | str | Path | None = None,
    *,
    reading: Reading | None = None,
    products: TableLike | None = None,
    users: TableLike | None = None,
) -> FmModel:
    """Train a factorization machine, and judge it on held-out rows.

    The same data and settings give the same bytes.

    Args:
        data: An event log, or a labelled table: a DataFrame, or the paths of files.
        settings: The task, features and training; by default those of `start`, if it is given.
        progress: Is called with each step. If it raises `Cancelled` once there is a model, the
            error is a `Stopped`, whose `model` is the model so far.
        start: A model of the same data, or its file, to train further.
        reading: How to read a table.
        products: A product table to join to a table: a DataFrame or a path.
        users: A user table to join to a table.
    """
    start = load_fm(start) if isinstance(start, str | Path) else start
    settings = FmSettings.model_validate(settings or (start.settings if start else {}))
    data, task = labelled(data, settings.task, reading, products, users)
    seeks_copies = not start or start.report.preparation.keeps_copies_together
    examples = prepare(data, task, settings.features, progress, seeks_copies=seeks_copies)
    if start:
        return train_on(examples, settings.training.replace(stopped_after=None), progress, start)
    for training in settings.earlier:
        start = train_on(examples, training, progress, start)
    return train_on(examples, settings.training, progress, start)


def train_on(
    examples: Examples,
    training: Training = Training(),
    progress: Progress = silent,
    start: FmModel | None = None,
) -> FmModel:
    """Train on prepared examples, going on from `start` if it was trained on the same."""
    objective, rows, validation = examples.objective, examples.training, examples.validation
    if start and not _learned_from(start, examples):
        raise RecsysError(
            "Training can only continue on the same data, rows and features. Train a new model."
        )
    brake, training = Brake(progress, training.stopped_after), training.replace(stopped_after=None)
    result, quality = _trained(examples, training, brake, start.fit if start else None, brake.is_on)
    linear = start.report.linear if start else None
    if not training.factors:
        linear = quality
    elif not linear and not brake.is_on():
        try:
            linear = _linear_quality(examples, training, progress)
        except Cancelled:
            brake.is_cancelled = True
    guesses = np.full(len(validation), objective.constant_score(rows.labels))
    report = FmReport(
        preparation=examples.preparation,
        training=result.training,
        curve=result.curve,
        epoch=result.epoch,
        stopped_at=brake.epoch if brake.is_on() else None,
        model=quality,
        linear=linear,
        base_rate=Quality.of(objective, validation.labels, guesses),
    )
    settings = FmSettings(
        task=examples.task,
        features=examples.features,
        training=training.replace(stopped_after=brake.n_points if brake.is_on() else None),
        earlier=(*start.settings.earlier, start.settings.training) if start else (),
    )
    learned = result.parameters, result.squares, rows.counts
    model = FmModel(settings, examples.reading, examples.encoder, *learned, report)
    if brake.is_cancelled:
        raise Stopped(model)
    return model


def _learned_from(model: FmModel, examples: Examples) -> bool:
    was, now = model.report.preparation, examples.preparation
    same = ("label", "rows", "positive_rows", "time_zone", "fields")
    return (
        type(model.objective) is type(examples.objective)
        and all(getattr(was, name) == getattr(now, name) for name in same)
        and np.array_equal(model.counts, examples.training.counts)
        and model.encoder.has_features_of(examples.encoder)
    )


def _linear_quality(examples: Examples, training: Training, progress: Progress) -> Quality:
    """The baseline has its own default settings, so that it is fair whatever the model's are."""
    linear = Training(
        factors=0, factor_penalty=0, negative_share=training.negative_share, seed=training.seed
    )

    def as_baseline(step: Step) -> None:
        progress(replace(step, stage="Training the linear baseline", point=None))

    return _trained(examples, linear, as_baseline)[1]


def _trained(
    examples: Examples,
    training: Training,
    progress: Progress,
    start: Fit | None = None,
    is_over: Callable[[], bool] = lambda: False,
) -> tuple[Fit, Quality]:
    objective, rows, validation = examples.objective, examples.training, examples.validation
    result = fit_parameters(objective, rows, validation, training, progress, start, is_over)
    parameters = with_gaps_filled(result.parameters, examples.encoder, rows.counts)
    quality = Quality.of(objective, validation.labels, parameters.score(validation))
    return replace(result, parameters=parameters), quality
