"""Fit parameters to encoded rows, with a choice among the solver's step sizes."""

import math
from collections.abc import Callable
from dataclasses import replace
from pkgutil import resolve_name

import numpy as np

from recsys.core.errors import RecsysError
from recsys.core.memory import require_memory
from recsys.core.progress import Progress, Step, silent
from recsys.fm import SOLVERS
from recsys.fm.objectives.base import Objective
from recsys.fm.parameters import Parameters, padded_width
from recsys.fm.rows import EncodedRows
from recsys.fm.settings import Training
from recsys.fm.solvers.base import CurvePoint, Diverged, Fit, Solver

_WATCHED_ROWS = 200_000  # Validation rows behind a point of the curve.
_LARGEST_SPREAD = 0.03
_FIRST_NOISE = 0.1  # The spread of the scores that the first factors may cause.


def fit_parameters(
    objective: Objective,
    rows: EncodedRows,
    validation: EncodedRows | None = None,
    training: Training = Training(),
    progress: Progress = silent,
    start: Fit | None = None,
    is_over: Callable[[], bool] = lambda: False,
) -> Fit:
    """Learn from `rows`, going on from `start` if it is given, until the end or `is_over`.

    Each live point is a `CurvePoint` with `trial` (counted from 1) and, for each of the
    objective's curves, a figure such as `base_rate_loss`.
    """
    solver: type[Solver] = resolve_name(SOLVERS[training.optimiser])
    _check(rows, validation, training, start)
    require_memory(
        4 * solver.n_copies * rows.n_features * (1 + padded_width(training.factors))
        + 24 * len(rows),
        f"Training {rows.n_features:,} features with {training.factors} factors",
        "Use fewer factors, or pool more of the rare values.",
    )
    if validation is not None and len(validation) > _WATCHED_ROWS:
        watched = np.random.default_rng(0).choice(len(validation), _WATCHED_ROWS, replace=False)
        validation = validation.take(np.sort(watched))
    base_rate = objective.base_rate(rows.labels, (validation or rows).labels)
    baseline = {f"base_rate_{name}": figure for name, figure in base_rate.items()}
    trials = _trials(solver, rows, training, start)[: None if validation else 1]
    first = start or Fit(_first_parameters(objective, rows, training), training)
    best: Fit | None = None
    for number, trial in enumerate(trials, 1):
        stage = f"Training, trial {number} of {len(trials)}" if trials[1:] else "Training"

        def report(point: CurvePoint, stage: str = stage, number: int = number) -> bool:
            done = point["epoch"] - math.ceil(first.epoch)
            progress(Step(stage, done, training.epochs, {**point, "trial": number, **baseline}))
            return is_over()

        progress(Step(stage))
        try:
            result = solver(objective, rows, replace(first, training=trial)).fit(validation, report)
        except Diverged:
            if best is None:  # Later trials take larger steps still.
                raise
            break
        if best is None or result.point["validation_loss"] < best.point["validation_loss"]:
            best = result
        if is_over():
            break
    assert best is not None
    return best


def _check(
    rows: EncodedRows, validation: EncodedRows | None, training: Training, start: Fit | None
) -> None:
    if not len(rows.labels) or rows.labels.min() == rows.labels.max():
        raise RecsysError("The training rows all have one label. A model needs at least two.")
    if validation and len(validation.labels) != len(validation):
        raise RecsysError("Give one label for each validation row.")
    shape = rows.n_features, training.factors
    if start and (len(start.parameters.weights), start.training.factors) != shape:
        raise RecsysError(
            f"Training can only continue with the same features and {start.training.factors} "
            "factors. Train a new model to change them."
        )


def _trials(
    solver: type[Solver], rows: EncodedRows, training: Training, start: Fit | None
) -> list[Training]:
    """The distinct ways to fill in what `training` leaves open, gentlest first."""
    noise = float(rows.labels.std())
    options = [(rate, min(1, float(f"{share * noise:.2g}"))) for rate, share in solver.trials]
    if start and start.training.optimiser == training.optimiser:
        options = [(start.training.learning_rate or 0, start.training.factor_penalty or 0)]
    given = training.model_dump(exclude_none=True)
    trials = (Training(**{"learning_rate": r, "factor_penalty": p, **given}) for r, p in options)
    return list(dict.fromkeys(trials))


def _first_parameters(objective: Objective, rows: EncodedRows, training: Training) -> Parameters:
    """A model that guesses the base rate. Features that no row has stay at zero for good."""
    pairs = rows.features.shape[1] * math.sqrt(training.factors / 2)
    spread = min(_LARGEST_SPREAD, math.sqrt(_FIRST_NOISE / max(pairs, 1)))
    shape = (rows.n_features, training.factors)
    factors = np.random.default_rng(training.seed).standard_normal(shape, np.float32)
    factors *= (spread * (rows.counts[:, None] > 0)).astype(np.float32)
    return Parameters.of(objective.constant_score(rows.labels), np.zeros(rows.n_features), factors)
