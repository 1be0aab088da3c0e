"""The options that say how to read a log, and the commands that only read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from inspect import signature
from pathlib import Path
from typing import Annotated, Any

import typer

from recsys.cli.terminal import (
    AsJson,
    Given,
    idle_error,
    note,
    options_for,
    pairs,
    progress_bar,
    refuse_idle,
    report,
    shared,
)
from recsys.core.errors import RecsysError
from recsys.core.progress import Progress
from recsys.ingest.settings import Filter, Reading
lazy from recsys.core.files import write_text
lazy from recsys.data.log import EventLog
lazy from recsys.export.report import ReportedLog
lazy from recsys.export.tables import FORMATS, format_of, write_table
lazy from recsys.ingest.read import Imported, import_log, import_test, import_with_test
lazy from recsys.ingest.receipt import mapping_of
lazy from recsys.workspace.datasets import Dataset, add_dataset
lazy from recsys.workspace.versions import load_dataset

commands = typer.Typer()

DATASET = "dataset:"
IN_TEST = " in the test file"
_SHOWN_FILES = 10

Texts = list[str] | None


@dataclass(frozen=True)
class Inputs:
    """The files of a log, or a dataset of the workspace, and how to read them."""

    files: list[str]
    reading: Reading
    products: Path | None = None
    users: Path | None = None
    given: frozenset[str] = frozenset()  # The fields of `reading` that flags set.

    @property
    def is_dataset(self) -> bool:
        return any(name.startswith(DATASET) for name in self.files)

    def dataset(self, *, has_test: bool = False) -> Dataset | None:
        """The workspace's dataset, if that is what was named. Options can only be a test file's."""
        if not self.is_dataset:
            return None
        if len(self.files) > 1:
            raise RecsysError("A dataset stands alone. Import the files together to join them.")
        is_bare = self.reading == (self.reading.for_test_file() if has_test else Reading())
        if not is_bare or self.products or self.users:
            raise RecsysError("A dataset has been read already, so leave out the reading options.")
        return load_dataset(self.files[0].removeprefix(DATASET))

    def imported(self, progress: Progress) -> Imported:
        imported = import_log(
            self.files, self.reading, products=self.products, users=self.users, progress=progress
        )
        self.refuse_idle(imported.idle)
        return imported

    def imported_with_test(
        self, test: Sequence[Path], progress: Progress
    ) -> tuple[Imported, Imported | None]:
        log, sessions = import_with_test(
            self.files, test, self.reading, self.products, self.users, progress
        )
        self.refuse_idle(log.idle, *([sessions.idle] if sessions else []))
        return log, sessions

    def log(self, progress: Progress) -> EventLog:
        """The dataset's log or the files', after telling the user what was not kept."""
        return dataset.log if (dataset := self.dataset()) else _told(self.imported(progress))

    def reported(self, progress: Progress) -> ReportedLog:
        """The files, for a report."""
        imported, arguments = self.imported(progress), list(self.files)
        for flag, table in (("--products", self.products), ("--users", self.users)):
            arguments += [flag, str(table)] if table else []
        title, summary = Path(self.files[0]).name, imported.receipt.summary
        mapping = mapping_of(self.reading, summary)
        return ReportedLog(title, _told(imported), summary, arguments, mapping)

    def log_and_test(
        self, test: Sequence[Path], progress: Progress
    ) -> tuple[EventLog, EventLog | None]:
        if not (dataset := self.dataset(has_test=bool(test))):
            log, sessions = self.imported_with_test(test, progress)
            return _told(log), _told(sessions, IN_TEST) if sessions else None
        if not test:
            return dataset.log, dataset.test
        found = mapping_of(dataset.reading, dataset.receipt().summary)
        mapping = found.replace(columns=dataset.reading.columns).amended(self.reading)
        sessions = import_test(test, mapping, found.columns, progress)
        self.refuse_idle(sessions.idle)
        return dataset.log, _told(sessions, IN_TEST)

    def refuse_idle(self, *reasons: Mapping[str, str]) -> None:
        """Refuse a flag that has nothing to act on, in any of the logs that it was for."""
        for name in sorted(self.given.intersection(*reasons)):
            raise idle_error(self.reading, name, reasons[0][name])


def tell_left_out(ignored: Mapping[str, int], rejected: Mapping[str, int], where: str) -> None:
    for verdict, counts in (("ignored", ignored), ("rejected", rejected)):
        note(*(f"Rows {verdict}{where}: {count:,} ({why})." for why, count in counts.items()))


def _told(imported: Imported, where: str = "") -> EventLog:
    summary = imported.receipt.summary
    note(*summary["notes"])
    tell_left_out(summary["ignored_by_reason"], summary["rejected_by_reason"], where)
    return imported.log


@shared(given=options_for(Reading()))
def inputs(
    context: typer.Context,
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="The log, or dataset:NAME or dataset:demo."),
    ],
    given: Given,
    products: Annotated[Path | None, typer.Option(help="A table with a row for each item.")] = None,
    users: Annotated[Path | None, typer.Option(help="A table with a row for each user.")] = None,
    mapping: Annotated[
        Path | None, typer.Option(help="A saved TOML mapping, which the other options amend.")
    ] = None,
    keep: Annotated[
        Texts, typer.Option(metavar="COLUMN=VALUE", help="Keep only rows with such a value.")
    ] = None,
    drop: Annotated[
        Texts, typer.Option(metavar="COLUMN=VALUE", help="Ignore rows with such a value.")
    ] = None,
) -> Inputs:
    encodings = encodings_of(given.pop("encodings", ()))
    has_files = any(not name.startswith(DATASET) for name in files or ())
    if has_files or products or users or context.params.get("test") or not _has_stock(context):
        given |= encodings  # Otherwise they are the stock file's alone.
    for name, example in (("columns", "item=sku"), ("events", "view=click")):
        if name in given:
            given[name] = pairs(given[name], example)
    said = Reading(**given, filters=(*_filters(keep, drop=False), *_filters(drop, drop=True)))
    reading = Reading.from_file(mapping).amended(said) if mapping else said
    return Inputs(files or [], reading, products, users, frozenset(given))


def encodings_of(texts: Sequence[str]) -> Given:
    """The fields of a `Reading` that --encoding sets."""
    given: Given = {}
    for text in texts:
        file, _, name = text.rpartition("=")
        if file:
            given.setdefault("encodings", {})[file] = name
        else:
            given["encoding"] = name
    return given


def refuse_reading(context: typer.Context, why: str, *but: str) -> None:
    """Refuse the options of a log where none is read. A stock file still has an encoding."""
    spared = {*but, *(["encoding"] if _has_stock(context) else [])}
    refuse_idle(context, {name: why for name in signature(inputs).parameters if name not in spared})


def _has_stock(context: typer.Context) -> bool:
    return bool(context.params.get("only"))


def _filters(texts: Texts, drop: bool) -> list[Filter]:
    values: dict[str, list[str]] = {}
    for text in texts or ():
        [(column, value)] = pairs([text], "country=KR").items()
        values.setdefault(column, []).append(value)
    return [Filter(column=name, values=tuple(each), drop=drop) for name, each in values.items()]


@commands.command()
@shared(source=inputs)
def inspect(
    source: Inputs,
    rejects: Annotated[
        Path | None, typer.Option(help="Write the rejected rows as .csv, .xlsx or .parquet.")
    ] = None,
    save_mapping: Annotated[Path | None, typer.Option(help="Write the mapping as TOML.")] = None,
    as_json: AsJson = False,
) -> None:
    """Read a log, and print its import receipt."""
    if rejects:
        format_of(rejects, FORMATS)
    if dataset := source.dataset():
        reading, receipt = dataset.reading, dataset.receipt()
    else:
        with progress_bar() as progress:
            reading, receipt = source.reading, source.imported(progress).receipt
    if rejects:
        write_table(receipt.rejects, rejects)
    if save_mapping:
        write_text(save_mapping, mapping_of(reading, receipt.summary).to_toml())
    report(_shown(receipt.summary, as_json), as_json)


@commands.command("import")
@shared(source=inputs)
def import_dataset(
    source: Inputs,
    test: Annotated[list[Path] | None, typer.Option(help="The test sessions.")] = None,
    name: Annotated[str | None, typer.Option(help="What the app and dataset:NAME call it.")] = None,
    as_json: AsJson = False,
) -> None:
    """Keep a log in the workspace, where the app and dataset:NAME open it at once."""
    if source.is_dataset:
        raise RecsysError("That dataset is in the workspace already. Name files to import.")
    with progress_bar() as progress:
        log, sessions = source.imported_with_test(test or (), progress)
        name = name or Path(source.files[0]).name
        kept = add_dataset(name, source.reading, log, sessions, progress=progress)
    of_test = {"test": _shown(sessions.receipt.summary, as_json)} if sessions else {}
    report({"dataset": DATASET + kept, **_shown(log.receipt.summary, as_json), **of_test}, as_json)


def _shown(summary: dict[str, Any], as_json: bool) -> dict[str, Any]:
    files = summary["files"]
    if as_json or len(files) <= _SHOWN_FILES + 1:
        return summary
    more = f"and {len(files) - _SHOWN_FILES:,} more, which --json lists"
    return summary | {"files": [*files[:_SHOWN_FILES], more]}
