"""What the factorization machine predicts, from what, and how it learns."""

from typing import Annotated, Literal

from pydantic import Field

from recsys.core.settings import CliFlag, Duration, Searched, Settings, Swept
from recsys.fm import OBJECTIVES, SOLVERS
from recsys.ingest.settings import DateOrder, Filter, TimeUnit

STEP_SETTINGS = (
    "learning_rate",
    "weight_penalty",
    "factor_penalty",
    "negative_share",
    "early_stopping",
    "patience",
)

_SEED_FLAG = CliFlag(help="Fixes the split and the training.")
_LEARNING_RATES = (0.003, 0.01, 0.02, 0.04, 0.07, 0.1, 0.2, 0.4)
_SEARCHED_PENALTY = Searched((0.00001, 0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1))
# A penalty matters by its magnitude, which even steps across its range would miss.
_SWEPT_PENALTY = Swept(
    (0, *(float(f"{n}e{power}") for power in range(-5, 0) for n in (1, 2, 5)), 1)
)


class Task(Settings, coerce_numbers_to_str=True):
    """The rows, their labels, and which of them are held out."""

    label: Annotated[str | None, CliFlag("COLUMN")] = Field(
        None, title="Label column", description="The column of a table that is to be predicted."
    )
    objective: Annotated[Literal[*OBJECTIVES] | None, CliFlag(name="task")] = Field(  # type: ignore[valid-type]
        None,
        title="Task",
        description="Classification, the default, predicts yes or no, and regression a number. "
        "Ranking learns which item comes next in a log.",
    )
    question: Annotated[Literal["event", "visit", "customer"], CliFlag()] = Field(
        "event",
        description="Of a log: is this event a purchase, will this visit end in one, or will this "
        "customer buy soon?",
    )
    within: Annotated[Duration, CliFlag()] = Field(
        30 * 86400, title="Buys within", description="How soon a customer must buy, such as 14d."
    )
    weight: Annotated[str | None, CliFlag("COLUMN")] = Field(
        None,
        title="Weight column",
        description="A column of numbers that says how much each row counts, in figures too.",
    )
    positives: Annotated[tuple[str, ...] | None, CliFlag("VALUE", "positive")] = Field(
        None,
        min_length=1,
        title="Positive events",
        description="The event types, or the label's values, that count as a yes.",
    )
    drawn_negatives: Annotated[int, CliFlag()] = Field(
        0,
        ge=0,
        le=20,
        title="Random negatives per event",
        description="Adds items that a session did not touch as a no, for logs of one event type.",
    )
    filters: tuple[Filter, ...] = Field(
        (), title="Row filters", description="Rules that a row must pass to be used."
    )
    sample: Annotated[float, CliFlag()] = Field(
        1.0,
        ge=0.001,
        le=1,
        title="Share of sessions",
        description="Uses a random share of whole sessions, or of rows where there are none.",
    )
    validation_share: Annotated[float | None, CliFlag()] = Field(
        None,
        ge=0.05,
        le=0.5,
        title="Held-out share",
        description="The latest rows, of which half choose settings and half judge the model: by "
        "default 20%, or 10% of large data.",
    )
    time_column: str | None = Field(
        None, description="The column that dates a table's rows; empty text for none."
    )
    session_column: str | None = Field(
        None,
        description="The column whose rows stay together when a table is split; empty for none.",
    )
    date_order: DateOrder | None = Field(
        None, description="The order of day, month and year in a table's dates, such as 01/02/2024."
    )
    time_unit: TimeUnit | None = Field(
        None, description="What the numbers in a table's time column count."
    )
    seed: Annotated[int, _SEED_FLAG] = Field(
        0, ge=0, description="Fixes the sample and a random split."
    )


class Features(Settings):
    """Which columns the model sees, and how they are encoded."""

    columns: Annotated[tuple[str, ...] | None, CliFlag("COLUMN", "feature")] = Field(
        None, min_length=1, title="Features", description="The columns that the model learns from."
    )
    numbers: Annotated[Literal["smooth", "binned", "scaled"], CliFlag()] = Field(
        "smooth",
        description="A number's effect is a curve through its bins, a step for each, or a "
        "straight line.",
    )
    bins: Annotated[int | None, CliFlag()] = Field(
        None,
        ge=2,
        le=256,
        title="Bins per number",
        description="How many ranges of about equal size a number is cut into.",
    )
    min_count: Annotated[int, CliFlag()] = Field(
        2,
        ge=1,
        le=1000,
        title="Pool values rarer than",
        description="Values seen in fewer training sessions (or rows) than this share a feature.",
    )
    as_categories: Annotated[tuple[str, ...], CliFlag("COLUMN", "as_category")] = Field(
        (), title="Read as categories", description="Columns whose numbers are codes, not amounts."
    )
    as_numbers: Annotated[tuple[str, ...], CliFlag("COLUMN", "as_number")] = Field(
        (), title="Read as numbers", description="Columns whose numbers are amounts, not codes."
    )
    as_lists: Annotated[tuple[str, ...], CliFlag("COLUMN", "as_list")] = Field(
        (), title="Read as lists", description="Columns with several values a cell, such as tags."
    )
    trusted: Annotated[tuple[str, ...], CliFlag("COLUMN", "trust")] = Field(
        (),
        title="Trusted columns",
        description="Columns to keep although they seem personal, or to give the label away.",
    )


