"""A recipe: matrices, and a rule that turns a session into one list per target."""

from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import Field, field_validator

from recsys.core.errors import RecsysError
from recsys.core.settings import Duration, Settings
from recsys.data.types import TARGETS, Target
from recsys.sources.covisit.settings import (
    DEFAULT_CHUNK_SIZE,
    LastEvents,
    Matrix,
    Neighbours,
    TypeWeights,
    Window,
)

MOST_MATRICES = 8


class Covisitation(Matrix):
    """A matrix in a recipe. Where it sets no window, last events or neighbours, the recipe does."""

    name: str = Field(
        min_length=1, max_length=40, title="Name", description="What reasons call this matrix."
    )
    strength: float = Field(
        1, ge=0, le=100, title="Strength", description="How much it counts beside the others."
    )
    lists: tuple[Target, ...] = Field(
        TARGETS, title="Lists", description="The lists that it adds candidates to."
    )


class Blending(Settings):
    """How the rule 'sum' weighs history, neighbours and popularity."""

    history_decay: float = Field(
        1.3,
        ge=0,
        le=4,
        title="History decay",
        description="How fast earlier events of a session lose their say; 0 treats all alike.",
    )
    seen_strength: float = Field(
        2,
        ge=0,
        le=20,
        title="Seen items",
        description="How much to favour a session's own items, times how often items recur.",
    )
    two_hop: float = Field(
        1.5,
        ge=0,
        le=5,
        title="Two hops",
        description="How much neighbours of neighbours count where evidence is thin.",
    )
    trend: float = Field(
        0.4,
        ge=0,
        le=1.5,
        title="Trend",
        description="How much to favour items that are gaining attention.",
    )
    popularity: float = Field(
        0.15,
        ge=-1,
        le=1,
        title="Popularity",
        description="Above 0 favours popular neighbours; below 0 favours the long tail.",
    )
    half_life: Duration | None = Field(
        None,
        title="Popularity half-life",
        description="How far back 'recent' reaches. By default it follows how fast items go stale.",
    )


class Reranking(Settings):
    """How the rules 'lightgbm' and 'fm' learn to reorder the candidates of 'sum'."""

    candidates: int = Field(
        100, ge=20, le=300, title="Candidates", description="How many items are reranked per list."
    )
    periods: int = Field(
        7,
        ge=1,
        le=10,
        title="Learning periods",
        description="How many periods at the end of the training log give examples.",
    )
    most_sessions: int = Field(
        30_000,
        ge=100,
        le=200_000,
        title="Sessions to learn from",
        description="Each target learns from a seeded sample of at most this many sessions.",
    )
    fall_back: bool = Field(
        True,
        title="Fall back",
        description="Keep the candidates' own order where reranking loses on validation.",
    )


class Recipe(Settings):
    """Everything that decides the neighbours and the lists."""

    name: str = Field(
        "custom", min_length=1, max_length=40, title="Name", description="The recipe's name."
    )
    rule: Literal["votes", "sum", "lightgbm", "fm"] = Field(
        "sum",
        title="Rule",
        description="Count neighbours' votes, sum their weights, or rerank that sum with a model.",
    )
    window: Window = None
    last_events: LastEvents = 200
    neighbours: Neighbours = 40
    type_weights: TypeWeights = Field(
        TypeWeights(),
        title="Type weights",
        description="They weigh a session's history, and every type-weighted matrix.",
    )
    sample: float = Field(
        1,
        ge=0.001,
        le=1,
        title="Session sample",
        description="Learn from this share of the sessions, drawn whole.",
    )
    chunk_size: int = Field(
        DEFAULT_CHUNK_SIZE,
        ge=1,
        le=10_000_000,
        title="Chunk size",
        description="Sessions per step. It sets working memory, and never changes a result.",
    )
    seed: int = Field(
        0, ge=0, lt=2**30, title="Seed", description="Decides every sample and random cut."
    )
    hide_seen: bool = Field(
        False, title="Hide seen items", description="Leave a session's own items out of its lists."
    )
    learn_from_test: bool = Field(
        False,
        title="Learn from test events",
        description="Count the visible events of the test sessions into the matrices too.",
    )
    fill: bool = Field(
        True, title="Fill lists", description="Top up short lists with popular items."
    )
    blending: Blending = Field(Blending(), title="Blending", description=Blending.__doc__)
    reranking: Reranking = Field(Reranking(), title="Reranking", description=Reranking.__doc__)
    matrices: tuple[Covisitation, ...] = Field(
        (),
        max_length=MOST_MATRICES,
        title="Matrices",
        description="The first is the main matrix, which the neighbour tables show.",
    )

    @field_validator("matrices")
    @classmethod
    def _distinct_names(cls, matrices: tuple[Covisitation, ...]) -> tuple[Covisitation, ...]:
        if len({matrix.name for matrix in matrices}) < len(matrices):
            raise ValueError("give each matrix a name of its own")
        return matrices

    @classmethod
    def from_toml(cls, text: str) -> Self:
        recipe = super().from_toml(text)
        if "matrices" not in recipe.model_fields_set:
            raise RecsysError(
                "The recipe file lists no matrices. Start from a built-in recipe's file, "
                "or write matrices = [] on its first line for none."
            )
        return recipe

    @property
    def reranks(self) -> bool:
        return self.rule in ("lightgbm", "fm")

    @property
    def follows_rows(self) -> bool:
        return any(matrix.follows_rows for matrix in self.matrices)

    def matrix_named(self, name: str | None = None) -> Covisitation:
        """The main matrix, unless another is named."""
        if not self.matrices:
            raise RecsysError(
                f"The recipe '{self.name}' counts no pairs of items, so it has no neighbours. "
                "Choose a recipe that does, such as blend or classic."
            )
        for matrix in self.matrices:
            if name in (None, matrix.name):
                return matrix
        names = ", ".join(matrix.name for matrix in self.matrices)
        raise RecsysError(f"The recipe has no matrix '{name}'. It has: {names}.")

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
