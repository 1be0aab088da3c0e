"""Fit parameters to encoded rows, with a choice among the solver's step sizes."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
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
from recsys.fm.solvers.base import MANY_ROWS, CurvePoint, Diverged, Fit, Solver, base_rate

_WATCHED_ROWS = 200_000  # Validation rows behind a point of the curve.
_CLEARLY = 0.98
_BEHIND = 0.002  # As a share of the loss. Within the first epoch, it takes more.
_MOST_SAMPLED = 1_000_000  # Cells, up to which sampling takes only seconds.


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
    methods = [settled(training, objective, rows, start)]
    if validation and not start and training.optimiser is None and not solver_of(methods[0]).trials:
        methods.append(settled(training.replace(optimiser="adagrad"), objective, rows))
    for method in methods:
        _check(rows, validation, method, start)
    if validation is not None and len(validation) > _WATCHED_ROWS:
        validation = validation.take(validation.sampled(_WATCHED_ROWS))
    guessed = base_rate(objective, rows, validation) if validation else {}
    baseline = {f"base_rate_{name}": figure for name, figure in guessed.items()}
    trials = [trial for method in methods for trial in _trials(objective, rows, method, start)]
    trials = trials[: None if validation else 1]
    best: Fit | None = None
    is_race = len(rows) >= MANY_ROWS and training.early_stopping and training.patience is None
    first_parameters = cache(partial(_first_parameters, objective, rows, training.seed))
    for number, trial in enumerate(trials, 1):
        stage = f"Training, trial {number} of {len(trials)}" if trials[1:] else "Training"
        leader = best.curve if best and not best.draws and is_race else []

        def report(
            point: CurvePoint,
            stage: str = stage,
            number: int = number,
            leader: list[CurvePoint] = leader,
        ) -> bool:
            done = point["epoch"] - math.ceil(start.epoch if start else 0)
            progress(Step(stage, done, training.epochs, {**point, "trial": number, **baseline}))
            return is_over() or _is_outrun(point, leader)

        progress(Step(stage))
        first = start or Fit(first_parameters(solver_of(trial), trial.factors or 0), trial)
        try:
            solver = solver_of(trial)(objective, rows, replace(first, training=trial))
            result = solver.fit(validation, report)
        except Diverged:
            if best is None:  # Later trials take larger steps still.
                raise
            break
        if best is None or _is_better(result, best):
            best = result
        if is_over():
            break
    assert best is not None
    return best


def settled(
    training: Training, objective: Objective, rows: EncodedRows, start: Fit | None = None
) -> Training:
    """With a solver and a number of factors: those of `start`, or else those that suit the rows."""
    if training.optimiser is None:
        is_small = objective.can_be_sampled and rows.features.size <= _MOST_SAMPLED
        usual = start.training.optimiser if start else "gibbs" if is_small else "adagrad"
        is_unfit = usual == "gibbs" and training.sets_steps
        training = training.replace(optimiser="adagrad" if is_unfit else usual)
    if training.factors is None:
        return training.replace(factors=start.rank if start else solver_of(training).usual_factors)
    return training


def solver_of(training: Training) -> type[Solver]:
    solver: type[Solver] = resolve_name(SOLVERS[str(training.optimiser)])
    return solver


def _is_better(fit: Fit, best: Fit) -> bool:
    """Sampling takes every row for separate evidence, and overfits where rows repeat each other.

    Elsewhere it is the better method, so steps must beat it by more than validation's noise.
    """
    margin = _CLEARLY if best.draws else 1
    return fit.point["validation_loss"] < margin * best.point["validation_loss"]


def _is_outrun(point: CurvePoint, leader: list[CurvePoint]) -> bool:
    """Larger steps learn sooner, so a trial that trails a gentler one will not catch up."""
    losses = [each["validation_loss"] for each in leader if each["epoch"] == point["epoch"]]
    margin = _BEHIND / min(point["epoch"], 1)
    return bool(losses) and point["validation_loss"] > (1 + margin) * losses[0]


def _check(
    rows: EncodedRows, validation: EncodedRows | None, training: Training, start: Fit | None
) -> None:
    rank = training.factors or 0
    require_memory(
        4 * solver_of(training).n_copies * rows.n_features * (1 + padded_width(rank))
        + 24 * len(rows),
        f"Training {rows.n_features:,} features with {rank} factors",
        "Use fewer factors, or pool more of the rare values.",
    )
    if not len(rows.labels) or rows.labels.min() == rows.labels.max():
        raise RecsysError("The training rows all have one label. A model needs at least two.")
    if validation and len(validation.labels) != len(validation):
        raise RecsysError("Give one label for each validation row.")
    if start and (len(start.parameters.weights), start.rank) != (rows.n_features, rank):
        raise RecsysError(
            f"Training can only continue with the same features and {start.rank} "
            "factors. Train a new model to change them."
        )


def _trials(
    objective: Objective, rows: EncodedRows, training: Training, start: Fit | None
) -> list[Training]:
    """The distinct ways to fill in what `training` leaves open, gentlest first."""
    if not (solver := solver_of(training)).trials:
        return [training.replace(learning_rate=None, factor_penalty=None)]
    noise = float(rows.labels.std()) / objective.unit(rows.labels, rows.weights)
    options = [
        (rate, min(1, float(f"{share * noise:.2g}")))
        for rate, share in objective.trials(solver.trials, rows)
    ]
    if start and start.training.optimiser == training.optimiser:
        options = [(start.training.learning_rate or 0, start.training.factor_penalty or 0)]
    given = training.model_dump(exclude_none=True)
    trials = (Training(**{"learning_rate": r, "factor_penalty": p, **given}) for r, p in options)
    return list(dict.fromkeys(trials))


def _first_parameters(
    objective: Objective, rows: EncodedRows, seed: int, solver: type[Solver], rank: int
) -> Parameters:
    """A model that guesses the base rate. Features that no row has stay at zero for good."""
    unit = objective.unit(rows.labels, rows.weights)
    n_places = round(rows.counts.sum() / len(rows))
    spread = solver.first_spread(objective, n_places, rank) * math.sqrt(unit)
    shape = (rows.n_features, rank)
    factors = np.random.default_rng(seed).standard_normal(shape, np.float32)
    factors *= (spread * (rows.counts[:, None] > 0)).astype(np.float32)
    bias = objective.constant_score(rows.labels, rows.weights)
    return Parameters.of(bias, np.zeros(rows.n_features), factors)
