"""What stored datasets and tables have in common: a listing each."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypedDict

from pydantic import TypeAdapter

from recsys.core.errors import RecsysError
from recsys.core.files import NewerFormat, StoredFormat
from recsys.workspace.store import Store


@dataclass(frozen=True)
class Listing:
    """What is known of a dataset or table without opening it."""

    id: str
    name: str
    created: str
    events: int
    reading: dict[str, Any]
    receipts: dict[str, dict[str, Any]]  # for "log", and for "test" if there is a test file
    checksum: str = ""  # of the files beside the listing
    origin: str = ""  # the first version's id, if an export was added to make this one

    @classmethod
    def new(
        cls, name: str, events: int, checksum: str, reading: object = None, receipts: object = None
    ) -> Listing:
        """Without an id yet, and with its values as they will be read back."""
        reading_values, summaries = json.loads(json.dumps([reading or {}, receipts or {}]))
        now = datetime.now(UTC).isoformat()
        return cls("", name, now, events, reading_values, summaries, checksum)

    @property
    def first_id(self) -> str:
        """What all versions of a dataset share."""
        return self.origin or self.id

    @property
    def identity(self) -> list[object]:
        """Imports that agree in this are one."""
        return [self.checksum, self.name, self.reading, self.receipts]


class _File(TypedDict):
    name: str
    rows: int
    columns: dict[str, Any]


class _Summary(TypedDict):
    """What every release's receipts hold."""

    events: int
    sessions: int
    items: int
    first: str | None
    last: str | None
    types: dict[str, int]
    rows: int
    ignored: int
    rejected: int
    ignored_by_reason: dict[str, int]
    rejected_by_reason: dict[str, int]
    time_unit: str | None
    time_zone: str
    files: list[_File]
    notes: list[str]


def _from_version_1(listing: dict[str, Any], arrays: object) -> None:
    """Its id is the checksum of its files, and only their shape vouches for its receipts."""
    TypeAdapter(dict[str, _Summary]).validate_python(listing["receipts"], strict=True)
    listing["checksum"] = listing["id"].removeprefix(TABLES.prefix)


DATASETS = Store(StoredFormat("dataset", 2, {1: _from_version_1}), Listing, "log/log.json")
TABLES = Store(StoredFormat("table", 2, {1: _from_version_1}), Listing, "rows.parquet", "table:")


def listings_in(store: Store[Listing]) -> list[Listing]:
    """Newest first. A damaged one is there too, so that it can be deleted."""
    listings = []
    for data_id, found in store.read_all().items():
        if isinstance(found, RecsysError):
            fault = "Newer release's" if isinstance(found, NewerFormat) else "Damaged"
            found = Listing(data_id, f"{fault} {store.kind}", "", 0, {}, {})
        listings.append(found)
    return sorted(listings, key=lambda listing: listing.created, reverse=True)


def earlier_versions(listings: list[Listing]) -> set[str]:
    """The ids of those that have a later version. `listings` are the newest first."""
    latest = {each.first_id: each.id for each in reversed(listings)}
    return {each.id for each in listings} - set(latest.values())


def add_listed(
    store: Store[Listing], listing: Listing, fill: Callable[[Path], object]
) -> tuple[str, bool]:
    """Store what `fill` makes, unless the same is there. Return its id, and if it is new."""
    stored = listings_in(store)
    if same := [each for each in stored if each.identity == listing.identity]:
        return same[0].id, False
    taken = [each.id for each in stored if each.name != f"Damaged {store.kind}" or each.created]
    taken += [each.origin for each in stored]
    data_id = store.new_id(listing.identity)
    while data_id in taken:  # By one that has since been renamed, or added to.
        data_id = store.new_id(data_id)
    store.put(replace(listing, id=data_id), fill)
    return data_id, True


def is_deleted(data_id: str) -> bool:
    """Whether that is the id of a stored dataset or table which is not there."""
    stores = [store for store in (DATASETS, TABLES) if store.owns(data_id)]
    return any(not store.folder_of(data_id).exists() for store in stores)
