"""The settings of a recipe that its sources may follow."""

from collections.abc import Iterable
from typing import Annotated, Any, Self

from pydantic import Field

from recsys.core.settings import CliFlag, Duration, Searched, Settings, Swept
from recsys.data.types import EVENT_TYPES

LONGEST_SESSION = 5000
"""Only this many of a session's last events ever pair up, so that none costs quadratic time."""

DEFAULT_CHUNK_SIZE = 30_000
_CHUNK_SIZES = (*(digit * 10**power for power in range(2, 7) for digit in (1, 2, 3, 5, 7)), 10**7)
_WINDOWS = ("2m", "10m", "1h", "6h", "24h", "7d", "unlimited")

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
    Field(
        ge=1, le=500, title="Neighbours per item", description="How many neighbours an item keeps."
    ),
]
Weight = Annotated[float, Field(ge=0, le=100), Searched((0.25, 0.5, 1, 2, 3, 4, 6, 10, 20))]


class TypeWeights(Settings):
    """How much each kind of event says about a shopper's interest."""

    click: Weight = Field(1, description="The weight of a click.")
    cart: Weight = Field(6, description="The weight of an add-to-cart.")
    order: Weight = Field(3, description="The weight of an order.")
    like: Weight = Field(2, description="The weight of a like.")

    def by_code(self) -> tuple[float, ...]:
        return tuple(float(getattr(self, name)) for name in EVENT_TYPES)


class Controls(Settings):
    window: Annotated[Window, CliFlag("24h"), Searched(_WINDOWS)] = None
    last_events: Annotated[LastEvents, CliFlag(), Searched((10, 20, 30, 50, 100, 200, 500))] = 200
    neighbours: Annotated[Neighbours, CliFlag(), Searched((10, 20, 40, 70, 100))] = 40
    type_weights: Annotated[TypeWeights, CliFlag("click=1,cart=6")] = Field(
        TypeWeights(), description="They weigh a session's history, and every type-weighted matrix."
    )
    chunk_size: Annotated[int, CliFlag(), Swept(_CHUNK_SIZES)] = Field(
        DEFAULT_CHUNK_SIZE,
        ge=1,
        le=10_000_000,
        description="Sessions per step. It sets working memory, and never changes a result. "
        "Steps too small to save any memory are joined.",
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
        """A copy with the `controls` that are not None. A table of them may be given in part."""
        given = {name: value for name, value in controls.items() if value is not None}
        for name, value in given.items():
            if isinstance(value, dict) and isinstance(table := vars(self).get(name), Settings):
                given[name] = table.replace(**value)
        return self.replace(**given)
