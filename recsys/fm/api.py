"""From data and settings to a model that has been judged against its baselines."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from recsys.core.errors import Cancelled
from recsys.core.progress import Progress, silent
from recsys.core.threads import Background
from recsys.fm.baselines import boosted_scores, booster_for, linear_scores, main_column
from recsys.fm.continuing import examples_for, first_fit, refit
from recsys.fm.gaps import with_gaps_filled
from recsys.fm.inputs.tables import FmData, labelled
from recsys.fm.loading import load_fm
from recsys.fm.model import FmModel
from recsys.fm.preparing.examples import Examples
from recsys.fm.report import FmReport
from recsys.fm.settings import FmSettings, Training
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
    """Train a factorization machine, judge it on held-out rows, and then learn from those too.

    The same data and settings give the same bytes.

    Args:
        data: An event log, or a labelled table: a DataFrame, or the paths of files.
        settings: The task, features and training; by default those of `start`, if it is given.
        progress: Is called with each step. If it raises `Cancelled` once there is a model, the
            error is a `Stopped`, whose `model` is the model so far.
        start: A model, or its file, to train further: on the same rows, or on new ones.
        reading: How to read a table.
        products: A product table to join to a table: a DataFrame or a path.
        users: A user table to join to a table.
    """
    start = load_fm(start) if isinstance(start, str | Path) else start
    settings = FmSettings.model_validate(settings or (start.settings if start else {}))
    data, task = labelled(data, settings.task, reading, products, users)
    examples = examples_for(data, settings.replace(task=task), progress, start)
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
    """Train on prepared examples, going on from `start` if they are its `examples_for`."""
    objective, rows, encoder = examples.objective, examples.training, examples.encoder
    first, may_have_seen = first_fit(start, examples) if start else (None, False)
    brake, training = Brake(progress, training.stopped_after), training.replace(stopped_after=None)
    done = {}
    with Background() as jobs:
        # The longest of the jobs, and the only one that needs nothing of the model.
        if training.baselines and (lightgbm := booster_for(objective)):
            jobs.start("lightgbm", partial(boosted_scores, lightgbm, examples))
        watched = examples.validation
        fit = fit_parameters(objective, rows, watched, training, brake, first, brake.is_on)
        fit = replace(fit, parameters=with_gaps_filled(fit.parameters, encoder, rows.counts))
        if not brake.is_on():
            if training.refit:
                epoch = first.epoch if first else 0
                jobs.start("whole", partial(refit, examples, fit, epoch, start))
            if training.baselines:
                jobs.start("main_column", partial(main_column, examples, fit))
            if training.baselines and fit.rank:
                jobs.start("linear", partial(linear_scores, examples, fit.training))
            try:
                done = jobs.results("Training on every row, and the baselines", progress)
            except Cancelled:
                brake.is_cancelled = True

    saved, checkpoint = fit, None
    if whole := done.get("whole"):
        encoder, rows = examples.whole
        parameters = with_gaps_filled(whole.parameters, encoder, rows.counts)
        saved = replace(whole, parameters=parameters, curve=fit.curve, epoch=fit.epoch)
        checkpoint = replace(fit, draws=fit.draws[-1:])
    scores = {"model": fit.parameters.score(examples.judged)}
    scores |= {name: done[name] for name in ("linear", "lightgbm") if name in done}
    guess = objective.constant_score(examples.training.labels, examples.training.weights)
    report = FmReport.of(
        examples.preparation,
        examples.judged,
        examples.groups,
        scores,
        guess,
        guess=guess,
        training=fit.training,
        curve=fit.curve,
        epoch=fit.epoch,
        stopped_at=brake.epoch if brake.is_on() else None,
        learned_rows=len(rows),
        main_column=done.get("main_column"),
        may_have_seen=may_have_seen,
    )
    is_next_round = start and first and first.epoch
    settings = FmSettings(
        task=examples.task,
        features=examples.features,
        training=training.replace(stopped_after=brake.n_points if brake.is_on() else None),
        earlier=(*start.settings.earlier, start.settings.training)
        if start and is_next_round
        else (),
    )
    reading, saved = examples.labelled.source.reading, replace(saved, training=fit.training)
    model = FmModel(settings, reading, encoder, saved, checkpoint, rows.counts, report)
    if brake.is_cancelled:
        raise Stopped(model)
    return model
