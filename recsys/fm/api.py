"""From data and settings to a model that has been judged against its baselines."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from recsys.core.errors import Cancelled
from recsys.core.progress import Progress, silent
from recsys.core.threads import Background
from recsys.data.catalogue import Catalogue
from recsys.fm.baselines import boosted_scores, booster_for, linear_scores, main_column
from recsys.fm.continuing import examples_for, first_fit, refit
from recsys.fm.features.encoder import Encoder
from recsys.fm.gaps import with_gaps_filled
from recsys.fm.inputs.lazy_table import ITEM_FIELDS
from recsys.fm.inputs.tables import FmData, labelled
from recsys.fm.loading import load_fm
from recsys.fm.model import FmModel
from recsys.fm.preparing.examples import Examples
from recsys.fm.report import FmReport
from recsys.fm.settings import FmSettings, Training
from recsys.fm.solvers.base import Fit
from recsys.fm.solvers.fitting import fit_parameters, settled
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
    fit, done = _fit_and_more(examples, training, brake, start, first)

    saved, checkpoint = fit, None
    if whole := done.get("whole"):
        encoder, rows = examples.whole
        parameters = with_gaps_filled(whole.parameters, encoder, rows)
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
    items = _named_items(encoder, examples.labelled.source.items, start.items if start else None)
    counts = encoder.counts(rows)
    model = FmModel(settings, reading, encoder, saved, checkpoint, counts, report, items)
    if brake.is_cancelled:
        raise Stopped(model)
    return model


def _fit_and_more(
    examples: Examples, training: Training, brake: Brake, start: FmModel | None, first: Fit | None
) -> tuple[Fit, dict[str, Any]]:
    """The model that is judged; and, unless it is stopped, its baselines and its refit."""
    objective, rows, watched = examples.objective, examples.training, examples.validation
    likely = settled(training, objective, rows, first)
    # A sampler leaves the validation rows nothing to choose, so its refit need not wait.
    is_foreseen = training.refit and not start and likely.optimiser == "gibbs"
    with Background() as jobs:
        if training.baselines and (lightgbm := booster_for(objective)):
            jobs.start("lightgbm", partial(boosted_scores, lightgbm, examples))
        if is_foreseen:
            jobs.start("whole", partial(fit_parameters, objective, examples.whole[1], None, likely))
        fit = fit_parameters(objective, rows, watched, training, brake, first, brake.is_on)
        filled = with_gaps_filled(fit.parameters, examples.encoder, rows)
        fit = replace(fit, parameters=filled)
        if brake.is_on():
            return fit, {}
        if training.refit and not (is_foreseen and fit.draws):
            jobs.start("whole", partial(refit, examples, fit, first.epoch if first else 0, start))
        if training.baselines:
            jobs.start("main_column", partial(main_column, examples, fit))
        if training.baselines and fit.rank:
            jobs.start("linear", partial(linear_scores, examples, fit.training))
        try:
            return fit, jobs.results("Training on every row, and the baselines", brake.progress)
        except Cancelled:
            brake.is_cancelled = True
            return fit, {}


def _named_items(encoder: Encoder, *catalogues: Catalogue | None) -> Catalogue | None:
    """Only names, and only of the items that have a feature: a model may be shared."""
    ids = [field.labels() for field in encoder.fields if field.name in ITEM_FIELDS]
    known = [Catalogue(c.ids, c.names) for c in catalogues if c and c.names is not None]
    return Catalogue.described(pa.concat_arrays(ids).unique(), known) if ids and known else None
