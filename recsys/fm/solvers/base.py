"""A way to learn parameters. A subclass is registered in `recsys.fm.SOLVERS`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from recsys.core.arrays import Floats
from recsys.core.errors import RecsysError
from recsys.fm.objectives.base import Objective
from recsys.fm.parameters import Parameters
from recsys.fm.rows import EncodedRows
from recsys.fm.settings import Training

CurvePoint = dict[str, float]
"""The epoch, and each of the objective's curves, as in training_loss and validation_loss."""

_LEAST_GAIN = 1e-4  # The share by which the loss must fall to renew the patience.


class Diverged(RecsysError):
    """The steps were too large, and the parameters are worthless."""


@dataclass(frozen=True, eq=False)
class Fit:
    """The outcome of training, and all that it needs to go on."""

    parameters: Parameters
    training: Training  # with the rate and penalty that were used; its `factors` is the rank
    squares: Parameters | None = None  # AdaGrad's sums of squared gradients
    epoch: float = 0
    curve: list[CurvePoint] = field(default_factory=list)

    @property
    def point(self) -> CurvePoint:
        """The point of the curve at which the parameters were taken."""
        return next(point for point in self.curve if point["epoch"] == self.epoch)


class Solver(ABC):
    """One run with one set of settings. A subclass learns; curves and stopping come with `fit`."""

    # Where the settings leave them open: learning rates and factor penalties, gentlest first.
    # The penalty is per standard deviation of the label, which sets the gradients' noise.
    trials: ClassVar[Sequence[tuple[float, float]]]
    n_copies: ClassVar[int] = 5  # Of the parameters, held at once: first, current and best so far.
    advice: ClassVar[str] = ""  # What else helps against divergence, as the end of a sentence.

    def __init__(self, objective: Objective, rows: EncodedRows, start: Fit) -> None:
        self.objective, self.rows, self.start, self.training = (
            objective,
            rows,
            start,
            start.training,
        )
        self.parameters = start.parameters.copy()

    @abstractmethod
    def learn(self, epochs: range) -> Iterator[tuple[float, dict[str, float]]]:
        """Change `parameters`. At each point, yield the epoch and the rows' `curve_figures`."""

    def score(self, rows: EncodedRows) -> Floats:
        return self.parameters.score(rows)

    def so_far(self, epoch: float) -> Fit:
        return Fit(self.parameters.copy(), self.training, epoch=epoch)

    def fit(self, validation: EncodedRows | None, report: Callable[[CurvePoint], bool]) -> Fit:
        """`report` is given each point, and says whether it is to be the last."""
        curve = [point for point in self.start.curve if point["epoch"] <= self.start.epoch]
        stops_early = self.training.early_stopping and bool(validation)
        done = math.ceil(self.start.epoch)
        best, gained_at = self.start, float(done)
        lowest = curve[-1].get("validation_loss", math.inf) if curve else math.inf
        for point in self._points(range(done, done + self.training.epochs), validation):
            curve.append(point)
            is_last = report(point)
            if stops_early and (loss := point["validation_loss"]) < lowest:
                gained_at = point["epoch"] if loss < lowest * (1 - _LEAST_GAIN) else gained_at
                best, lowest = self.so_far(point["epoch"]), loss
            if is_last or (stops_early and point["epoch"] >= gained_at + self.training.patience):
                break
        kept = best if stops_early else self.so_far(curve[-1]["epoch"])
        if not all(np.isfinite(array).all() for array in kept.parameters.arrays):
            raise self._diverged(kept.epoch)
        return replace(kept, curve=curve)

    def _points(self, epochs: range, validation: EncodedRows | None) -> Iterator[CurvePoint]:
        limit = self.objective.diverged_loss(self.rows.labels)
        for epoch, figures in self.learn(epochs):
            point = {"epoch": epoch} | {f"training_{name}": each for name, each in figures.items()}
            if validation:
                held_out = self.objective.curve_figures(validation.labels, self.score(validation))
                point |= {f"validation_{name}": each for name, each in held_out.items()}
            # Mere overfitting can take the validation loss far up too, so it has more room.
            if not (figures["loss"] < limit and point.get("validation_loss", 0) < 20 * limit):
                raise self._diverged(epoch)
            yield point

    def _diverged(self, epoch: float) -> Diverged:
        return Diverged(
            f"Training diverged in epoch {math.ceil(epoch)}: the loss grew instead of falling, so "
            f"there is no model. Lower the learning rate from {self.training.learning_rate:g}"
            f"{self.advice}."
        )
