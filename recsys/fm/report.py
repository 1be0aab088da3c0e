"""What is known of a trained model, as plain data that is saved with it."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from recsys.core.arrays import Array, Floats, Ints
from recsys.core.figures import digits_for
from recsys.data.types import EVENT_TYPES
from recsys.fm.objectives.base import ChartPoints, Objective, objective_named
from recsys.fm.objectives.intervals import Bounds, bounds_and_gains
from recsys.fm.rows import EncodedRows
from recsys.fm.settings import Training

MOST_BOOSTED_ROWS = 300_000
"""LightGBM learns from a sample of more training rows than this."""

type Rival = Literal["linear", "lightgbm", "base_rate"]
RIVALS: dict[Rival, str] = {
    "linear": "the linear model",
    "lightgbm": "LightGBM",
    "base_rate": "the base rate",
}


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class FieldSummary(_Record):
    name: str
    kind: str
    group: str  # The column that it comes from.
    features: int
    unseen: int  # Held-out rows with a value that training never saw.
    missing: int  # Held-out rows with no value.


class Preparation(_Record):
    """How data became examples."""

    label: str
    objective: str | None = None  # As the task names it.
    positives: tuple[str, ...]
    rows: dict[str, int]  # per part: training, validation and perhaps test
    positive_rows: dict[str, int]  # Empty unless some values mean yes.
    unlabelled: int
    past_cutoff: int  # Rows of earlier sessions that ran into the held-out period.
    split: str  # The held-out rows, in words,
    test_split: str = ""  # and those of them that are the test rows.
    time_zone: str
    fields: list[FieldSummary]
    nested: list[tuple[str, str]]  # Pairs of fields of which the first decides the second.
    left_out: dict[str, str]  # column: reason
    leaks: list[str]  # Those of them that give the label away,
    private: list[str]  # and those that may identify a person.
    keeps_copies_together: bool  # Whether the split had to look out for equal rows.
    fingerprint: int | None = None  # Of the encoded training rows.
    first_judged: int | None = None  # The time of the earliest row that judges the model,
    last_time: int | None = None  # and of the latest row of all.
    is_carried_over: bool = False  # Whether the fields are those of a model of other rows.

    @property
    def judged_part(self) -> str:
        return "test" if "test" in self.rows else "validation"

    @property
    def question(self) -> str:
        """Such as "Predicts type = order"."""
        if objective_named(self.objective).is_pairwise:
            return "Ranks items"
        yes = f" = {' or '.join(self.positives)}" if self.positives else ""
        return f"Predicts {self.label}{yes}"

    def asks_the_same_as(self, other: Preparation) -> bool:
        """A table may spell its yes in another way, but a log's event types are fixed."""
        is_same_yes = self.positives == other.positives or not set(other.positives) <= {
            *EVENT_TYPES
        }
        return self.label == other.label and is_same_yes

    @property
    def groups(self) -> dict[str, list[str]]:
        """Each column's field, together with the fields that were derived from it."""
        names = dict.fromkeys(field.group for field in self.fields)
        return {name: [f.name for f in self.fields if f.group == name] for name in names}


class Quality(_Record, extra="allow"):
    """How good some scores are on held-out rows: the objective's measures and charts, by name."""

    __pydantic_extra__: dict[str, float | ChartPoints] = Field(init=False)

    @classmethod
    def of(
        cls, objective: Objective, labels: Array, scores: Floats, weights: Floats | None = None
    ) -> Quality:
        figures = {name: m.of(labels, scores, weights) for name, m in objective.measures.items()}
        return cls.model_validate({**figures, **objective.chart_points(labels, scores, weights)})

    @property
    def figures(self) -> dict[str, float]:
        return {name: each for name, each in self if isinstance(each, float)}

    @property
    def charts(self) -> dict[str, ChartPoints]:
        return {name: each for name, each in self if isinstance(each, list)}


class MainColumn(_Record):
    """A column that carries most of the result, and the headline measure of a model without it."""

    name: str
    figure_without: float


