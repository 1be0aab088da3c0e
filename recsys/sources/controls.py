"""The settings of a recipe that its sources may follow."""

from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import Field

from recsys.core.settings import Duration, Settings
from recsys.data.types import EVENT_TYPES

LONGEST_SESSION = 5000
"""Only this many of a session's last events ever pair up, so that none costs quadratic time."""

DEFAULT_CHUNK_SIZE = 30_000

Window = Annotated[
    Duration | None,
    Field(title="Time window", description="Two events pair up only if this close in time."),
]
LastEvents = Annotated[
    int | None,
    Field(
        ge=2,
        le=LONGEST_SESSION,
        title="Last events",
        description="Only this many of each session's last events pair up. "
        "Events that share a time stay together, except in classic.",
    ),
]
Neighbours = Annotated[
    int | None,
    Field(ge=1, le=500, title="Neighbours kept", description="How many neighbours an item keeps."),
]


class TypeWeights(Settings):
    """How much each kind of event says about a shopper's interest."""

    click: float = Field(1, ge=0, le=100, title="Click", description="The weight of a click.")
    cart: float = Field(6, ge=0, le=100, title="Cart", description="The weight of an add-to-cart.")
    order: float = Field(3, ge=0, le=100, title="Order", description="The weight of an order.")
    like: float = Field(2, ge=0, le=100, title="Like", description="The weight of a like.")

    def by_code(self) -> tuple[float, ...]:
        return tuple(float(getattr(self, name)) for name in EVENT_TYPES)


class Controls(Settings):
    window: Window = None
    last_events: LastEvents = 200
    neighbours: Neighbours = 40
    type_weights: TypeWeights = Field(
        TypeWeights(),
        title="Type weights",
        description="They weigh a session's history, and every type-weighted matrix.",
    )
    chunk_size: int = Field(
        DEFAULT_CHUNK_SIZE,
        ge=1,
        le=10_000_000,
        title="Chunk size",
        description="Sessions per step. It sets working memory, and never changes a result.",
    )

    def for_types(self, type_counts: Iterable[int]) -> Self:
        """The recipe on a log with these events per type.

        Weights compare types, so where there is only one, a weight of 0 must not silence it.
        """
        weights = self.type_weights.model_dump()
        if sum(map(bool, type_counts)) > 1 or all(weights.values()):
            return self
        return self.with_controls(type_weights={name: w or 1 for name, w in weights.items()})

    def with_controls(self, **controls: Any) -> Self:
        """A copy with the controls that are not None. Type weights may be given in part."""
        given = {name: value for name, value in controls.items() if value is not None}
        if isinstance(given.get("type_weights"), dict):
            given["type_weights"] = self.type_weights.replace(**given["type_weights"])
        return self.replace(**given)
