"""Datasets by name, and the versions that later exports make of them.

An id always means the same events, so that no cached result or run belongs to other data. Adding
an export therefore makes a new dataset, which takes over the name.
"""

from dataclasses import dataclass
from typing import Any

from recsys.core.errors import RecsysError
from recsys.core.progress import Progress, Step, silent
from recsys.core.threads import attended
from recsys.ingest.adding import Extended, describe_again, extend_log
from recsys.ingest.inputs import TableLike, TablesLike, listed
from recsys.ingest.settings import Reading
from recsys.workspace.datasets import (
    DEMO,
    Dataset,
    add_dataset,
    delete_dataset,
    open_dataset,
)
from recsys.workspace.home import exclusive
from recsys.workspace.listings import DATASETS, Listing, listings_in
from recsys.workspace.runs import list_runs

_KEPT_VERSIONS = 2  # So that deleting the latest undoes a wrong export.


@dataclass(frozen=True)
class Added:
    """The dataset after an export was added, and as `summary` what that changed."""

    dataset: Dataset
    summary: dict[str, Any]


def load_dataset(name: str) -> Dataset:
    """A dataset of the workspace. Its events are `log`, and its test file's are `test`.

    Args:
        name: Its name, for its latest version; or its id; or "demo".
    """
    return open_dataset(name if name == DEMO else find_datasets(name)[0].id)


def find_datasets(key: str) -> list[Listing]:
    """The dataset of that id, or every version of the one of that name, the latest first."""
    listings = listings_in(DATASETS)
    found = [each for each in listings if each.id == key]
    found = found or [each for each in listings if each.name == str(key).strip()]
    if key == DEMO:
        raise RecsysError("The demo shop is generated, so it cannot be changed.")
    if not found:
        names = ", ".join(dict.fromkeys(each.name for each in listings)) or "only the demo"
        raise RecsysError(f"The workspace has no dataset '{key}'. It has {names:.300}.")
    if len({each.first_id for each in found}) > 1:
        raise RecsysError(
            f"Several datasets are called '{key}'. Rename one, or give an id: "
            f"{', '.join(each.id for each in found)}."
        )
    return found


def add_export(
    name: str,
    sources: TablesLike,
    reading: Reading | None = None,
    *,
    products: TableLike | None = None,
    users: TableLike | None = None,
    progress: Progress = silent,
) -> Added:
    """Add files to a dataset's latest version, by its mapping. What it holds already counts once.

    Args:
        name: The dataset's name or id.
        sources: The path of a file, folder or zip, a DataFrame, or a list of them. With a newer
            table, the list may be empty.
        reading: Amends the dataset's mapping, as with the meaning of a new event name.
        products: A newer table with a row for each item.
        users: A newer table with a row for each user.
        progress: Is called with each step, and may raise to stop.
    """
    with exclusive():
        old = open_dataset(latest_version(name).id)
        amended = old.reading.replace(until=None).amended(Reading.model_validate(reading or {}))
        amended = amended.replace(filters=tuple(dict.fromkeys(amended.filters)))

        def extend(progress: Progress) -> Extended:
            if listed(sources) or (products is None and users is None):
                return extend_log(old.imported(), sources, amended, products, users, progress)
            return describe_again(old.imported(), amended, products, users)

        extended = attended(extend, Step("Opening the dataset"), progress)
        new = old
        if extended.is_changed:
            test = None if old.test is None else old.imported("test")
            origin = old.listing.first_id
            new = open_dataset(
                add_dataset(old.name, amended, extended.whole, test, origin, progress)
            )
            _prune(origin)
    before, after = (each.listing.receipts["log"] for each in (old, new))
    counted = ("events", "sessions", "items", "sent_back")
    summary = {
        "dataset": new.name,
        "id": new.id,
        "changed": extended.is_changed,
        "rows": extended.rows.rows,
        "ignored_by_reason": dict(extended.rows.ignored.most_common()),
        "rejected_by_reason": dict(extended.rows.rejected.most_common()),
        "added": {key: after.get(key, 0) - before.get(key, 0) for key in counted},
        "last": after["last"],
    }
    return Added(new, summary)


def latest_version(key: str) -> Listing:
    """By name, or by any version's id. The first version's serves even once that is gone."""
    listings = listings_in(DATASETS)
    origin = key if any(each.origin == key for each in listings if key) else None
    origin = origin or find_datasets(key)[0].first_id
    return next(each for each in listings if each.first_id == origin)


def _prune(origin: str) -> None:
    versions = [each for each in listings_in(DATASETS) if each.first_id == origin]
    for old in versions[_KEPT_VERSIONS:]:
        if not any(run.is_saved for run in list_runs(dataset=old.id)):
            delete_dataset(old.id)