class Judgement(_Record):
    """How good a model is on some rows, beside its rivals on the same."""

    preparation: Preparation  # Of the model.
    model: Quality
    base_rate: Quality
    linear: Quality | None = None  # Stop does not wait for it,
    lightgbm: Quality | None = None  # nor for this.
    bounds: dict[str, Bounds] = {}  # The 95% interval of each one's headline measure,
    gains: dict[Rival, Bounds] = {}  # and of how much better the model's is.

    @classmethod
    def of(
        cls,
        preparation: Preparation,
        rows: EncodedRows,
        groups: Ints,
        scores: Mapping[str, Floats],
        base_score: float,
        **more: Any,
    ) -> Self:
        """`scores` are those of the "model", and then of any rivals."""
        objective = objective_named(preparation.objective)
        scores = {**scores, "base_rate": np.full(len(rows), base_score)}
        headline = objective.measures[objective.headline]
        bounds, gains = bounds_and_gains(headline, rows, groups, scores)
        more |= {n: Quality.of(objective, rows.labels, s, rows.weights) for n, s in scores.items()}
        return cls.model_validate(
            {"preparation": preparation, "bounds": bounds, "gains": gains, **more}
        )

    @property
    def objective(self) -> Objective:
        return objective_named(self.preparation.objective)

    @property
    def digits(self) -> int:
        """The decimals that the headline measure's interval supports, or that of a gain in it."""
        ends = [*self.gains.values(), *filter(None, [self.bounds.get("model")])]
        return max((digits_for(*each) for each in ends), default=3)

    @property
    def headline(self) -> str:
        """Such as "AUC 0.812"."""
        name = self.objective.headline
        return f"{self.objective.measures[name].title} {self.model.figures[name]:.{self.digits}f}"

    @property
    def metrics(self) -> dict[str, float]:
        """The model's figures, its headline's 95% interval, and the rivals' main figures."""
        headline, loss = self.objective.headline, self.objective.loss
        metrics = self.model.figures
        if own := self.bounds.get("model"):
            metrics |= {f"{headline}_low": own.low, f"{headline}_high": own.high}
        for rival in filter(self.__getattribute__, RIVALS):
            metrics |= {f"{rival}_{n}": getattr(self, rival).figures[n] for n in (headline, loss)}
        return metrics

    @property
    def lifts(self) -> list[float]:
        """For each decile of a yes-or-no model, best first: its rate over that of all rows."""
        return [lift for _, lift in self.model.charts.get("lift", ())]

    @property
    def findings(self) -> list[str]:
        """Whether the model beats each rival. That it beats the base rate goes without saying."""
        name, sentences = self.objective.headline, []
        for rival, (low, high) in self.gains.items():
            own, other = self.model.figures[name], getattr(self, rival).figures[name]
            verdict = "beats" if low > 0 else "loses to" if high < 0 else "does not clearly beat"
            if rival != "base_rate" or low <= 0:
                title, digits = self.objective.measures[name].title, self.digits
                figures = f"{title} {own:.{digits}f} against {other:.{digits}f}"
                sentences.append(f"The FM {verdict} {RIVALS[rival]}: {figures}.")
        return sentences

    @property
    def summary(self) -> dict[str, Any]:
        lifts = {str(decile): lift for decile, lift in enumerate(self.lifts, 1)}
        return self.metrics | {"findings": self.findings, **({"lift": lifts} if lifts else {})}


class FmReport(Judgement):
    """The figures are those of the model before it learned from the held-out rows too."""

    training: Training  # with all that was left open filled in
    curve: list[dict[str, float]]
    epoch: float  # The point of the curve at which the parameters were taken.
    stopped_at: float | None = None  # The epoch at which Stop cut training short.
    guess: float  # The base rate of the training rows, as a score.
    learned_rows: int  # Behind the saved parameters.
    main_column: MainColumn | None = None
    may_have_seen: bool = False  # Whether an earlier round may have learned from the judged rows.

    @property
    def findings(self) -> list[str]:
        """These may name a column of the data."""
        sentences = super().findings
        if self.lightgbm and self.preparation.rows["training"] > MOST_BOOSTED_ROWS:
            sentences.append(f"LightGBM learned from only {MOST_BOOSTED_ROWS:,} of the rows.")
        if main := self.main_column:
            sentences.append(
                f"'{main.name}' carries most of the result: without it, {self.headline} becomes "
                f"{main.figure_without:.{self.digits}f}."
            )
        return sentences

    @property
    def summary(self) -> dict[str, Any]:
        """The metrics, and what they were measured on."""
        preparation = self.preparation
        return super().summary | {
            "main_column": self.main_column and self.main_column.name,
            "optimiser": self.training.optimiser,
            "epoch": self.epoch,
            "stopped_at": self.stopped_at,
            "learning_rate": self.training.learning_rate,
            "factor_penalty": self.training.factor_penalty,
            "positives": ", ".join(preparation.positives) or None,
            "validation": preparation.split,
            "test": preparation.test_split or None,
            "learned_rows": self.learned_rows,
            **preparation.model_dump(
                include={"rows", "positive_rows", "unlabelled", "past_cutoff"}
            ),
            "fields": [field.model_dump(exclude={"group"}) for field in preparation.fields],
            "left_out": [{"column": c, "because": why} for c, why in preparation.left_out.items()],
        }

    @property
    def warnings(self) -> list[str]:
        """Reasons for doubt. They hold no text from the data."""
        preparation, figures, loss = self.preparation, self.model.figures, self.objective.loss
        part = preparation.judged_part
        rows = preparation.rows[part], preparation.positive_rows.get(part, 0)
        best = min(self.curve, key=lambda point: point["validation_loss"])
        own_loss, guessed = figures[loss], self.base_rate.figures[loss]
        is_outranked = "base_rate" in self.gains and self.gains["base_rate"].high < 0
        is_worse = own_loss > guessed or is_outranked
        measure = self.objective.measures[loss if own_loss > guessed else self.objective.headline]
        doubts = {
            f"Training was stopped at epoch {self.stopped_at or 0:.4g}, so it is unfinished.": (
                self.stopped_at is not None
            ),
            f"{measure.title}: the model does worse than always guessing the base rate.": is_worse,
            "The model does hardly better than always guessing the base rate.": (
                not is_worse and own_loss >= 0.998 * guessed
            ),
            f"The model has overfitted: it was better at epoch {best['epoch']:.3g}. Stop early.": (
                not self.training.early_stopping
                and self.curve[-1]["validation_loss"] > 1.02 * best["validation_loss"]
            ),
            "No rows were set aside for a test, so the figures are those of the rows that chose "
            "the settings, and may be too good.": part != "test",
            "The earlier model may have learned from these test rows. If so, the figures are too "
            "good.": self.may_have_seen,
        }
        own = self.objective.doubts(figures, *rows)
        return [doubt for doubt, applies in doubts.items() if applies] + own
