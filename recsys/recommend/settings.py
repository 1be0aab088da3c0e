"""A recipe: sources, a scorer that adds them up, and perhaps a reranker and list rules."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, SerializeAsAny, model_validator

from recsys.core.errors import RecsysError
from recsys.core.settings import CliFlag, Duration, Searched, Settings, Swept, of_kind
from recsys.recommend.list_rules import LIST_RULES
from recsys.recommend.list_rules.base import ListRule
from recsys.sources import SOURCES
from recsys.sources.base import ItemSource, QuerySource, Source
from recsys.sources.controls import Controls
from recsys.sources.covisit.source import Covisitation

MOST_SOURCES = 8

UserList = Literal["next", "again", "new"]
USER_LISTS: tuple[UserList, ...] = get_args(UserList)
"""A list's position is what the scorer calls `allowed`."""

ItemList = Literal["together", "similar"]
ITEM_LISTS: tuple[ItemList, ...] = get_args(ItemList)


class Blending(Settings):
    """How the rule 'sum' weighs history, neighbours and popularity."""

    fitted: bool = Field(
        False,
        title="Learn the weights",
        description="Learn from the end of the log what each part of a score is worth. "
        "The other settings then act on top of that.",
    )
    history_decay: Annotated[float, Searched(between=(0, 3))] = Field(
        1.3,
        ge=0,
        le=4,
        description="How fast earlier events of a session lose weight; 0 treats all alike.",
    )
    seen_strength: Annotated[float, Searched((0.1, 0.5, 1, 2, 5, 10, 20))] = Field(
        2,
        ge=0,
        le=20,
        title="Seen items",
        description="How much to favour a session's own items, times how often items recur.",
    )
    customer_strength: Annotated[float, Searched((0.1, 0.2, 0.5, 1, 2, 5))] = Field(
        0,
        ge=0,
        le=20,
        title="Customer's history",
        description="How much to favour what a known user bought or looked at before.",
    )
    two_hop: Annotated[float, Searched(between=(0, 3))] = Field(
        1.5,
        ge=0,
        le=5,
        title="Two hops",
        description="How much neighbours of neighbours count where evidence is thin.",
    )
    trend: Annotated[float, Searched(between=(0, 1))] = Field(
        0.4, ge=0, le=1.5, description="How much to favour items that are gaining attention."
    )
    popularity: Annotated[float, Searched(between=(-0.3, 0.5))] = Field(
        0.15,
        ge=-1,
        le=1,
        description="Above 0 favours popular neighbours; below 0 favours the long tail.",
    )
    half_life: Duration | None = Field(
        None,
        title="Popularity half-life",
        description="How far back 'recent' reaches. By default it follows how fast items go stale.",
    )


class Reranking(Settings):
    """How the rules 'network', 'lightgbm' and 'fm' learn to reorder the candidates of 'sum'."""

    candidates: int = Field(100, ge=20, le=300, description="How many items are reranked per list.")
    periods: int = Field(
        7,
        ge=1,
        le=10,
        title="Learning periods",
        description="How many periods at the end of the training log give examples.",
    )
    most_sessions: int = Field(
        90_000,
        ge=100,
        le=200_000,
        title="Sessions to learn from",
        description="The targets share a seeded sample of at most this many cuts of sessions.",
    )
    for_users: bool = Field(
        True, description="Learn to rerank users' lists too. A submission never does."
    )
    fall_back: bool = Field(
        True, description="Keep the candidates' own order where reranking loses on validation."
    )


class ItemListSettings(Settings):
    """What counts as evidence in the lists for items."""

    least_shared: Annotated[int | None, CliFlag(), Swept(())] = Field(
        None,
        ge=1,
        le=1000,
        title="Minimum support",
        description="The orders, or sessions with views, that two items must share in the lists "
        "for items. By default 3, and 2 in a small log.",
    )


