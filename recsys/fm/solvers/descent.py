"""Fit parameters to encoded rows, with early stopping and a choice of step size."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import call

import numpy as np

from recsys.core.arrays import Flags, Ints
from recsys.core.errors import RecsysError
from recsys.core.memory import require_memory
from recsys.core.progress import Progress, Step, silent
from recsys.core.threads import mapped_ahead
from recsys.fm.objectives.metrics import auc, base_rate_loss, log_loss
from recsys.fm.parameters import Parameters, padded_width
from recsys.fm.rows import EncodedRows
from recsys.fm.settings import Training
from recsys.fm.solvers.learner import Learner, State, first_state

CurvePoint = dict[str, float]
"""epoch, training_loss and training_auc; with validation rows also validation_loss and _auc."""

# Dense tables do best with small steps and an early stop; sparse ids with large steps and a strong
# penalty. The penalty is per standard deviation of the label, which sets the gradients' noise.
_TRIALS = {
    "adagrad": [(0.025, 0.001), (0.07, 0.012), (0.2, 0.04)],
    "sgd": [(0.004, 0.001), (0.015, 0.012), (0.05, 0.04)],
}
_ROWS_PER_POINT = 40_000
_POINTS_PER_EPOCH = 4
_LONGEST_STRETCH = 2_000_000  # Rows between two chances to cancel.
_WATCHED_ROWS = 200_000  # Validation rows behind a point of the curve.
_RANKED_ROWS = 50_000  # Training rows behind a point's AUC.
_LEAST_GAIN = 1e-4  # The share by which the loss must fall to renew the patience.
_DIVERGED_LOSS = 5.0  # Seven times a coin's.


class Diverged(RecsysError):
    """The steps were too large, and the parameters are worthless."""


@dataclass(frozen=True, eq=False)
class Fit:
    """The outcome of training."""

    state: State
    training: Training  # with the rate and penalty that were used
    curve: list[CurvePoint]

    @property
    def parameters(self) -> Parameters:
        return self.state.parameters

    @property
    def point(self) -> CurvePoint:
        """The point of the curve at which the parameters were taken."""
        return next(point for point in self.curve if point["epoch"] == self.state.epoch)


def fit_parameters(
    rows: EncodedRows,
    validation: EncodedRows | None = None,
    training: Training | None = None,
    progress: Progress = silent,
    start: Fit | None = None,
    is_over: Callable[[], bool] = lambda: False,
) -> Fit:
    """Learn from `rows`, going on from `start` if it is given, until the end or `is_over`.

    Each live point is a `CurvePoint` with `trial` (counted from 1) and `base_rate_loss` added.
    """
    training = training or Training()
    _check(rows, validation, training, start)
    if validation is not None and len(validation) > _WATCHED_ROWS:
        watched = np.random.default_rng(0).choice(len(validation), _WATCHED_ROWS, replace=False)
        validation = validation.take(np.sort(watched))
    baseline = base_rate_loss(rows.labels, (validation or rows).labels)
    trials = _trials(rows, training, start)[: None if validation else 1]
    first = start or Fit(first_state(rows, training), training, [])
    best: Fit | None = None
    for number, trial in enumerate(trials, 1):
        stage = f"Training, trial {number} of {len(trials)}" if trials[1:] else "Training"

        def report(
            done: float, point: CurvePoint, stage: str = stage, number: int = number
        ) -> bool:
            live = {**point, "trial": number, "base_rate_loss": baseline}
            progress(Step(stage, done, training.epochs, live))
            return is_over()

        progress(Step(stage))
        try:
            result = _descend(rows, validation, trial, first, report)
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
    if rows.labels.all() or not rows.labels.any():
        raise RecsysError("The training rows hold one class only. A model needs both.")
    if validation and len(validation.labels) != len(validation):
        raise RecsysError("Give one label for each validation row.")
    if start and start.parameters.factors.shape != (rows.n_features, training.factors):
        raise RecsysError(
            f"Training can only continue with the same features and {start.parameters.n_factors} "
            "factors. Train a new model to change them."
        )
    copies = 9 if training.optimiser == "adagrad" else 5  # First, current, and the best so far.
    require_memory(
        4 * copies * rows.n_features * (1 + padded_width(training.factors)) + 24 * len(rows),
        f"Training {rows.n_features:,} features with {training.factors} factors",
        "Use fewer factors, or pool more of the rare values.",
    )


def _trials(rows: EncodedRows, training: Training, start: Fit | None) -> list[Training]:
    """The distinct ways to fill in what `training` leaves open, gentlest first."""
    noise = float(rows.labels.std())
    options = [(rate, float(f"{share * noise:.2g}")) for rate, share in _TRIALS[training.optimiser]]
    if start and start.training.optimiser == training.optimiser:
        options = [(start.training.learning_rate or 0, start.training.factor_penalty or 0)]
    given = training.model_dump(exclude_none=True)
    trials = (Training(**{"learning_rate": r, "factor_penalty": p, **given}) for r, p in options)
    return list(dict.fromkeys(trials))


def _descend(
    rows: EncodedRows,
    validation: EncodedRows | None,
    training: Training,
    start: Fit,
    report: Callable[[float, CurvePoint], bool],
) -> Fit:
    """Train with one rate and penalty. `report` says whether a point is to be the last."""
    learner, done = Learner(rows, training, start.state), math.ceil(start.state.epoch)
    curve = [point for point in start.curve if point["epoch"] <= start.state.epoch]
    stops_early = training.early_stopping and bool(validation)
    best, gained_at = start.state, float(done)
    lowest = curve[-1].get("validation_loss", math.inf) if curve else math.inf
    for point in _points(learner, rows, validation, training, done):
        curve.append(point)
        is_last = report(point["epoch"] - done, point)
        if stops_early and (loss := point["validation_loss"]) < lowest:
            gained_at = point["epoch"] if loss < lowest * (1 - _LEAST_GAIN) else gained_at
            best, lowest = learner.state(point["epoch"]), loss
        if is_last or (stops_early and point["epoch"] >= gained_at + training.patience):
            break
    state = best if stops_early else learner.state(curve[-1]["epoch"])
    if not all(np.isfinite(array).all() for array in state.parameters.arrays):
        raise _diverged(training, state.epoch)
    return Fit(state, training, curve)


def _points(
    learner: Learner,
    rows: EncodedRows,
    validation: EncodedRows | None,
    training: Training,
    done: int,
) -> Iterator[CurvePoint]:
    """Learn a stretch of rows at a time, and measure after each."""
    recent: list[list[float]] = []
    epochs = range(done, done + training.epochs)

    def shuffled(epoch: int) -> tuple[Ints, Flags]:
        order = learner.order(epoch)
        return order, rows.labels.take(order)

    # The steps keep to one thread, so that a run repeats exactly. Another shuffles meanwhile.
    for epoch, (order, ordered_labels) in zip(
        epochs, mapped_ahead(shuffled, epochs, 1), strict=True
    ):
        parts = min(len(order) // _ROWS_PER_POINT, _POINTS_PER_EPOCH)
        parts = max(parts, math.ceil(len(order) / _LONGEST_STRETCH))
        stretches = zip(
            np.array_split(order, parts), np.array_split(ordered_labels, parts), strict=True
        )
        for part, (stretch, labels) in enumerate(stretches, 1):
            scores = learner.learn(stretch)
            # Training figures span an epoch's worth of rows: within one they rise and fall.
            measures = (
                partial(log_loss, labels, scores, 1 / training.negative_share),
                partial(auc, labels[-_RANKED_ROWS:], scores[-_RANKED_ROWS:]),
            )
            recent = [*recent, list(mapped_ahead(call, measures))][-parts:]
            loss, ranking = np.mean(recent, axis=0).tolist()
            point = {"epoch": epoch + part / parts, "training_loss": loss, "training_auc": ranking}
            if validation:
                scores = learner.score(validation)
                point["validation_loss"] = log_loss(validation.labels, scores)
                point["validation_auc"] = auc(validation.labels, scores)
            # Mere overfitting can take the validation loss far up too, so it has more room.
            if not (
                loss < _DIVERGED_LOSS and point.get("validation_loss", 0) < 20 * _DIVERGED_LOSS
            ):
                raise _diverged(training, point["epoch"])
            yield point


def _diverged(training: Training, epoch: float) -> Diverged:
    advice = ", or use AdaGrad" if training.optimiser == "sgd" else ""
    return Diverged(
        f"Training diverged in epoch {math.ceil(epoch)}: the loss grew instead of falling, so "
        f"there is no model. Lower the learning rate from {training.learning_rate:g}{advice}."
    )
