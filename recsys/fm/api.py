"""From data and settings to a model that has been judged against its baselines."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from recsys.errors import RecsysError
from recsys.fm.examples import Examples, prepare
from recsys.fm.metrics import log_odds
from recsys.fm.model import Model
from recsys.fm.quality import quality_of
from recsys.fm.report import Quality, Report
from recsys.fm.settings import FmSettings, Training
from recsys.fm.tables import Data
from recsys.fm.training import fit
from recsys.progress import Progress, silent


def train_fm(
    data: Data,
    settings: FmSettings | None = None,
    progress: Progress = silent,
    start: Model | None = None,
) -> Model:
    """Train on an event log or a labelled table, going on from `start` if it is given.

    The same data and settings give the same bytes.
    """
    settings = settings or (start.settings if start else FmSettings())
    examples = prepare(data, settings.task, settings.features, progress)
    for training in () if start else settings.earlier:
        start = train_on(examples, training, progress, start)
    return train_on(examples, settings.training, progress, start)


def load_fm(path: str | Path) -> Model:
    """Read what `Model.save` wrote. No code in the file is ever run."""
    return Model.load(path)


def train_on(
    examples: Examples,
    training: Training | None = None,
    progress: Progress = silent,
    start: Model | None = None,
) -> Model:
    """Train on prepared examples, going on from `start` if it was trained on the same."""
    training, rows, validation = training or Training(), examples.training, examples.validation
    if start and not (
        start.report.preparation == examples.preparation
        and np.array_equal(start.counts, rows.counts)
    ):
        raise RecsysError(
            "Training can only continue on the same data, rows and features. Train a new model."
        )
    result = fit(rows, validation, training, progress, start.fit if start else None)
    quality = quality_of(validation.labels, result.parameters.score(validation))
    if start:
        linear = start.report.linear
    else:
        linear = _linear_quality(examples, training, progress) if training.factors else quality
    guesses = np.full(len(validation), log_odds(rows.labels.mean()))
    report = Report(
        preparation=examples.preparation,
        training=result.training,
        curve=result.curve,
        epoch=result.state.epoch,
        model=quality,
        linear=linear,
        base_rate=quality_of(validation.labels, guesses),
    )
    earlier = (*start.settings.earlier, start.settings.training) if start else ()
    settings = FmSettings(
        task=examples.task, features=examples.features, training=training, earlier=earlier
    )
    state = result.state
    return Model(settings, examples.encoder, state.parameters, state.squares, rows.counts, report)


def _linear_quality(examples: Examples, training: Training, progress: Progress) -> Quality:
    """The baseline has its own default settings, so that it is fair whatever the model's are."""
    linear = Training(
        factors=0, factor_penalty=0, negative_share=training.negative_share, seed=training.seed
    )
    result = fit(
        examples.training,
        examples.validation,
        linear,
        lambda step: progress(replace(step, stage="Training the linear baseline", point=None)),
    )
    return quality_of(examples.validation.labels, result.parameters.score(examples.validation))
