"""A way to learn parameters. A subclass is registered in `recsys.fm.SOLVERS`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import count, takewhile
from typing import Any, ClassVar

import numpy as np

from recsys.core.arrays import Array, Floats
from recsys.core.errors import RecsysError
from recsys.core.files import expect, expect_array
from recsys.fm.objectives.base import Objective, Trials
from recsys.fm.parameters import Parameters
from recsys.fm.rows import EncodedRows
from recsys.fm.settings import Training

CurvePoint = dict[str, float]
"""The epoch, and each of the objective's curves, as in training_loss and validation_loss."""

_LARGEST_SPREAD = 0.03
_FIRST_NOISE = 0.1  # The spread of the scores that the first factors may cause.
_LEAST_GAIN = 1e-4  # The share by which the loss must fall to renew the patience.
_PATIENCE = 5
_GROWN = 1.2  # Times its first value, a training loss has risen by more than the steps' noise.
MANY_ROWS = 300_000
"""From so many training rows on, a curve is steady enough to be judged early."""


class Diverged(RecsysError):
    """The steps were too large, and the parameters are worthless."""


@dataclass(frozen=True, eq=False)
class Fit:
    """The outcome of training, and all that it needs to go on."""

    parameters: Parameters
    training: Training  # with all that was left open filled in
    squares: Parameters | None = None  # AdaGrad's sums of squared gradients
    epoch: float = 0
    curve: list[CurvePoint] = field(default_factory=list)
    draws: tuple[Parameters, ...] = ()  # A sampler's: each is as likely as any to be the truth.
    noise: float = 0  # A sampler's estimate of how far an amount lies from its true score.
    # What a sampler knew before these rows, from earlier ones: means, and standard deviations.
    prior: tuple[Parameters, Parameters] | None = None

    @classmethod
    def from_stored(
        cls, arrays: Mapping[str, Array], training: Training, prefix: str, **reached: Any
    ) -> Fit:
        """Check what `stored` gave."""
        size, squares = len(arrays[f"{prefix}weights"]), None
        fit = cls(Parameters.from_stored(arrays, size, prefix), training, **reached)
        expect(fit.parameters.n_factors >= fit.rank)
        if f"{prefix}squared_bias" in arrays:
            squares = Parameters.from_stored(arrays, size, f"{prefix}squared_", limit=1e37)
            expect(squares.n_factors == fit.parameters.n_factors)

        def series(name: str) -> list[Parameters]:
            prefixes = (f"{prefix}{name}_{number}_" for number in count())
            present = takewhile(lambda each: f"{each}bias" in arrays, prefixes)
            return [Parameters.from_stored(arrays, size, each) for each in present]

        draws, known = series("draw"), series("prior")
        expect(all(each.n_factors == fit.rank for each in draws + known), len(known) in (0, 2))
        prior = (known[0], known[1]) if known else None
        noise = arrays[f"{prefix}noise"] if draws else np.zeros(1)
        expect_array(noise, np.float64, [1], 0, 1e15)
        return replace(fit, squares=squares, draws=tuple(draws), noise=noise.item(), prior=prior)

    def stored(self, prefix: str) -> dict[str, Array]:
        arrays = self.parameters.stored(prefix)
        arrays |= self.squares.stored(f"{prefix}squared_") if self.squares else {}
        for name, series in (("draw", self.draws), ("prior", self.prior or ())):
            for number, each in enumerate(series):
                arrays |= each.stored(f"{prefix}{name}_{number}_")
        return arrays | ({f"{prefix}noise": np.array([self.noise])} if self.draws else {})

    @property
    def rank(self) -> int:
        """The factors of one model. A mean of models has more columns than that."""
        return self.training.factors or 0

    @property
    def point(self) -> CurvePoint:
        """The point of the curve at which the parameters were taken."""
        return next(point for point in self.curve if point["epoch"] == self.epoch)


