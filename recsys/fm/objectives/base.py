"""All that depends on the kind of label. A subclass is registered in `recsys.fm.OBJECTIVES`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pkgutil import resolve_name
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from recsys.core.arrays import Array, Floats
from recsys.core.errors import RecsysError
from recsys.fm import OBJECTIVES
from recsys.fm.inputs.columns import Column
from recsys.fm.rows import EncodedRows
from recsys.fm.settings import Task

type ChartPoints = list[tuple[float, float]]
type Trials = Sequence[tuple[float, float]]
"""Learning rates and factor penalties, gentlest first."""


class _Measure(Protocol):
    def __call__(
        self, labels: Array, scores: Floats, weights: Floats | None = None, /
    ) -> float: ...


class QualityMeasure(NamedTuple):
    title: str
    meaning: str
    of: _Measure
    is_better_high: bool = False  # Such a measure is a share. Any other is an error.


class QualityChart(NamedTuple):
    title: str
    x_title: str
    y_title: str
    number_format: str = ".4~g"
    is_diagonal_ideal: bool = False
    note: str = ""
    y_format: str = ""  # If it differs from the other axis's.


class Objective(ABC):
    """A score is the sum of a row's weights and interactions, and `link` makes it a prediction."""

    measures: ClassVar[Mapping[str, QualityMeasure]]  # The first is the headline.
    loss: ClassVar[str]  # The measure that is the mean of `row_losses`.
    charts: ClassVar[Mapping[str, QualityChart]] = {}

    column: ClassVar[str] = "prediction"
    prediction_title: ClassVar[str] = "Prediction"
    prediction_format: ClassVar[str] = ".4g"
    score_unit: ClassVar[str] = "score"
    # Rows above and below the mean label, which a random split keeps in proportion.
    sides: ClassVar[tuple[str, str]] = ("high label", "low label")
    is_amount: ClassVar[bool] = True  # Whether a label is a number, and not one of two classes.
    is_pairwise: ClassVar[bool] = False  # Whether it learns from `EncodedRows` in pairs.
    boosting: ClassVar[str | None] = None  # LightGBM's name for it, if that is to be a baseline.
    # While the validation loss has stayed above it, the default patience does not run out.
    plateau: ClassVar[float] = math.inf
    can_be_sampled: ClassVar[bool] = False  # Whether it has `as_gaussian`.

    @abstractmethod
    def labels(self, column: Column, task: Task) -> tuple[Array, tuple[str, ...]]:
        """Each row's label, and the values that mean yes, if any do. Blank rows are never used."""

    @staticmethod
    @abstractmethod
    def gradient(score: np.float32, label: np.float32) -> np.float32:
        """The slope of a row's loss in its score. numba compiles it into the solver's kernel."""

    @abstractmethod
    def row_losses(self, labels: Array, scores: Floats) -> Floats: ...

    def link(self, scores: Floats) -> Floats:
        return scores

    def constant_score(self, labels: Array, weights: Floats | None = None) -> float:
        """The best score for a model that knows nothing of a row: the base rate."""
        return float(np.average(labels.astype(float), weights=weights))

    def unit(self, labels: Array, weights: Floats | None) -> float:
        """What solvers divide labels and scores by, so that their settings suit any scale."""
        return 1

    def as_gaussian(
        self, labels: Array, scores: Floats, weights: Floats, random: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """For Gibbs sampling: draw what makes each row's likelihood a normal one in its score.

        Gives how far that normal's mean lies above the score, and its precision, as float32.
        """
        raise NotImplementedError

    def trials(self, usual: Trials, rows: EncodedRows) -> Trials:
        """What to try on these rows, given what the solver usually does."""
        return usual

    def diverged_loss(self, labels: Array) -> float:
        """A training loss that only too large steps can cause."""
        return 7 * self.measures[self.loss].of(labels, np.array(self.constant_score(labels)))

    def check(self, labels: Array, task: Task) -> None:
        """Raise if there is nothing to learn from these labels."""
        if labels.min() == labels.max():
            raise RecsysError("Every row has the same label, so there is nothing to learn.")

    def doubts(self, figures: Mapping[str, float], n_rows: int, n_positive: int) -> list[str]:
        """Reasons not to trust the figures of the held-out rows."""
        return []

    def chart_points(
        self, labels: Array, scores: Floats, weights: Floats | None = None
    ) -> Mapping[str, ChartPoints]:
        """The line of each of `charts`."""
        return {}

    def thinning_shift(self, negative_share: float) -> float:
        """How far every score rises when only a share of the rows labelled 0 is learned from."""
        if negative_share < 1:
            raise RecsysError("These labels have no negatives. Set the share of negatives to 1.")
        return 0

    @property
    def headline(self) -> str:
        return next(iter(self.measures))

    @property
    def loss_in_words(self) -> str:
        return self.measures[self.loss].title.lower()

    @property
    def curves(self) -> dict[str, QualityMeasure]:
        """What is followed during training: the loss, as "loss", and the headline measure."""
        followed = dict.fromkeys((self.loss, self.headline))
        return {"loss" if name == self.loss else name: self.measures[name] for name in followed}

    def curve_figures(
        self, labels: Array, scores: Floats, weights: Floats | None = None
    ) -> dict[str, float]:
        return {name: measure.of(labels, scores, weights) for name, measure in self.curves.items()}


def objective_named(name: str | None) -> Objective:
    objective: Objective = resolve_name(OBJECTIVES[name or "classification"])()
    return objective
