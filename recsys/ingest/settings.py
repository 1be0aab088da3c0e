"""How to read a shop's export. Everything here can be saved as TOML and used again."""

from collections.abc import Mapping
from datetime import date
from typing import Annotated, Any, Literal, Self, get_args
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    field_validator,
    model_validator,
)

from recsys.core.errors import RecsysError
from recsys.core.settings import CliFlag, Duration, Settings

Meaning = Literal["click", "like", "cart", "order", "ignored"]
MEANINGS: tuple[Meaning, ...] = get_args(Meaning)
DateOrder = Literal["dmy", "mdy", "ymd"]
DATE_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)
DATE_ORDER_NAMES = {"dmy": "day/month/year", "mdy": "month/day/year", "ymd": "year/month/day"}
Layout = Literal["events", "baskets"]
TimeUnit = Literal["s", "ms", "us", "ns", "days"]
_ENCODING_HELP = "How text files were saved, such as cp949; or one file, as in items.csv=cp949."


def _as_pairs(value: Any) -> Any:
    return list(value.items()) if isinstance(value, Mapping) else value


EventNames = Annotated[
    tuple[tuple[str, Meaning], ...], BeforeValidator(_as_pairs), PlainSerializer(dict)
]
"""Given and saved as a mapping; held as pairs, which can be hashed."""


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError, ValueError:
        raise ValueError("name one such as utf-8, cp949, utf-16 or windows-1252") from None
    return name


Encoding = Annotated[str, AfterValidator(_known_encoding)]
FileEncodings = Annotated[
    tuple[tuple[str, Encoding], ...], BeforeValidator(_as_pairs), PlainSerializer(dict)
]


class Columns(Settings, coerce_numbers_to_str=True):
    """The column for each role: a name, a position from 1, or "" for none.

    A role that is not set is proposed from the columns' names and values.
    """

    session: str | None = Field(None, description="Groups events into a visit.")
    user: str | None = Field(
        None, description="Who acted. Without a session column, it gives sessions."
    )
    item: str | None = Field(None, description="The product's id.")
    time: str | None = Field(None, description="When it happened. Without it, row order is used.")
    type: str | None = Field(
        None, title="Event type", description="Says click, like, cart or order."
    )
    item_name: str | None = Field(None, description="Shown in place of the item's id.")
    order: str | None = Field(
        None,
        title="Order number",
        description="Without an event type, rows that have one are purchases.",
    )
    quantity: str | None = Field(None, description="A negative quantity marks a return.")
    price: str | None = Field(
        None, description="What one unit costs: a column of the log or of the product table."
    )
    date: str | None = Field(
        None, description="The day, where the time column holds only a time of day."
    )
    offset: str | None = Field(
        None, title="Time offset", description="Milliseconds to add to the date or time."
    )
    status: str | None = Field(
        None,
        title="Order status",
        description="Orders that failed, or were cancelled or refunded, are no purchases.",
    )
    sequence: str | None = Field(
        None, description="A number that orders the events that share a time."
    )
    scope: str | None = Field(
        None,
        title="Numbered within",
        description="Where session or order numbers start again, as in each store or on each day.",
    )


class Filter(Settings, coerce_numbers_to_str=True):
    """Keeps, or drops, the rows that have one of some values in a column."""

    column: str = Field(description="Of the log, or the product or user table.")
    values: tuple[str, ...] = Field(
        min_length=1, description='As they are spelled; "" is an empty cell.'
    )
    drop: bool = Field(False, description="Drop the matching rows instead of keeping only them.")


