"""Imported logs, kept until the user deletes them."""

import hashlib
import json
import shutil
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from cachetools import LRUCache
lazy import pyarrow.parquet as pq

from recsys.core.errors import RecsysError
from recsys.core.files import damage_as, expect, remove, unfinished, write_text, writing
from recsys.core.progress import Progress, Step, silent
from recsys.core.threads import attended, mapped_ahead
from recsys.data.log import EventLog
from recsys.data.store import open_log, save_log
from recsys.data.synthetic import demo_shop
from recsys.ingest.read import Imported
from recsys.ingest.receipt import REJECTS, RETURNS, VOID, Receipt, RowCounts, make_receipt
from recsys.ingest.settings import Reading
from recsys.workspace.home import folder
from recsys.workspace.listings import DATASETS, add_listed, listings_in
from recsys.workspace.listings import Listing as Listing
from recsys.workspace.removal import delete_for_good
from recsys.workspace.runs import list_runs, update_run
from recsys.workspace.store import lock
lazy from recsys.export.report import ReportedLog

DEMO = "demo"

_ALWAYS_CHECKED_BYTES = 50_000_000
_SEAL = "checked.json"
_opened: LRUCache[Path, tuple[str, list[EventLog]]] = LRUCache(8)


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
        return Receipt(self.listing.receipts[part], self._table(f"{part}-rejects", REJECTS))

    def reported(self) -> ReportedLog:
        return ReportedLog(self.name, self.log, self.receipt().summary, [f"dataset:{self.id}"])

    def imported(self, part: str = "log") -> Imported:
        """The import of "log" or "test", with all that a later export must be held against."""
        log = self.test if part == "test" and self.test is not None else self.log
        receipt, void = self.receipt(part), self._table(f"{part}-void", VOID, may_lack=True)
        counts = RowCounts(
            receipt.summary["rows"],
            Counter(receipt.summary["ignored_by_reason"]),
            Counter(receipt.summary["rejected_by_reason"]),
            receipt.rejects,
            time_grain=int(np.gcd.reduce(log.time)),
            void=list(zip(*void.to_pydict().values(), strict=True)),
            returns=[self._table(f"{part}-returns", RETURNS, may_lack=True)],
        )
        return Imported(log, receipt, counts=counts)

    def _table(self, name: str, schema: pa.Schema, *, may_lack: bool = False) -> pa.Table:
        path = dataset_folder(self.id) / f"{name}.parquet"
        if may_lack and not path.exists():
            return schema.empty_table()
        with damage_as(_damaged(self.name)):
            table = pq.read_table(path)
            table.validate(full=True)
            expect(table.schema == schema)
        return table


def add_dataset(
    name: str,
    reading: Reading,
    log: Imported,
    test: Imported | None = None,
    origin: str = "",
    progress: Progress = silent,
) -> str:
    """Store an import, whole or not at all, and mend its damaged copies. Return its id."""
    parts = {"log": log} | ({"test": test} if test else {})
    staged = unfinished(folder("datasets") / "import")
    try:
        with writing(staged.parent):
            for part, imported in parts.items():
                _save(imported, staged / part, progress)
            listing = Listing.new(
                name,
                len(log.log),
                attended(lambda _: _checksum(staged), Step("Checking the dataset"), progress),
                reading.model_dump(mode="json", exclude_none=True),
                {part: imported.receipt.summary for part, imported in parts.items()},
            )
        with lock:
            for old in listings_in(DATASETS):
                if (mended := _mended(old, listing)) and not _is_sound(old):
                    DATASETS.put(mended, lambda draft: shutil.copytree(staged, draft))
            dataset_id, is_new = add_listed(
                DATASETS, replace(listing, origin=origin), staged.rename
            )
            if is_new:
                _seal(dataset_folder(dataset_id))
    finally:
        remove(staged)
    return dataset_id


def list_datasets() -> list[Listing]:
    """The demo, then the imports from newest to oldest."""
    return [_demo().listing, *listings_in(DATASETS)]


def open_dataset(dataset_id: str) -> Dataset:
    """Instant at any size, unless its files have changed. A few datasets stay open."""
    if dataset_id == DEMO:
        return _demo()
    path = dataset_folder(dataset_id)
    if not path.is_dir():
        raise RecsysError(f"The workspace has no dataset '{dataset_id}'. Import its files again.")
    with lock:
        with damage_as(_damaged(dataset_id)):
            listing = DATASETS.read(dataset_id)
        with damage_as(_damaged(listing.name)):
            state = _state(path)
            if path not in _opened or _opened[path][0] != state:
                _opened[path] = state, _open_logs(listing, path, state)
            logs = _opened[path][1]
            _check_listing(listing, logs)
    return Dataset(listing, *logs)


