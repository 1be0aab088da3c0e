"""What stored datasets and tables have in common: a folder each, with a listing in it."""

import hashlib
import json
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, TypedDict

from pydantic import TypeAdapter

from recsys.core.errors import RecsysError
from recsys.core.files import NewerFormat, atomic, damage_as, expect, stamp, unstamp
from recsys.workspace.home import ID, discard, entries, folder

lock = threading.RLock()
"""Held while the workspace changes, so that nothing is saved for what is being deleted."""

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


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

    @classmethod
    def new(
        cls, name: str, events: int, checksum: str, reading: object = None, receipts: object = None
    ) -> Listing:
        """Without an id yet, and with its values as they will be read back."""
        reading_values, summaries = json.loads(json.dumps([reading or {}, receipts or {}]))
        now = datetime.now(UTC).isoformat()
        return cls("", name, now, events, reading_values, summaries, checksum)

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


@dataclass(frozen=True)
class Store:
    """The workspace's datasets, or its tables."""

    kind: str
    prefix: str  # of its ids
    content: str  # a name that only such a folder holds

    def owns(self, data_id: str) -> bool:
        return bool(re.fullmatch(self.prefix + ID, data_id))

    def folder_of(self, data_id: str) -> Path:
        if not self.owns(data_id):
            raise RecsysError(f"'{data_id}' is not the id of a stored {self.kind}.")
        return folder(f"{self.kind}s") / data_id.removeprefix(self.prefix)

    def listing(self, data_id: str) -> Listing:
        path = self.folder_of(data_id)
        with damage_as(f"The {self.kind} '{data_id}' is damaged."):
            listing = read_document(path, self.kind, Listing)
            expect(listing.id == data_id, datetime.fromisoformat(listing.created))
            if listing.checksum:
                return listing
            for summary in listing.receipts.values():
                _adapter(_Summary).validate_python(summary, strict=True)
            return replace(listing, checksum=path.name)  # In format 1, the id is the checksum.

    def listings(self) -> list[Listing]:
        """Newest first. A damaged one is there too, so that it can be deleted."""
        listings = []
        for path in entries(f"{self.kind}s"):
            try:
                listings.append(self.listing(self.prefix + path.name))
            except RecsysError as error:
                if (path / self.content).exists():
                    fault = "Newer release's" if isinstance(error, NewerFormat) else "Damaged"
                    name = f"{fault} {self.kind}"
                    listings.append(Listing(self.prefix + path.name, name, "", 0, {}, {}))
        return sorted(listings, key=lambda listing: listing.created, reverse=True)

    def add(self, listing: Listing, fill: Callable[[Path], object]) -> tuple[str, bool]:
        """Store what `fill` makes, unless the same is there. Return its id, and if it is new."""
        stored = self.listings()
        if same := [each for each in stored if each.identity == listing.identity]:
            return same[0].id, False
        taken = [each.id for each in stored if each.name != f"Damaged {self.kind}" or each.created]
        data_id = self._id_from(listing.identity)
        while data_id in taken:  # By one that has since been renamed.
            data_id = self._id_from(data_id)
        self.put(replace(listing, id=data_id), fill)
        return data_id, True

    def put(self, listing: Listing, fill: Callable[[Path], object]) -> None:
        """Make a listing's folder, whole or not at all, in place of a damaged one."""
        path = self.folder_of(listing.id)
        with atomic(path) as draft:
            fill(draft)
            write_document(draft, self.kind, listing)
            discard(path.resolve())

    def update(self, listing: Listing) -> None:
        write_document(self.folder_of(listing.id), self.kind, listing)

    def _id_from(self, values: object) -> str:
        digest = hashlib.sha256(json.dumps(values, sort_keys=True).encode())
        return self.prefix + digest.hexdigest()[:12]


DATASETS = Store("dataset", "", "log/log.json")
TABLES = Store("table", "table:", "rows.parquet")


def is_deleted(data_id: str) -> bool:
    """Whether that is the id of a stored dataset or table which is not there."""
    stores = [store for store in (DATASETS, TABLES) if store.owns(data_id)]
    return any(not store.folder_of(data_id).exists() for store in stores)


def read_document[Document](path: Path, kind: str, shape: type[Document]) -> Document:
    """The dataclass that `write_document` put in a folder. Call it inside `damage_as`."""
    content = unstamp(kind, (path / f"{kind}.json").read_text(encoding="utf-8"), path)
    document: Document = _adapter(shape).validate_python(content)
    expect(*(type(getattr(document, name)) is type(value) for name, value in content.items()))
    return document


def write_document(path: Path, kind: str, document: object) -> None:
    with atomic(path / f"{kind}.json") as draft:
        draft.write_text(stamp(kind, vars(document)), encoding="utf-8")
