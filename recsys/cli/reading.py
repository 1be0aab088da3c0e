"""The options that say how to read a log, and the commands that only read."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from recsys.cli.terminal import AsJson, note, option, pairs, progress_bar, report, shared
from recsys.events.settings import Reading
from recsys.progress import Progress

if TYPE_CHECKING:
    from recsys.events.log import EventLog
    from recsys.events.read import Imported
    from recsys.workspace.datasets import Dataset

commands = typer.Typer()

DATASET = "dataset:"


@dataclass(frozen=True)
class Inputs:
    """The files of a log, or a dataset of the workspace, and how to read them."""

    files: list[str]
    reading: Reading

    def dataset(self) -> "Dataset | None":
        """The workspace's dataset, if that is what was named."""
        if len(self.files) > 1 or not self.files[0].startswith(DATASET):
            return None
        from recsys.workspace.datasets import open_dataset

        return open_dataset(self.files[0].removeprefix(DATASET))

    def imported(self, progress: Progress, files: list[Path] | None = None) -> "Imported":
        from recsys.events.read import import_log

        return import_log(files or self.files, self.reading, progress=progress)

    def log(self, progress: Progress, files: list[Path] | None = None) -> "EventLog":
        """The log, or other `files` that are read the same way. Says what was not kept."""
        if not files and (dataset := self.dataset()):
            return dataset.log
        imported = self.imported(progress, files)
        if rejected := imported.receipt.summary["rejected"]:
            note(f"{rejected:,} lines were rejected. `recsys inspect` says why.")
        return imported.log


def inputs(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="The log, or dataset:ID or dataset:demo.")
    ],
    encoding: Annotated[str, option(Reading, "encoding")] = "utf-8",
    column: Annotated[list[str] | None, option(Reading, "columns", metavar="ROLE=NAME")] = None,
) -> Inputs:
    columns = pairs(column, "item=sku")
    return Inputs(files, Reading.model_validate({"encoding": encoding, "columns": columns}))


@commands.command()
@shared("source", inputs)
def inspect(source: Inputs, as_json: AsJson = False) -> None:
    """Read a log, and print its import receipt."""
    with progress_bar() as progress:
        summary = source.imported(progress).receipt.summary
    report(summary, as_json)
