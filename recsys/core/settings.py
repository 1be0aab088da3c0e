"""The base of every parameter set. Widgets, flags, searches, TOML and docs come from its fields."""

import math
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from pkgutil import resolve_name
from types import NoneType
from typing import Annotated, Any, Literal, Self, get_args, get_origin

import tomli_w
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    model_validator,
)
from pydantic.fields import FieldInfo

from recsys.core.errors import RecsysError
lazy from recsys.core.files import read_text

SECONDS_IN = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_UNIT_NAMES = r"d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?"


def parse_duration(value: object) -> float:
    """Seconds, from a number of seconds or from text. "unlimited" is infinity.

    >>> parse_duration("1.5h"), parse_duration("30 min"), parse_duration(90)
    (5400.0, 1800.0, 90.0)
    """
    text = str(value).strip().lower()
    if text in ("unlimited", "inf"):
        return math.inf
    match = re.fullmatch(rf"([0-9]{{1,12}}(?:\.[0-9]+)?) *({_UNIT_NAMES})?", text)
    if not match:
        raise ValueError("write a duration such as 90s, 30m, 24h or 14d, or 'unlimited'")
    return round(float(match[1]) * SECONDS_IN[(match[2] or "s")[0]], 3)


def format_duration(seconds: float) -> str:
    """The shortest exact spelling that `parse_duration` reads.

    >>> format_duration(86400), format_duration(14 * 86400), format_duration(90)
    ('24h', '14d', '90s')
    """
    if math.isinf(seconds):
        return "unlimited"
    for unit, size in SECONDS_IN.items():
        if seconds % size == 0 and seconds >= size * (2 if unit == "d" else 1):
            return f"{int(seconds // size)}{unit}"
    return f"{seconds:.3f}".rstrip("0").rstrip(".") + "s"


Duration = Annotated[float, PlainValidator(parse_duration), PlainSerializer(format_duration)]
"""Seconds in Python; text such as "24h" in files and flags."""


@dataclass(frozen=True)
class CliFlag:
    """Annotates a field that is a command-line option, by default with its own name and help."""

    metavar: str | None = None
    name: str | None = None
    help: str | None = None
    spellings: tuple[str, ...] = ()  # where its name cannot give them, as for -k


@dataclass(frozen=True)
class Searched:
    """Annotates a field that tuning searches: `among` ordered values, or `between` two."""

    among: tuple[Any, ...] = ()
    between: tuple[float, float] | None = None


@dataclass(frozen=True)
class Swept:
    """Annotates a field whose sweep offers these values and not its whole range; or none."""

    among: tuple[Any, ...]


class Settings(BaseModel):
    """Frozen, validated parameters. Each field has a range, a default and help text.

    Its title is its name unless it gives another. A field whose default is None is worked out from
    the data unless it is set.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
        field_title_generator=lambda name, _: name.replace("_", " ").capitalize(),
    )

    @model_validator(mode="wrap")
    @classmethod
    def _explain(cls, values: Any, validate: Callable[[Any], Self]) -> Self:
        try:
            return validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            name = ".".join(map(str, problem["loc"])) or cls.__name__
            if problem["type"] == "extra_forbidden":
                known = ", ".join(cls.model_fields)
                raise RecsysError(f"There is no setting '{name}'. Choose from: {known}.") from None
            given = f" = {problem['input']!r:.60}" if problem["loc"] else ""
            reason = problem["msg"].removeprefix("Value error, ")
            raise RecsysError(f"Cannot use {name}{given}: {reason}.") from None

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some fields changed."""
        return self.model_validate({**dict(self), **changes})

    def to_toml(self) -> str:
        return tomli_w.dumps(self.model_dump(mode="json", exclude_none=True))

    @classmethod
    def from_toml(cls, text: str) -> Self:
        try:
            return cls.model_validate(tomllib.loads(text))
        except tomllib.TOMLDecodeError as error:
            raise RecsysError(f"The settings are not valid TOML: {error}.") from None

    @classmethod
    def from_file(cls, path: Path) -> Self:
        if not (text := read_text(path)).strip():
            raise RecsysError(f"{path.name} is empty: it holds no settings.")
        return cls.from_toml(text)

    def at(self, path: str) -> Any:
        """The value at a dotted path, such as "type_weights.cart" or "matrices.0.window"."""
        value: Any = self
        for name in filter(None, path.split(".")):
            value = value[int(name)] if isinstance(value, tuple) else getattr(value, name)
        return value

    def field_at(self, path: str) -> FieldInfo:
        owner, _, name = path.rpartition(".")
        field: FieldInfo = type(self.at(owner)).model_fields[name]
        return field

    def walk(self, owner: str = "") -> Iterator[tuple[str, FieldInfo]]:
        """The dotted path and field of all under `owner`. A table comes before its own fields."""
        value, prefix = self.at(owner), f"{owner}." if owner else ""
        if isinstance(value, Settings):
            for name, field in type(value).model_fields.items():
                yield prefix + name, field
                yield from self.walk(prefix + name)
        elif isinstance(value, tuple) and value and isinstance(value[0], Settings):
            for at in range(len(value)):
                yield from self.walk(f"{prefix}{at}")

    def marked[Mark](self, kind: type[Mark]) -> dict[str, Mark]:
        """By dotted path, the annotations of one kind."""
        marks = ((path, mark) for path, field in self.walk() for mark in field.metadata)
        return {path: mark for path, mark in marks if isinstance(mark, kind)}

    def replace_at(self, path: str, value: Any) -> Self:
        """A validated copy with the value at a dotted path changed."""
        owner, _, name = path.rpartition(".")
        if not owner:
            return self.replace(**{name: value})
        old = self.at(owner)
        if isinstance(old, tuple):
            return self.replace_at(owner, (*old[: int(name)], value, *old[int(name) + 1 :]))
        return self.replace_at(owner, old.replace(**{name: value}))

    def replace_each(self, changes: Mapping[str, Any]) -> Self:
        """A validated copy with the values at some dotted paths changed."""
        return reduce(lambda settings, change: settings.replace_at(*change), changes.items(), self)


@dataclass(frozen=True, eq=False)
class KindParser:
    kinds: Mapping[str, str]

    def __call__(self, value: Any) -> Any:
        if getattr(value, "kind", None) in self.kinds:
            return value
        if not isinstance(value, Mapping) or str(value.get("kind")) not in self.kinds:
            raise ValueError(f"give it a kind, one of: {', '.join(self.kinds)}")
        return resolve_name(self.kinds[value["kind"]]).model_validate(value)


def of_kind(kinds: Mapping[str, str]) -> BeforeValidator:
    """Validate a table by the class that its `kind` names. `kinds` gives each as module:Class."""
    return BeforeValidator(KindParser(kinds))


def type_of(field: FieldInfo) -> Any:
    """A field's type without None."""
    options = get_args(field.annotation)
    return (
        next(o for o in options if o is not NoneType) if NoneType in options else field.annotation
    )


def choices_of(field: FieldInfo) -> tuple[str, ...]:
    """The names that a field may be, if it is one of a few."""
    return get_args(type_of(field)) if get_origin(type_of(field)) is Literal else ()


def is_duration(field: FieldInfo) -> bool:
    is_optional = Duration in get_args(field.annotation)
    return is_optional or any(getattr(m, "func", None) is parse_duration for m in field.metadata)


def bounds(field: FieldInfo) -> tuple[float | None, float | None]:
    """The least and the greatest value that a number may have."""
    found = {
        name: getattr(m, name) for m in field.metadata for name in ("ge", "le") if hasattr(m, name)
    }
    return found.get("ge"), found.get("le")
