"""The factorization machine's commands."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from recsys.cli.reading import Inputs, inputs
from recsys.cli.terminal import AsJson, Output, note, option, progress_bar, report, shared
from recsys.errors import RecsysError
from recsys.events.settings import Reading
from recsys.fm.settings import Features, FmSettings, Task, Training, tutorial_training
from recsys.progress import Progress
lazy from recsys.events.log import EventLog
lazy from recsys.events.questions import WhichColumn
lazy from recsys.export.predictions import predictions_table
lazy from recsys.export.tables import FORMATS, format_of, write_table
lazy from recsys.fm import api
lazy from recsys.fm.explain import factors_table
lazy from recsys.fm.model import Model
lazy from recsys.fm.tables import table_source

commands = typer.Typer(help="Train and use a factorization machine.", no_args_is_help=True)

Names = list[str] | None
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `recsys fm train`.")]


_LOGS_ONLY = ("events", "idle_gap", "since", "until", "longest_session")
_FIELD_OF_FLAG = {
    "positive": "positives",
    "feature": "columns",
    "as_category": "as_categories",
    "as_number": "as_numbers",
    "trust": "trusted",
}


@dataclass(frozen=True)
class Choices:
    """A settings file or preset, and the flags that overrule it."""

    file: str | None
    flags: dict[str, Any]

    def applied_to(self, settings: FmSettings) -> FmSettings:
        if self.file == "tutorial":
            settings = settings.replace(training=tutorial_training())
        elif self.file:
            settings = FmSettings.from_file(Path(self.file))
        for part in ("task", "features", "training"):
            for name in self.flags.keys() & type(settings.at(part)).model_fields:
                settings = settings.replace_at(f"{part}.{name}", self.flags[name])
        return settings


def chosen_settings(
    settings: Annotated[
        str | None, typer.Option(metavar="FILE|tutorial", help="A TOML file, or the preset.")
    ] = None,
    label: Annotated[str | None, option(Task, "label", metavar="COLUMN")] = None,
    positive: Annotated[Names, option(Task, "positives", metavar="VALUE")] = None,
    drawn_negatives: Annotated[int | None, option(Task, "drawn_negatives")] = None,
    sample: Annotated[float | None, option(Task, "sample")] = None,
    validation_share: Annotated[float | None, option(Task, "validation_share")] = None,
    feature: Annotated[Names, option(Features, "columns", metavar="COLUMN")] = None,
    numbers: Annotated[str | None, option(Features, "numbers", metavar="binned|scaled")] = None,
    bins: Annotated[int | None, option(Features, "bins")] = None,
    min_count: Annotated[int | None, option(Features, "min_count")] = None,
    as_category: Annotated[Names, option(Features, "as_categories", metavar="COLUMN")] = None,
    as_number: Annotated[Names, option(Features, "as_numbers", metavar="COLUMN")] = None,
    trust: Annotated[Names, option(Features, "trusted", metavar="COLUMN")] = None,
    epochs: Annotated[int | None, option(Training, "epochs")] = None,
    factors: Annotated[int | None, option(Training, "factors")] = None,
    learning_rate: Annotated[float | None, option(Training, "learning_rate")] = None,
    weight_penalty: Annotated[float | None, option(Training, "weight_penalty")] = None,
    factor_penalty: Annotated[float | None, option(Training, "factor_penalty")] = None,
    optimiser: Annotated[str | None, option(Training, "optimiser", metavar="adagrad|sgd")] = None,
    early_stopping: Annotated[bool | None, option(Training, "early_stopping")] = None,
    patience: Annotated[int | None, option(Training, "patience")] = None,
    negative_share: Annotated[float | None, option(Training, "negative_share")] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes the split and the training.")] = None,
) -> Choices:
    """Each flag sets the field of its name, or the one that `_FIELD_OF_FLAG` names."""
    flags = {_FIELD_OF_FLAG.get(flag, flag): value for flag, value in locals().items()}
    return Choices(settings, {name: value for name, value in flags.items() if value is not None})


@commands.command()
@shared("choices", chosen_settings)
@shared("source", inputs)
def train(
    source: Inputs,
    choices: Choices,
    output: Output,
    start: Annotated[
        Path | None, typer.Option("--continue", metavar="MODEL", help="Train this model further.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Learn to predict purchases in a log, or with --label a column of any table."""
    if not output.parent.is_dir():
        raise RecsysError(f"Cannot write {output}: the folder {output.parent} does not exist.")
    earlier = Model.load(start) if start else None
    settings = choices.applied_to(earlier.settings if earlier else FmSettings())
    with progress_bar() as progress:
        model = api.train_fm(*to_learn_from(source, settings, progress), progress, earlier)
    model.save(output)
    note(*model.report.warnings)
    report(model.report.summary, as_json)


@commands.command()
@shared("source", inputs)
def predict(model_file: ModelFile, source: Inputs, output: Output, as_json: AsJson = False) -> None:
    """Write each row of a table, in order, with a column `probability`."""
    format_of(output, FORMATS)
    model = Model.load(model_file)
    if dataset := source.dataset():
        rows, data = dataset.log, model.source_of(dataset.log)
    else:
        reading = source.reading.replace(time_zone=model.report.preparation.time_zone)
        rows = source.table()
        data = table_source(rows, model.settings.task, reading, source.products, source.users)
    with progress_bar() as progress:
        prediction = model.predict(data, progress)
    write_table(predictions_table(rows, prediction.probability), output)
    report({"rows": len(rows), **prediction.gap_counts}, as_json)


@commands.command()
def factors(model_file: ModelFile, output: Output) -> None:
    """Write each feature's weight and factors."""
    write_table(factors_table(Model.load(model_file)), output)


def to_learn_from(
    source: Inputs, settings: FmSettings, progress: Progress
) -> tuple[Any, FmSettings]:
    """The log or the labelled table, and the settings with what the reading options add."""
    if settings.task.label is None or source.dataset():
        return _log(source, progress), settings
    task = _with_reading(settings.task, source.reading)
    data = table_source(source.table(), task, source.reading, source.products, source.users)
    return data, settings.replace(task=task)


def _log(source: Inputs, progress: Progress) -> EventLog:
    try:
        return source.log(progress)
    except WhichColumn as error:
        raise RecsysError(f"{error} For a table that is not a log, give --label.") from None


def _with_reading(task: Task, reading: Reading) -> Task:
    """A table's task with what the reading options ask for, so that none is silently ignored."""
    for name in _LOGS_ONLY:
        if reading.at(name) != Reading().at(name):
            title = reading.field_at(name).title
            raise RecsysError(f"'{title}' applies to event logs only. Leave it out with --label.")
    chosen = {"time_column": reading.columns.time, "session_column": reading.columns.session}
    filters = tuple(dict.fromkeys((*task.filters, *reading.filters)))
    return task.replace(filters=filters, **{k: v for k, v in chosen.items() if v is not None})