class Training(Settings):
    """How the parameters are learned.

    A learning rate or factor penalty that is not set is chosen by a few trials on the validation
    rows.
    """

    epochs: Annotated[int, CliFlag()] = Field(
        50,
        ge=1,
        le=1000,
        description="The most passes over the rows; for sampling, three sweeps each.",
    )
    factors: Annotated[int | None, CliFlag(), Searched((2, 4, 8, 16, 32, 64))] = Field(
        None,
        ge=0,
        le=256,
        description="Numbers per feature that describe how it interacts: by default 32, or 16 for "
        "sampling. 0 is a linear model.",
    )
    learning_rate: Annotated[float | None, CliFlag(), Searched(_LEARNING_RATES)] = Field(
        None,
        ge=0.0001,
        le=2,
        description="The size of each step: larger learns sooner, and may overshoot.",
    )
    weight_penalty: Annotated[float, CliFlag(), _SEARCHED_PENALTY, _SWEPT_PENALTY] = Field(
        0.001,
        ge=0,
        le=1,
        title="Weight regularisation",
        description="Pulls each feature's own weight towards zero, against overfitting.",
    )
    factor_penalty: Annotated[float | None, CliFlag(), _SEARCHED_PENALTY, _SWEPT_PENALTY] = Field(
        None,
        ge=0,
        le=1,
        title="Factor regularisation",
        description="Pulls the factors towards zero, so that only strong interactions remain.",
    )
    optimiser: Annotated[Literal[*SOLVERS] | None, CliFlag()] = Field(  # type: ignore[valid-type]
        None,
        title="Method",
        description="Gibbs sampling needs no rate or penalty, and gives intervals; AdaGrad is "
        "faster. By default small data is sampled, unless a setting of the steps is changed.",
    )
    early_stopping: Annotated[bool, CliFlag()] = Field(
        True,
        title="Stop early",
        description="Stops when the validation loss no longer falls, and restores the best epoch.",
    )
    patience: Annotated[int | None, CliFlag()] = Field(
        None,
        ge=1,
        le=100,
        description="How many epochs without a gain early stopping waits for: by default 5, or "
        "fewer on large data.",
    )
    negative_share: Annotated[float, CliFlag()] = Field(
        1.0,
        ge=0.01,
        le=1,
        title="Share of negatives",
        description="Each epoch uses this share of the negatives; probabilities are corrected.",
    )
    refit: Annotated[bool, CliFlag()] = Field(
        True,
        title="Learn from every row",
        description="Once the model has been judged, trains it again with the held-out rows too.",
    )
    baselines: Annotated[bool, CliFlag()] = Field(
        True,
        title="Train baselines",
        description="Also trains a linear model, LightGBM, and the model less its main column.",
    )
    seed: Annotated[int, _SEED_FLAG] = Field(
        0, ge=0, description="Fixes the first factors and the order of the rows."
    )
    stopped_after: Annotated[int | None, Swept(())] = Field(
        None,
        ge=1,
        description="Set by Stop: how many points of the curve, over all trials, were reached.",
    )

    @property
    def sets_steps(self) -> bool:
        """Whether a setting that only gradient steps have is not at its default."""
        return any(self.at(name) != self.field_at(name).default for name in STEP_SETTINGS)

    def idle(self) -> dict[str, str]:
        """The settings that cannot act, each with the reason."""
        reasons = {} if self.early_stopping else {"patience": "early stopping is off"}
        if self.factors == 0:
            reasons["factor_penalty"] = "a linear model has no factors"
        if self.optimiser == "gibbs":
            reasons |= dict.fromkeys(STEP_SETTINGS, "Gibbs sampling takes no steps")
        return reasons


class FmSettings(Settings):
    """Everything that decides a model, given its data."""

    task: Task = Field(default_factory=Task)
    features: Features = Field(default_factory=Features)
    training: Training = Field(default_factory=Training)
    earlier: tuple[Training, ...] = Field(
        (), title="Earlier training", description="The rounds of training that this one continues."
    )

    @property
    def named_columns(self) -> list[str]:
        """Every column that the data must have."""
        task, features = self.task, self.features
        names = [
            task.label,
            task.weight,
            task.time_column,
            task.session_column,
            *(features.columns or ()),
        ]
        names += [*features.as_categories, *features.as_numbers, *features.as_lists]
        names += features.trusted
        return [name for name in (*names, *(rule.column for rule in task.filters)) if name]


def tutorial_training() -> Training:
    """The well-known tutorial's settings."""
    return Training(
        epochs=10,
        factors=10,
        learning_rate=0.01,
        weight_penalty=0.01,
        factor_penalty=0.01,
        optimiser="sgd",
        early_stopping=False,
        refit=False,
    )