class Reading(Settings):
    """The whole mapping from files to an event log."""

    encoding: Encoding = Field(
        "utf-8",
        description="How text files were saved, such as utf-8, cp949, utf-16 or windows-1252.",
    )
    encodings: Annotated[FileEncodings, CliFlag("NAME", "encoding", _ENCODING_HELP)] = Field(
        (), title="Files' own encodings", description="By file name, for those saved another way."
    )
    layout: Annotated[Layout, CliFlag()] = Field(
        "events",
        description="Whether a row is one event, or a whole basket with an item in each cell.",
    )
    header: Annotated[bool | None, CliFlag()] = Field(
        None, description="Whether the file has a row of column names."
    )
    columns: Annotated[Columns, CliFlag("ROLE=NAME", "column")] = Field(
        default_factory=Columns, description="The column that plays each role."
    )
    events: Annotated[EventNames, CliFlag("NAME=MEANING", "event")] = Field(
        (),
        title="Event names",
        description="What each event name means: click, like, cart, order or ignored.",
    )
    idle_gap: Annotated[Duration, CliFlag("30m")] = Field(
        1800.0,
        description="Where rows have no session id, a user's longer pause starts a new session; "
        "'unlimited' takes each user as one.",
    )
    sessions_per_user: Annotated[bool | None, CliFlag()] = Field(
        None,
        title="Session ids repeat across users",
        description="Tell sessions apart by user too, as is done for ga_session_id.",
    )
    time_unit: Annotated[TimeUnit | None, CliFlag()] = Field(
        None,
        description="What a numeric time counts: s, ms, us or ns since 1970, or a spreadsheet's "
        "days.",
    )
    date_order: Annotated[DateOrder | None, CliFlag()] = Field(
        None, description="The order of day, month and year in dates such as 01/02/2024."
    )
    time_zone: Annotated[str, CliFlag("ZONE")] = Field(
        "UTC",
        description="The zone of hours and weekdays, and of times that name none, such as "
        "Asia/Seoul.",
    )
    keep_returns: Annotated[bool, CliFlag()] = Field(
        False,
        description="Count rows with a negative quantity, and orders that failed or were "
        "cancelled or refunded.",
    )
    filters: tuple[Filter, ...] = Field(
        (), title="Row filters", description="Keep or drop rows by a column's values."
    )
    since: Annotated[date | None, CliFlag("YYYY-MM-DD")] = Field(
        None, title="First day", description="Ignore events before it."
    )
    until: Annotated[date | None, CliFlag("YYYY-MM-DD")] = Field(
        None, title="Last day", description="Ignore events after it."
    )
    longest_session: Annotated[int | None, CliFlag()] = Field(
        None, ge=1, description="Ignore sessions of more events than this, which are often bots."
    )

    def for_test_file(self) -> Self:
        """Without the filters, since every test session needs its lists. Prices are the log's."""
        columns = self.columns.replace(price=None)
        return self.replace(
            columns=columns, filters=(), since=None, until=None, longest_session=None
        )

    def for_side_table(self) -> Reading:
        """Only the encodings hold for a table of products or users."""
        return Reading(encoding=self.encoding, encodings=self.encodings)

    def amended(self, by: Reading) -> Self:
        """With the settings that `by` was given. Columns, events and filters are added."""
        changes = {name: getattr(by, name) for name in by.model_fields_set}
        added = {
            "columns": self.columns.replace(**by.columns.model_dump(exclude_none=True)),
            "encodings": dict(self.encodings + by.encodings),
            "events": dict(self.events + by.events),
            "filters": self.filters + by.filters,
        }
        return self.replace(**changes | added)

    def encoding_of(self, file: str) -> str:
        """The encoding of a `file`. A member of a zip or folder has its own, or else the whole's.

        >>> Reading(encodings={"items.csv": "cp949"}).encoding_of("shop.zip/items.csv")
        'cp949'
        """
        own = (encoding for name, encoding in self.encodings if _is_named(file, name))
        return next(own, self.encoding)

    @field_validator("time_zone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except LookupError, ValueError, OSError, TypeError:
            raise ValueError("name a zone such as UTC, Asia/Seoul or Europe/London") from None
        return name

    @model_validator(mode="after")
    def _days_in_order(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise RecsysError("The first day is after the last day. Swap them.")
        return self


def _is_named(file: str, name: str) -> bool:
    return f"/{name}/" in f"/{file}/" or f"/{name}".endswith(f"/{file}")