class Recipe(Controls):
    """Everything that decides the neighbours and the lists."""

    name: str = Field("custom", min_length=1, max_length=40, description="The recipe's name.")
    rule: Annotated[Literal["votes", "sum", "network", "lightgbm", "fm"], Swept(())] = Field(
        "sum",
        description="Count neighbours' votes, sum their weights, or rerank that sum with a model.",
    )
    sample: Annotated[float, CliFlag()] = Field(
        1,
        ge=0.001,
        le=1,
        title="Session sample",
        description="Learn from this share of the sessions, drawn whole.",
    )
    seed: Annotated[int, CliFlag()] = Field(
        0, ge=0, lt=2**30, description="Decides every sample and random cut."
    )
    hide_seen: Annotated[bool, CliFlag()] = Field(
        False, title="Hide seen items", description="Leave a session's own items out of its lists."
    )
    learn_from_test: Annotated[bool, CliFlag()] = Field(
        False,
        title="Learn from test events",
        description="Count the visible events of the test sessions into the matrices too.",
    )
    fill: bool = Field(
        True, title="Fill lists", description="Top up short lists with popular items."
    )
    blending: Blending = Field(Blending(), description=Blending.__doc__)
    reranking: Reranking = Field(Reranking(), description=Reranking.__doc__)
    item_lists: ItemListSettings = Field(ItemListSettings(), description=ItemListSettings.__doc__)
    matrices: tuple[Covisitation, ...] = Field(
        (), description="The first is the main matrix, which the neighbour tables show."
    )
    sources: tuple[Annotated[SerializeAsAny[Source], of_kind(SOURCES)], ...] = Field(
        (), title="Other sources", description="What proposes items beside the matrices."
    )
    list_rules: tuple[Annotated[SerializeAsAny[ListRule], of_kind(LIST_RULES)], ...] = Field(
        (), description="They act on every list, and never on learning."
    )

    @model_validator(mode="after")
    def _sources_fit(self) -> Self:
        if len(self.all_sources) > MOST_SOURCES:
            raise RecsysError(f"A recipe has at most {MOST_SOURCES} matrices and other sources.")
        if len({source.name for source in self.all_sources}) < len(self.all_sources):
            raise RecsysError("Give each of the recipe's matrices and sources a name of its own.")
        if self.sources and self.scorer == "votes":
            raise RecsysError("Only matrices can vote. Use the rule 'sum' with other sources.")
        return self

    @classmethod
    def from_toml(cls, text: str) -> Self:
        recipe = super().from_toml(text)
        if not {"matrices", "sources"} & recipe.model_fields_set:
            raise RecsysError(
                "The recipe file lists no matrices. Start from a built-in recipe's file, "
                "or write matrices = [] on its first line for none."
            )
        return recipe

    @property
    def scorer(self) -> Literal["votes", "sum"]:
        return "votes" if self.rule == "votes" else "sum"

    @property
    def reranker(self) -> str | None:
        return None if self.rule == self.scorer else self.rule

    @property
    def is_fitted(self) -> bool:
        return self.scorer == "sum" and self.blending.fitted

    @property
    def uses_customers(self) -> bool:
        return self.scorer == "sum" and self.blending.customer_strength > 0

    @property
    def has_user_lists(self) -> bool:
        """Not if all its sources start from a session's events, of which such a list has none."""
        sources = self.all_sources
        hear_users = [isinstance(s, QuerySource) and not s.needs_events for s in sources]
        return self.scorer == "sum" and (self.uses_customers or any(hear_users) or not sources)

    @property
    def all_sources(self) -> tuple[Source, ...]:
        return *self.matrices, *self.sources

    @property
    def advisers(self) -> list[int]:
        """The positions of the other sources that only a reranker hears."""
        every = enumerate(self.sources, len(self.matrices))
        return [at for at, source in every if not source.strength]

    @property
    def item_sources(self) -> list[ItemSource]:
        return [source for source in self.all_sources if isinstance(source, ItemSource)]

    @property
    def follows_rows(self) -> bool:
        return any(matrix.follows_rows for matrix in self.matrices)

    def idle(self) -> dict[str, str]:
        """The settings and tables that cannot act, given the others, each with the reason."""
        idle = {
            name: "no matrix of this recipe follows it"
            for name in ("window", "last_events", "neighbours")
            if all(getattr(matrix, name) is not None for matrix in self.matrices)
        }
        if self.sample == 1 and not self.reranker:
            idle["seed"] = "this recipe draws no sample"
        if self.scorer == "votes":
            return idle | {"blending": "this recipe counts votes"}
        if self.hide_seen:
            idle["blending.seen_strength"] = "seen items are hidden"
        if not self.item_sources:
            idle["blending.two_hop"] = "no source of this recipe leads from item to item"
            if self.hide_seen and not self.reranker:
                reason = "it weighs only seen items here, and they are hidden"
                idle |= dict.fromkeys(("type_weights", "blending.history_decay"), reason)
        return idle

    def item_source(self, name: str | None = None) -> ItemSource:
        """The main one, or the one of that `name`."""
        if not self.item_sources:
            raise RecsysError(
                f"The recipe '{self.name}' counts no pairs of items, so it has no neighbours. "
                "Choose a recipe that does, such as blend or classic."
            )
        for source in self.item_sources:
            if name in (None, source.name):
                return source
        names = ", ".join(source.name for source in self.item_sources)
        raise RecsysError(f"The recipe has no matrix '{name}'. It has: {names}.")
