"""The commands that look after the workspace's datasets."""

from typing import Annotated

import typer

from recsys.cli.reading import DATASET, Inputs, inputs
from recsys.cli.terminal import AsJson, progress_bar, report, shared
from recsys.core.errors import RecsysError
from recsys.core.progress import Progress
lazy from recsys.workspace.datasets import delete_dataset, rename_dataset
lazy from recsys.workspace.home import exclusive, size_of
lazy from recsys.workspace.listings import DATASETS, earlier_versions, listings_in
lazy from recsys.workspace.versions import Added, add_export, find_datasets

commands = typer.Typer(help="List, extend, rename and delete stored logs.", no_args_is_help=True)

Which = Annotated[
    str,
    typer.Argument(
        metavar="DATASET", help="Its name or id.", callback=lambda key: key.removeprefix(DATASET)
    ),
]


@commands.command("list")
def list_stored(as_json: AsJson = False) -> None:
    """List the datasets, the newest first."""
    listings = listings_in(DATASETS)
    earlier = earlier_versions(listings)
    rows = [
        {
            "id": each.id,
            "name": each.name,
            "events": each.events,
            "last": each.receipts.get("log", {}).get("last"),
            "bytes": size_of(DATASETS.folder_of(each.id)),
            "version": "earlier" if each.id in earlier else "latest",
        }
        for each in listings
    ]
    report({"datasets": rows if rows or as_json else "none"}, as_json)


@commands.command()
@shared(source=inputs)
def add(dataset: Which, source: Inputs, as_json: AsJson = False) -> None:
    """Add an export to a dataset, by its mapping. What it holds already counts once."""
    with progress_bar() as progress:
        summary = added(dataset, source, progress).summary
    report(summary, as_json)


def added(dataset: str, source: Inputs, progress: Progress) -> Added:
    if source.is_dataset:
        raise RecsysError("Name files to add, not another dataset.")
    tables = {"products": source.products, "users": source.users}
    return add_export(dataset, source.files, source.reading, **tables, progress=progress)


@commands.command()
def rename(dataset: Which, name: Annotated[str, typer.Argument(help="Its new name.")]) -> None:
    """Give a dataset another name. Its id stays."""
    with exclusive():
        rename_dataset(find_datasets(dataset)[0].id, name)


@commands.command()
def delete(dataset: Which, as_json: AsJson = False) -> None:
    """Delete a dataset for good, with its runs: by name every version, and by id that one."""
    with exclusive():
        doomed = [each.id for each in find_datasets(dataset)]
        for dataset_id in reversed(doomed):
            delete_dataset(dataset_id)
    report({"deleted": doomed}, as_json)
