"""What the service takes and gives. Its checks and its OpenAPI description both come from here."""

from typing import Annotated, Literal, Self, TypedDict

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StrictBool,
    StrictInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from recsys.data.lists import LIST_SIZE
from recsys.data.types import EventType, Target
from recsys.recommend.settings import ItemList, UserList

MOST_BYTES, MOST_EVENTS, MOST_PLACES = 65_536, 500, 200

Id = Annotated[str, Field(min_length=1, max_length=1000, coerce_numbers_to_str=True)]
_LENGTH = Field(ge=1, le=MOST_PLACES, description="The length of the list.")


class Asking(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class ForItem(Asking):
    """What to show beside an item."""

    id: Id = Field(description="The item's id, percent-encoded.")
    name: ItemList = Field(
        "together", alias="list", description="What is bought with it, or its alternatives."
    )
    k: Annotated[int, _LENGTH] = LIST_SIZE


class ForUser(Asking):
    """What to show a user."""

    id: Id = Field(description="The user's id, percent-encoded.")
    name: UserList = Field(
        "next",
        alias="list",
        description="Their next order: from all items, those they have bought, or the others.",
    )
    k: Annotated[int, _LENGTH] = LIST_SIZE


class ForSession(Asking):
    """What to show after some events."""

    items: list[Id] = Field(
        [], max_length=MOST_EVENTS, description="The events' items, oldest first."
    )
    types: list[EventType] = Field(
        [], max_length=MOST_EVENTS, description="A type for each event, or none."
    )
    user: Id | None = Field(None, description="Whose session it is.")
    name: Target = Field("clicks", alias="list", description="What the list predicts.")
    k: Annotated[StrictInt, _LENGTH] = LIST_SIZE
    hide_seen: StrictBool = Field(False, description="Leave the session's own items out.")

    @field_validator("types")
    @classmethod
    def _one_each(cls, types: list[EventType], known: ValidationInfo) -> list[EventType]:
        if len(types) not in (0, len(known.data.get("items", types))):
            raise ValueError("Give a type for each item, or none")
        return types

    @model_validator(mode="after")
    def _about_something(self) -> Self:
        if "items" not in self.model_fields_set and not self.user:
            raise ValueError("Give items, a user, or both")
        return self


class RankedItem(TypedDict):
    item: str
    score: float
    reason: str


class Answer(TypedDict):
    """A list, best first."""

    items: list[RankedItem]
    fallback: Annotated[bool, Field(description="Whether the model knows none of the given ids.")]


class Health(TypedDict):
    """Which model answers."""

    status: Literal["ok", "stale"]
    problem: Annotated[str | None, Field(description="Why the model's file is not in use.")]
    recipe: str
    items: int
    saved: Annotated[str, Field(description="When the model in use was written, in ISO 8601.")]


class Refusal(TypedDict):
    """Why there is no answer."""

    error: str
