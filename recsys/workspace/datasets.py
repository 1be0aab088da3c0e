"""Imported logs, kept until the user deletes them."""

import hashlib
import re
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

lazy import pyarrow.parquet as pq

from recsys.errors import RecsysError
from recsys.events.log import EventLog
from recsys.events.read import Imported
from recsys.events.receipt import Receipt, make_receipt
from recsys.events.settings import Reading
from recsys.events.store import open_log, save_log
from recsys.events.synthetic import demo_shop
from recsys.files import UNFINISHED, atomic, read_text, remove, stamp, unstamp
from recsys.workspace.home import discard, folder

DEMO = "demo"
_KIND = "dataset"
_MOST_OPEN = 8
_lock = threading.Lock()


@dataclass(frozen=True)
class Listing:
    """What is known of a dataset without opening it."""

    id: str  # a fingerprint of the events, so equal imports are one dataset
    name: str
    created: str
    events: int
    reading: dict[str, Any]
    receipts: dict[str, dict[str, Any]]  # for "log", and for "test" if there is a test file


@dataclass(frozen=True, eq=False)
class Dataset:
    listing: Listing
    log: EventLog
    test: EventLog | None = None

    @property
    def id(self) -> str:
        return self.listing.id

    @property
    def name(self) -> str:
        return self.listing.name

    @property
    def reading(self) -> Reading:
        return Reading.model_validate(self.listing.reading)

    def receipt(self, part: str = "log") -> Receipt:
        """The receipt of the import of "log" or "test"."""
        if self.id == DEMO:
            return make_receipt(self.log)
        rejects = pq.read_table(dataset_folder(self.id) / f"{part}-rejects.parquet")
        return Receipt(self.listing.receipts[part], rejects)


def add_dataset(name: str, reading: Reading, log: Imported, test: Imported | None = None) -> str:
    """Store an import, whole or not at all. Return its id."""
    parts = {"log": log} | ({"test": test} if test else {})
    staged = folder("datasets") / f"{UNFINISHED}{uuid.uuid4().hex}"
    try:
        with atomic(staged) as draft:
            for part, imported in parts.items():
                save_log(imported.log, draft / part)
                pq.write_table(imported.receipt.rejects, draft / f"{part}-rejects.parquet")
            listing = Listing(
                id=_fingerprint(draft),
                name=name,
                created=datetime.now(UTC).isoformat(),
                events=len(log.log),
                reading=reading.model_dump(mode="json", exclude_none=True),
                receipts={part: imported.receipt.summary for part, imported in parts.items()},
            )
            (draft / "dataset.json").write_text(stamp(_KIND, vars(listing)), encoding="utf-8")
        with _lock:
            if not dataset_folder(listing.id).exists():
                staged.rename(dataset_folder(listing.id))
    finally:
        remove(staged)
    return listing.id


def list_datasets() -> list[Listing]:
    """The demo, then the imports from newest to oldest."""
    listings = []
    for path in folder("datasets").glob("[!.]*"):
        with suppress(RecsysError):  # Opening it says what is wrong.
            listings.append(_listing(path))
    return [_demo().listing, *sorted(listings, key=lambda listing: listing.created, reverse=True)]


def open_dataset(dataset_id: str) -> Dataset:
    """Instant at any size. A few datasets stay open, with what was worked out from them."""
    if dataset_id == DEMO:
        return _demo()
    if not dataset_folder(dataset_id).is_dir():
        raise RecsysError(f"The workspace has no dataset '{dataset_id}'. Import its files again.")
    with _lock:
        listing = _listing(dataset_folder(dataset_id))
        return Dataset(listing, *_open(dataset_folder(dataset_id), tuple(listing.receipts)))


def rename_dataset(dataset_id: str, name: str) -> None:
    """Its id stays, and so do its links and runs."""
    if not name.strip():
        raise RecsysError("A dataset needs a name. Type one.")
    with _lock:
        path = dataset_folder(dataset_id)
        if not path.is_dir():
            raise RecsysError("That dataset is no longer in the workspace.")
        listing = replace(_listing(path), name=name.strip())
        with atomic(path / "dataset.json") as draft:
            draft.write_text(stamp(_KIND, vars(listing)), encoding="utf-8")


def delete_dataset(dataset_id: str) -> None:
    with _lock:
        _open.cache_clear()
        discard(dataset_folder(dataset_id))


def dataset_folder(dataset_id: str) -> Path:
    if not re.fullmatch("[0-9a-f]{12}", dataset_id):
        raise RecsysError(f"'{dataset_id}' is not the id of an imported dataset.")
    return folder("datasets") / dataset_id


@cache
def _demo() -> Dataset:
    log = demo_shop()
    return Dataset(Listing(DEMO, "Demo shop (synthetic)", "", len(log), {}, {}), log)


@lru_cache(_MOST_OPEN)
def _open(path: Path, parts: tuple[str, ...]) -> list[EventLog]:
    return [open_log(path / part) for part in parts]


def _listing(path: Path) -> Listing:
    return Listing(**unstamp(_KIND, read_text(path / "dataset.json"), path))


def _fingerprint(path: Path) -> str:
    digest = hashlib.sha256()
    for file in sorted(file for file in path.rglob("*") if file.is_file()):
        with file.open("rb") as content:
            digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()[:12]
