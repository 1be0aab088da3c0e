"""The account of an import: rows read = kept + ignored + rejected."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from recsys.core.errors import RecsysError
from recsys.data.log import NEVER, EventLog
from recsys.data.types import EVENT_TYPES
from recsys.ingest import limits
from recsys.ingest.reasons import MENDS
from recsys.ingest.settings import Columns, Filter, Reading

REJECTS = pa.schema(
    {"file": "string", "line": "int64", "reason": "string", "value": "string", "text": "string"}
)
RETURNS = pa.schema(
    {"user": "string", "order": "string", "item": "string", "quantity": "string", "time": "int64"}
)
VOID = pa.schema({"session": "string", "item": "string", "time": "int64"})
_UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
NO_REJECTS = REJECTS.empty_table()
_NAMED_FILES = 3


@dataclass(frozen=True)
class Receipt:
    summary: dict[str, Any]  # Plain JSON values.
    rejects: pa.Table  # The first rejected rows, in the columns of REJECTS.


class FileNotes:
    """What holds for many files is said once.

    >>> notes = FileNotes()
    >>> notes.add(["a.csv"], "has no rows"), notes.add([*"bcde"], "is hidden")
    (None, None)
    >>> notes.sentences()
    ['a.csv has no rows.', 'Each of 4 files, such as b, is hidden.']
    """

    def __init__(self) -> None:
        self._names: dict[str, list[str]] = {}

    def add(self, names: list[str], fact: str) -> None:
        self._names.setdefault(fact, []).extend(names)

    def sentences(self) -> list[str]:
        return [
            f"{subject} {fact}."
            for fact, names in self._names.items()
            for subject in (
                names
                if len(names) <= _NAMED_FILES
                else [f"Each of {len(names):,} files, such as {names[0]},"]
            )
        ]


@dataclass
class RowCounts:
    """Counts rows as they go by."""

    rows: int = 0
    ignored: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    rejects: pa.Table = field(default_factory=lambda: NO_REJECTS)
    unknown_names: Counter[str] = field(default_factory=Counter)
    event_keys: set[str] = field(default_factory=set)
    filter_values: set[tuple[Filter, str]] = field(default_factory=set)  # Those that rows have.
    time_grain: int = 0  # The most microseconds that its times are all a multiple of.
    void: list[tuple[str, str, int]] = field(default_factory=list)  # In the columns of VOID.
    returns: list[pa.Table] = field(default_factory=list)  # In the columns of RETURNS.

    def add(self, later: RowCounts) -> None:
        self.rows += later.rows
        self.ignored += later.ignored
        self.rejected += later.rejected
        self.unknown_names += later.unknown_names
        self.event_keys |= later.event_keys
        self.filter_values |= later.filter_values
        self.time_grain = math.gcd(self.time_grain, later.time_grain)
        self.void += later.void
        self.returns += later.returns
        if len(later.rejects) and (room := limits.LISTED_REJECTS - len(self.rejects)):
            self.rejects = pa.concat_tables([self.rejects, later.rejects[:room]])

    def refuse_if_mostly_broken(self, file: str) -> None:
        if not self.rejected or 2 * self.rejected.total() < self.rows:
            return
        listed = set(self.rejects["reason"].unique().to_pylist())
        reason = max(listed, key=lambda reason: (self.rejected[reason], reason))
        first = self.rejects.filter(pc.field("reason") == reason)[:1].to_pylist()[0]
        raise RecsysError(
            f"{self.rejected.total():,} of the {self.rows:,} rows read from {file} cannot be used. "
            f"The main cause is: {reason}, as on line {first['line']:,}: "
            f"{first['value'] or first['text']!r:.100}. {MENDS[reason]}"
        )


def make_receipt(log: EventLog, counts: RowCounts | None = None, **facts: Any) -> Receipt:
    """The receipt of a log. Without `counts`, as for a generated log, every row was kept."""
    counts = counts or RowCounts(len(log))
    first, last = map(iso_time, log.time_range) if log.has_time else (None, None)
    types = zip(EVENT_TYPES, log.type_counts.tolist(), strict=True)
    summary = {
        "events": len(log),
        "sessions": log.n_sessions,
        "items": int((log.item_counts > 0).sum()),
        "first": first,
        "last": last,
        "types": {name: count for name, count in types if count},
        "rows": counts.rows,
        "ignored": counts.ignored.total(),
        "rejected": counts.rejected.total(),
        "ignored_by_reason": dict(counts.ignored.most_common()),
        "rejected_by_reason": dict(counts.rejected.most_common()),
        "first_rejects": counts.rejects.select(["file", "line", "reason"])[:10].to_pylist(),
        "time_unit": None,
        "time_zone": log.time_zone,
        "files": [],
        "notes": [],
    }
    if log.returned is not None:
        summary["sent_back"] = int((log.returned != NEVER).sum())
    return Receipt(summary | facts, counts.rejects)


def mapping_of(reading: Reading, summary: Mapping[str, Any]) -> Reading:
    """The reading to save, with what the reader found out if all the files had the same columns."""
    used = [file["columns"] for file in summary["files"]]
    if not used or any(columns != used[0] for columns in used):
        return reading
    found = {
        name: summary[name] for name in ("date_order", "sessions_per_user") if summary.get(name)
    }
    return reading.replace(columns=reading.columns.replace(**used[0]), **found)


def iso_time(time: int) -> str:
    """
    >>> iso_time(1_659_304_800_025_000), iso_time(0)
    ('2022-07-31T22:00:00.025Z', '1970-01-01T00:00:00Z')
    """
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(microseconds=time)
    precision = "milliseconds" if moment.microsecond and time % 1000 == 0 else "auto"
    return moment.isoformat(timespec=precision).replace("+00:00", "Z")


def facts_in(summary: Mapping[str, Any]) -> list[str]:
    """A receipt in sentences, apart from its counts of rows."""
    types = ", ".join(f"{count:,} {name}s" for name, count in summary["types"].items())
    facts = [f"Events: {types}."]
    if sent_back := summary.get("sent_back"):
        facts.append(f"Purchases sent back in full: {sent_back:,}. Customers' lists forget them.")
    if summary["first"]:
        first, last = (summary[end][:19].replace("T", " ") for end in ("first", "last"))
        unit = summary["time_unit"]  # A generated log has none.
        read_as = f", read as {_UNITS.get(unit, unit).replace('text', 'dates')}" if unit else ""
        facts.append(f"Times: from {first} to {last} in UTC{read_as}.")
    files = summary["files"]
    if len(files) > 1:
        facts.append(f"Files: {len(files):,}, from {files[0]['name']} to {files[-1]['name']}.")
    for columns in dict.fromkeys(tuple(file["columns"].items()) for file in files):
        roles = (f"{name} ({Columns.model_fields[role].title})" for role, name in columns)
        facts.append(f"Columns: {', '.join(roles)}.")
    return [*facts, *summary["notes"]]


def left_out_in(summary: Mapping[str, Any]) -> list[tuple[int, str, str]]:
    """How many rows were "ignored" or "rejected" for each reason."""
    return [
        (count, verdict, reason)
        for verdict in ("ignored", "rejected")
        for reason, count in summary[f"{verdict}_by_reason"].items()
    ]
