"""What is known of a trained model, as plain data that is saved with it."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from recsys.core.arrays import Array, Floats
from recsys.fm.objectives.base import ChartPoints, Objective, objective_named
from recsys.fm.settings import Training


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class FieldSummary(_Record):
    name: str
    kind: str
    group: str  # The column that it comes from.
    features: int
    unseen: int  # Validation rows with a value that training never saw.
    missing: int  # Validation rows with no value.


class Preparation(_Record):
    """How data became examples."""

    label: str
    objective: str | None = None  # As the task names it.
    positives: tuple[str, ...]
    rows: dict[str, int]  # per part: training, validation and perhaps test
    positive_rows: dict[str, int]  # Empty unless some values mean yes.
    unlabelled: int
    past_cutoff: int  # Rows of earlier sessions that ran into the held-out period.
    split: str
    time_zone: str
    fields: list[FieldSummary]
    nested: list[tuple[str, str]]  # Pairs of fields of which the first decides the second.
    left_out: dict[str, str]  # column: reason
    leaks: list[str]  # Those of them that give the label away,
    private: list[str]  # and those that may identify a person.
    keeps_copies_together: bool  # Whether the split had to look out for equal rows.

    @property
    def groups(self) -> dict[str, list[str]]:
        """Each column's field, together with the fields that were derived from it."""
        names = dict.fromkeys(field.group for field in self.fields)
        return {name: [f.name for f in self.fields if f.group == name] for name in names}


class Quality(_Record, extra="allow"):
    """How good some scores are on held-out rows: the objective's measures and charts, by name."""

    __pydantic_extra__: dict[str, float | ChartPoints] = Field(init=False)

    @classmethod
    def of(cls, objective: Objective, labels: Array, scores: Floats) -> Quality:
        figures = {name: measure.of(labels, scores) for name, measure in objective.measures.items()}
        return cls.model_validate({**figures, **objective.chart_points(labels, scores)})

    @property
    def figures(self) -> dict[str, float]:
        return {name: each for name, each in self if isinstance(each, float)}

    @property
    def charts(self) -> dict[str, ChartPoints]:
        return {name: each for name, each in self if isinstance(each, list)}


class FmReport(_Record):
    preparation: Preparation
    training: Training  # with the rate and penalty that were used
    curve: list[dict[str, float]]
    epoch: float  # The point of the curve at which the parameters were taken.
    stopped_at: float | None = None  # The epoch at which Stop cut training short.
    model: Quality
    linear: Quality | None  # Stop does not wait for it.
    base_rate: Quality

    @property
    def objective(self) -> Objective:
        return objective_named(self.preparation.objective)

    @property
    def headline(self) -> str:
        """Such as "AUC 0.812"."""
        name = self.objective.headline
        return f"{self.objective.measures[name].title} {self.model.figures[name]:.3f}"

    @property
    def metrics(self) -> dict[str, float]:
        """The headline figures, all on the validation rows."""
        loss, linear = self.objective.loss, self.linear.figures if self.linear else {}
        compared = (name for name in linear if name in (self.objective.headline, loss))
        return {
            **self.model.figures,
            **{f"linear_{name}": linear[name] for name in compared},
            f"base_rate_{loss}": self.base_rate.figures[loss],
        }

    @property
    def summary(self) -> dict[str, Any]:
        """The metrics, and what they were measured on."""
        preparation = self.preparation
        return self.metrics | {
            "epoch": self.epoch,
            "stopped_at": self.stopped_at,
            "learning_rate": self.training.learning_rate,
            "factor_penalty": self.training.factor_penalty,
            "positives": ", ".join(preparation.positives),
            "validation": preparation.split,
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
        rows = preparation.rows["validation"], preparation.positive_rows.get("validation", 0)
        best = min(self.curve, key=lambda point: point["validation_loss"])
        doubts = {
            f"Training was stopped at epoch {self.stopped_at or 0:.4g}, so it is unfinished.": (
                self.stopped_at is not None
            ),
            "The model does hardly better than always guessing the base rate.": (
                figures[loss] >= 0.998 * self.base_rate.figures[loss]
            ),
            f"The model has overfitted: it was better at epoch {best['epoch']:.3g}. Stop early.": (
                not self.training.early_stopping
                and self.curve[-1]["validation_loss"] > 1.02 * best["validation_loss"]
            ),
        }
        own = self.objective.doubts(figures, *rows)
        return [doubt for doubt, applies in doubts.items() if applies] + own