class Solver(ABC):
    """One run with one set of settings. A subclass learns; curves and stopping come with `fit`."""

    # Where the settings leave them open: learning rates and factor penalties, gentlest first.
    # The penalty is per standard deviation of the label, which sets the gradients' noise.
    trials: ClassVar[Trials] = ()
    usual_factors: ClassVar[int] = 32
    can_stop_early: ClassVar[bool] = True
    n_copies: ClassVar[int] = 5  # Of the parameters, held at once: first, current and best so far.
    advice: ClassVar[str] = ""  # What else helps against divergence, as the end of a sentence.

    def __init__(self, objective: Objective, rows: EncodedRows, start: Fit) -> None:
        self.objective, self.rows, self.start = objective, rows, start
        self.training, self.unit = start.training, objective.unit(rows.labels, rows.weights)
        self.parameters = start.parameters.scaled(1 / self.unit)
        self.validation: EncodedRows | None = None

    @classmethod
    def first_spread(cls, objective: Objective, n_places: int, rank: int) -> float:
        """The standard deviation of the first factors, for rows of so many features."""
        pairs = n_places * math.sqrt(rank / 2)
        return min(_LARGEST_SPREAD, math.sqrt(_FIRST_NOISE / max(pairs, 1)))

    @abstractmethod
    def learn(self, epochs: range) -> Iterator[tuple[float, dict[str, float]]]:
        """Change `parameters`, whose scores are in `unit`s.

        At each point, yield the epoch and the rows' `curve_figures`.
        """

    def validation_scores(self, validation: EncodedRows) -> Floats:
        return self.parameters.score(validation) * np.float32(self.unit)

    def so_far(self, epoch: float) -> Fit:
        return Fit(self.parameters.scaled(self.unit), self.training, epoch=epoch)

    def fit(self, validation: EncodedRows | None, report: Callable[[CurvePoint], bool]) -> Fit:
        """`report` is given each point, and says whether it is to be the last."""
        curve = [point for point in self.start.curve if point["epoch"] <= self.start.epoch]
        self.validation = validation
        stops_early = self.can_stop_early and self.training.early_stopping and bool(validation)
        done = math.ceil(self.start.epoch)
        best, gained_at = self.start, float(done)
        is_hasty = self.training.patience is None and len(self.rows) >= MANY_ROWS
        to_beat = 1 - _LEAST_GAIN * (5 if is_hasty else 1)
        lowest = curve[-1].get("validation_loss", math.inf) if curve else math.inf
        for point in self._points(range(done, done + self.training.epochs), validation):
            curve.append(point)
            is_last = report(point)
            if stops_early and (loss := point["validation_loss"]) < lowest:
                gained_at = point["epoch"] if loss < lowest * to_beat else gained_at
                best, lowest = self.so_far(point["epoch"]), loss
            if stops_early and self.training.patience is None and lowest > self.objective.plateau:
                gained_at = point["epoch"]
            # Never under an epoch: the loss often rises when rows come round again, and recovers.
            usual = min(max(1, gained_at / 2), _PATIENCE) if is_hasty else _PATIENCE
            patience = self.training.patience or usual
            if is_last or (stops_early and point["epoch"] >= gained_at + patience):
                break
        kept = best if stops_early else self.so_far(curve[-1]["epoch"])
        if not all(np.isfinite(array).all() for array in kept.parameters.arrays):
            raise self._diverged(kept.epoch)
        kept = replace(kept, curve=curve)
        if self.training.learning_rate and self._has_only_lost(kept):
            raise self._diverged(curve[-1]["epoch"])
        return kept

    def _has_only_lost(self, fit: Fit) -> bool:
        """Slow divergence: it ends worse than a guess on its own rows, as overfitting never does.

        A model that early stopping took from before the rise is still good.
        """
        rows, loss = self.rows, self.objective.curves["loss"].of
        if self.validation:
            guessed = base_rate(self.objective, rows, self.validation)["loss"]
            if fit.point["validation_loss"] < guessed:
                return False
        last = fit.curve[-1]["training_loss"] / _GROWN
        guess = np.array(self.objective.constant_score(rows.labels, rows.weights))
        if last <= loss(rows.labels, guess, rows.weights):
            return False
        return last > loss(rows.labels, self.start.parameters.score(rows), rows.weights)

    def _points(self, epochs: range, validation: EncodedRows | None) -> Iterator[CurvePoint]:
        limit = self.objective.diverged_loss(self.rows.labels)
        usual = base_rate(self.objective, self.rows, validation)["loss"] if validation else 0
        for epoch, figures in self.learn(epochs):
            point = {"epoch": epoch} | {f"training_{name}": each for name, each in figures.items()}
            if validation:
                judged = validation.labels, self.validation_scores(validation), validation.weights
                held_out = self.objective.curve_figures(*judged)
                point |= {f"validation_{name}": each for name, each in held_out.items()}
            # Mere overfitting can take the validation loss far up too, so it has more room.
            room = 20 * max(limit, usual)
            if not (figures["loss"] < limit and point.get("validation_loss", 0) < room):
                raise self._diverged(epoch)
            yield point

    def _diverged(self, epoch: float) -> Diverged:
        rate = self.training.learning_rate
        mend = f"Lower the learning rate from {rate:g}{self.advice}" if rate else "Use adagrad"
        return Diverged(
            f"Training diverged in epoch {math.ceil(epoch)}: the loss grew instead of falling, so "
            f"there is no model. {mend}."
        )


def base_rate(objective: Objective, trained: EncodedRows, rows: EncodedRows) -> dict[str, float]:
    """The curves' figures on some rows, for always guessing the training rows' base rate."""
    guesses = np.full(len(rows), objective.constant_score(trained.labels, trained.weights))
    return objective.curve_figures(rows.labels, guesses, rows.weights)
