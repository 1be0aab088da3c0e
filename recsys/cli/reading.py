"""The options that say how to read a log, and the commands that only read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
lazy import pyarrow as pa

from recsys.cli.terminal import AsJson, note, option, pairs, progress_bar, report, shared
from recsys.errors import RecsysError
from recsys.events.settings import Filter, Reading
from recsys.progress import Progress
lazy from recsys.events.log import EventLog
lazy from recsys.events.read import Imported, import_log
lazy from recsys.events.receipt import mapping_of
lazy from recsys.events.tables import read_table
lazy from recsys.export.tables import write_table, writing
lazy from recsys.workspace.datasets import Dataset, add_dataset, open_dataset
lazy from recsys.workspace.tables import TABLE, open_table

commands = typer.Typer()

DATASET = "dataset:"

Texts = list[str] | None


@dataclass(frozen=True)
class Inputs:
    """The files of a log, or a dataset of the workspace, and how to read them."""

    files: list[str]
    reading: Reading
    products: Path | None = None
    users: Path | None = None

    def dataset(self) -> Dataset | None:
        """The workspace's dataset, if that is what was named."""
        if len(self.files) > 1 or not self.files[0].startswith(DATASET):
            return None
        if self.reading != Reading() or self.products or self.users:
            raise RecsysError("A dataset has been read already, so leave out the reading options.")
        return open_dataset(self.files[0].removeprefix(DATASET))

    def imported(self, progress: Progress, test: list[Path] | None = None) -> Imported:
        """The log, or `test` files that are read the same way."""
        if test:
            reading = self.reading.for_test_file()
            return import_log(test, reading, products=self.products, progress=progress)
        return import_log(
            self.files, self.reading, products=self.products, users=self.users, progress=progress
        )

    def log(self, progress: Progress, test: list[Path] | None = None) -> EventLog:
        """Like `imported`, but takes a dataset too, and tells the user what was not kept."""
        if not test and (dataset := self.dataset()):
            return dataset.log
        imported = self.imported(progress, test)
        note(*imported.receipt.summary["notes"])
        for verdict in ("ignored", "rejected"):
            for reason, count in imported.receipt.summary[f"{verdict}_by_reason"].items():
                note(f"Rows {verdict}{' in the test file' if test else ''}: {count:,} ({reason}).")
        return imported.log

    def table(self) -> pa.Table:
        """The one file or stored table that was named, as text."""
        if len(self.files) > 1:
            raise RecsysError("Give one table, not several files.")
        [name] = self.files
        return (
            open_table(name) if name.startswith(TABLE) else read_table(name, self.reading.encoding)
        )


def _option(name: str, *flags: str, **details: Any) -> Any:
    return option(Reading, name, *flags, **details)


def inputs(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="The log, or dataset:ID or dataset:demo.")
    ],
    products: Annotated[Path | None, typer.Option(help="A table with a row for each item.")] = None,
    users: Annotated[Path | None, typer.Option(help="A table with a row for each user.")] = None,
    mapping: Annotated[
        Path | None, typer.Option(help="A saved TOML mapping, which the options below amend.")
    ] = None,
    encoding: Annotated[str | None, _option("encoding")] = None,
    header: Annotated[bool | None, _option("header")] = None,
    column: Annotated[Texts, _option("columns", metavar="ROLE=NAME")] = None,
    event: Annotated[Texts, _option("events", metavar="NAME=MEANING")] = None,
    idle_gap: Annotated[str | None, _option("idle_gap", metavar="30m")] = None,
    sessions_per_user: Annotated[bool | None, _option("sessions_per_user")] = None,
    time_unit: Annotated[str | None, _option("time_unit", metavar="UNIT")] = None,
    date_order: Annotated[str | None, _option("date_order", metavar="dmy|mdy|ymd")] = None,
    time_zone: Annotated[str | None, _option("time_zone", metavar="ZONE")] = None,
    keep_returns: Annotated[bool | None, _option("keep_returns")] = None,
    keep: Annotated[
        Texts, typer.Option(metavar="COLUMN=VALUE", help="Keep only rows with such a value.")
    ] = None,
    drop: Annotated[
        Texts, typer.Option(metavar="COLUMN=VALUE", help="Ignore rows with such a value.")
    ] = None,
    since: Annotated[str | None, _option("since", metavar="YYYY-MM-DD")] = None,
    until: Annotated[str | None, _option("until", metavar="YYYY-MM-DD")] = None,
    longest_session: Annotated[int | None, _option("longest_session")] = None,
) -> Inputs:
    given = {k: v for k, v in locals().items() if k in Reading.model_fields and v is not None}
    saved = Reading.from_file(mapping) if mapping else Reading()
    reading = saved.replace(
        **given,
        columns=saved.columns.replace(**pairs(column, "item=sku")),
        events=dict(saved.events) | pairs(event, "view=click"),
        filters=(*saved.filters, *_filters(keep, drop=False), *_filters(drop, drop=True)),
    )
    return Inputs(files, reading, products, users)


def _filters(texts: Texts, drop: bool) -> list[Filter]:
    values: dict[str, list[str]] = {}
    for text in texts or ():
        [(column, value)] = pairs([text], "country=KR").items()
        values.setdefault(column, []).append(value)
    return [Filter(column=name, values=tuple(each), drop=drop) for name, each in values.items()]


@commands.command()
@shared("source", inputs)
def inspect(
    source: Inputs,
    rejects: Annotated[
        Path | None, typer.Option(help="Write the rejected rows as .csv, .xlsx or .parquet.")
    ] = None,
    save_mapping: Annotated[Path | None, typer.Option(help="Write the mapping as TOML.")] = None,
    as_json: AsJson = False,
) -> None:
    """Read a log, and print its import receipt."""
    if dataset := source.dataset():
        reading, receipt = dataset.reading, dataset.receipt()
    else:
        with progress_bar() as progress:
            reading, receipt = source.reading, source.imported(progress).receipt
    if rejects:
        write_table(receipt.rejects, rejects)
    if save_mapping:
        with writing(save_mapping) as file:
            file.write(mapping_of(reading, receipt.summary).to_toml().encode())
    report(receipt.summary, as_json)


@commands.command("import")
@shared("source", inputs)
def import_dataset(
    source: Inputs,
    test: Annotated[list[Path] | None, typer.Option(help="The test sessions.")] = None,
    name: Annotated[str | None, typer.Option(help="What the app calls it.")] = None,
    as_json: AsJson = False,
) -> None:
    """Keep a log in the workspace, where the app and dataset:ID open it at once."""
    with progress_bar() as progress:
        log = source.imported(progress)
        sessions = source.imported(progress, test) if test else None
        kept = add_dataset(name or Path(source.files[0]).name, source.reading, log, sessions)
    report({"dataset": DATASET + kept, **log.receipt.summary}, as_json)
