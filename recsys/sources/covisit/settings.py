"""The parameters of a co-visitation matrix."""

from typing import Literal

from pydantic import Field

from recsys.core.settings import Duration, Settings
from recsys.data.types import EVENT_TYPES, EventType
from recsys.sources.controls import LONGEST_SESSION, LastEvents, Neighbours, Window


class Matrix(Settings):
    """Which pairs of events (a, b) count towards b as a neighbour of a, and for how much."""

    window: Window = None
    last_events: LastEvents = None
    neighbours: Neighbours = None
    direction: Literal["forward", "both"] = Field(
        "forward", description="Whether b must not be earlier than a, or may lie on either side."
    )
    backward_weight: float = Field(1, ge=0, le=1, description="The weight of a b earlier than a.")
    max_gap: int | None = Field(
        None,
        ge=1,
        le=LONGEST_SESSION,
        title="Largest gap",
        description="The most steps between a and b. Events that share a time share a step.",
    )
    sources: tuple[EventType, ...] = Field(
        EVENT_TYPES, min_length=1, title="From types", description="The event types that a may be."
    )
    targets: tuple[EventType, ...] = Field(
        EVENT_TYPES, min_length=1, title="To types", description="The event types that b may be."
    )
    weight_by_type: bool = Field(False, description="Multiply a pair by the type weight of b.")
    gap_decay: float = Field(
        0,
        ge=0,
        le=4,
        title="Decay by gap",
        description="Divide a pair by the steps between a and b, raised to this power.",
    )
    time_half_life: Duration | None = Field(
        None,
        title="Half-life by time gap",
        description="Halve a pair's weight for each such time between a and b.",
    )
    age: Literal["ignore", "rising", "decay"] = Field(
        "ignore",
        description="Favour recent pairs: rise from 1 to 4 over the log, or decay by a half-life.",
    )
    age_half_life: Duration | None = Field(
        None,
        title="Half-life by age",
        description="The half-life of 'decay'. By default it follows how fast items go stale.",
    )
    length_decay: float = Field(
        0,
        ge=0,
        le=2,
        title="Decay by length",
        description="Divide a pair by the number of events in a's window, raised to this power.",
    )
    once_per_session: bool = Field(
        False, description="Count only a session's first pair of a kind."
    )
    normalisation: Literal["count", "probability", "cosine", "lift"] = Field(
        "count", description="Keep sums, make each row sum to 1, or discount popular items."
    )
    sharpness: float | None = Field(
        None,
        ge=0.25,
        le=4,
        description="Raise the kept weights to this power, then make them sum to 1.",
    )
    ties: Literal["popular", "first"] = Field(
        "popular",
        description="Equal weights go to the more popular item, or to the pair that occurs first. "
        "With 'first', the recipe takes events that share a time in the order of their rows.",
    )

    @property
    def follows_rows(self) -> bool:
        """Whether events that share a time are a sequence, as in the notebook, and not a set."""
        return self.ties == "first"