def rename_dataset(dataset_id: str, name: str) -> None:
    """With its other versions. Their ids stay, and so do their links and runs."""
    if not name.strip():
        raise RecsysError("A dataset needs a name. Type one.")
    with lock:
        if not dataset_folder(dataset_id).is_dir():
            raise RecsysError("That dataset is no longer in the workspace.")
        with damage_as(_damaged(dataset_id)):
            first_id = DATASETS.read(dataset_id).first_id
        for listing in listings_in(DATASETS):
            if listing.first_id == first_id and listing.created:
                DATASETS.update(replace(listing, name=name.strip()))
                for run in list_runs(dataset=listing.id):
                    update_run(run, dataset_name=name.strip())


def delete_dataset(dataset_id: str) -> None:
    """With its runs, uploads, prepared downloads, cached results and jobs."""
    with lock:
        _opened.pop(dataset_folder(dataset_id), None)
        delete_for_good(dataset_id, dataset_folder(dataset_id))


def dataset_folder(dataset_id: str) -> Path:
    return DATASETS.folder_of(dataset_id)


@cache
def _demo() -> Dataset:
    log = demo_shop()
    return Dataset(Listing(DEMO, "Demo shop (synthetic)", "", len(log), {}, {}), log)


def _save(imported: Imported, path: Path, progress: Progress) -> None:
    save_log(imported.log, path, progress)
    pq.write_table(imported.receipt.rejects, f"{path}-rejects.parquet")
    if any(map(len, returns := imported.counts.returns)):
        pq.write_table(pa.concat_tables(returns), f"{path}-returns.parquet")
    if void := imported.counts.void:
        pq.write_table(pa.table(list(zip(*void, strict=True)), schema=VOID), f"{path}-void.parquet")


def _damaged(name: str) -> str:
    return f"The dataset '{name}' is damaged. Import its files again to mend it, or delete it."


def _open_logs(listing: Listing, path: Path, state: str) -> list[EventLog]:
    is_checked = False
    with suppress(OSError):
        is_checked = (path / _SEAL).read_bytes() == state.encode()
    if not is_checked:
        expect(_checksum(path) == listing.checksum)
    parts = [path / "log", *path.glob("test")]
    logs = [open_log(part, is_checked=is_checked) for part in parts]
    if not is_checked:
        _seal(path)
    return logs


def _check_listing(listing: Listing, logs: list[EventLog]) -> None:
    """Format 1 has no checksum of the listing, so it is held against the events."""
    Reading.model_validate(listing.reading)
    expect(listing.events == len(logs[0]), list(listing.receipts) == ["log", "test"][: len(logs)])
    for summary, log in zip(listing.receipts.values(), logs, strict=True):
        expect(summary["events"] == len(log), summary["sessions"] == log.n_sessions)


def _seal(path: Path) -> None:
    """Note that a large dataset's files are sound, so that opening it need not read them all."""
    if sum(file.stat().st_size for file in _contents(path)) > _ALWAYS_CHECKED_BYTES:
        with suppress(RecsysError):  # The disk may be read-only.
            write_text(path / _SEAL, _state(path))


def _is_sound(listing: Listing) -> bool:
    try:
        expect(_checksum(dataset_folder(listing.id)) == listing.checksum)
        open_dataset(listing.id)
    except RecsysError, OSError, ValueError:
        return False
    return True


def _mended(old: Listing, new: Listing) -> Listing | None:
    """The listing that an old dataset has with a new import's files, if it is the same import."""

    def outline(listing: Listing) -> list[Any]:
        facts = ("rows", "events", "sessions", "items", "types", "first", "last")
        return [
            ([file["name"] for file in summary["files"]], *(summary[fact] for fact in facts))
            for summary in listing.receipts.values()
        ]

    # Format 1, whose ids are checksums, wrote other bytes for the same events.
    if old.checksum == old.id and outline(old) == outline(new):
        return replace(new, id=old.id, name=old.name, created=old.created)
    return old if old.checksum == new.checksum else None


def _contents(path: Path) -> list[Path]:
    patterns = ("*/*.npy", "*/*.arrow", "*/log.json", "*.parquet")
    return sorted(file for each in patterns for file in path.glob(each) if file.name[0] != ".")


def _state(path: Path) -> str:
    """What any write to a dataset's files changes."""
    stats = {file.relative_to(path).as_posix(): file.stat() for file in _contents(path)}
    return json.dumps(
        {name: [s.st_size, s.st_mtime_ns, s.st_ctime_ns] for name, s in stats.items()}
    )


def _checksum(path: Path) -> str:
    def of_file(file: Path) -> bytes:
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").digest()

    digest = hashlib.sha256(b"".join(mapped_ahead(of_file, _contents(path))))
    return digest.hexdigest()[:12]
