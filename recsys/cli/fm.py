"""The factorization machine's commands."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from recsys.cli.interrupts import INTERRUPTED, stoppable
from recsys.cli.reading import Inputs, inputs
from recsys.cli.terminal import (
    AsJson,
    Given,
    Output,
    idle_error,
    note,
    options_for,
    progress_bar,
    report,
    shared,
)
from recsys.core.errors import Cancelled, RecsysError
from recsys.core.progress import Progress
from recsys.fm.settings import FmSettings, tutorial_training
from recsys.ingest.settings import Reading
lazy from recsys.export.tables import FORMATS, format_of, write_table
lazy from recsys.fm import api
lazy from recsys.fm.explanations.effects import factors_table
lazy from recsys.fm.inputs.options import refuse_idle_settings
lazy from recsys.fm.inputs.tables import labelled
lazy from recsys.fm.loading import load_fm
lazy from recsys.fm.model import FmModel
lazy from recsys.ingest.questions import WhichColumn
lazy from recsys.workspace.fm_runs import log_source_of
lazy from recsys.workspace.tables import TABLE, open_table

commands = typer.Typer(help="Train and use a factorization machine.", no_args_is_help=True)

ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file from `recsys fm train`.")]


@dataclass(frozen=True)
class FmFlags:
    """A settings file or preset, and the flags that overrule it."""

    file: str | None
    given: Given

    def applied_to(self, settings: FmSettings) -> FmSettings:
        if self.file == "tutorial":
            settings = settings.replace(training=tutorial_training())
        elif self.file:
            settings = FmSettings.from_file(Path(self.file))
        settings = settings.replace_each(self.given)
        self._refuse_idle_flags(settings)
        return settings.replace_at("training.stopped_after", None) if self.given else settings

    def _refuse_idle_flags(self, settings: FmSettings) -> None:
        features, training = settings.features, settings.training
        reasons = {
            "patience": not training.early_stopping and "early stopping is off",
            "factor_penalty": not training.factors and "a linear model has no factors",
            "bins": features.numbers == "scaled" and "scaled numbers have no bins",
        }
        for name in ("as_categories", "as_numbers", "trusted"):
            strays = set(features.at(name)) - set(features.columns or features.at(name))
            reasons[name] = bool(strays) and f"'{min(strays)}' is not among the features"
        if both := set(features.as_categories) & set(features.as_numbers):
            reasons["as_numbers"] = f"'{min(both)}' is read as categories"
        for path in self.given:
            if reason := reasons.get(path.rpartition(".")[2]):
                raise idle_error(settings, path, reason)


@shared(given=options_for(FmSettings()))
def chosen_settings(
    given: Given,
    settings: Annotated[
        str | None, typer.Option(metavar="FILE|tutorial", help="A TOML file, or the preset.")
    ] = None,
) -> FmFlags:
    return FmFlags(settings, given)


@commands.command()
@shared(source=inputs, choices=chosen_settings)
def train(
    source: Inputs,
    choices: FmFlags,
    output: Output,
    start: Annotated[
        Path | None, typer.Option("--continue", metavar="MODEL", help="Train this model further.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Learn to predict purchases in a log, or with --label a column of any table.

    Ctrl-C saves the model so far.
    """
    earlier = load_fm(start) if start else None
    settings = choices.applied_to(earlier.settings if earlier else FmSettings())
    if earlier and earlier.reading and not source.is_dataset and not _is_stored(source):
        source = replace(source, reading=earlier.reading.amended(_given(source)))
    try:
        with progress_bar() as bar, stoppable(bar) as progress:
            model = api.train_fm(*to_learn_from(source, settings, progress), progress, earlier)
    except api.Stopped as stop:
        stop.model.save(kept := _free_name(output))
        note(f"{stop} The model so far is in {kept}, and --continue trains it further.")
        report(stop.model.report.summary, as_json)
        raise typer.Exit(INTERRUPTED) from None
    except Cancelled:
        note("Stopped before there was a model.")
        raise typer.Exit(INTERRUPTED) from None
    model.save(output)
    note(*model.report.warnings)
    report(model.report.summary, as_json)


@commands.command()
@shared(source=inputs)
def predict(
    model_file: ModelFile,
    source: Inputs,
    output: Output,
    as_json: AsJson = False,
) -> None:
    """Write each row of a table, in order, with a column `probability`.

    The files are read as the model's were, but for the options that are given.
    """
    format_of(output, FORMATS)
    model = _loaded(model_file)
    with progress_bar() as progress:
        if dataset := source.dataset():
            prediction = model.predict(dataset.log, progress)
        else:
            joins = {"products": source.products, "users": source.users}
            prediction = model.predict(_table(source), progress, reading=_given(source), **joins)
    write_table(prediction.table, output)
    note(*prediction.scored.notes)
    report({"rows": len(prediction.scored.shown), **prediction.gap_counts}, as_json)


@commands.command()
def factors(model_file: ModelFile, output: Output) -> None:
    """Write each feature's weight and factors."""
    write_table(factors_table(_loaded(model_file)), output)


def to_learn_from(
    source: Inputs, settings: FmSettings, progress: Progress
) -> tuple[Any, FmSettings]:
    """The log or the labelled table, and the settings with what the reading options add."""
    if dataset := source.dataset():
        return log_source_of(dataset), settings
    question = ""
    if settings.task.label is None and not _is_stored(source):
        try:
            return source.log(progress), settings
        except WhichColumn as error:
            question = f"{error} "
    advice = RecsysError(f"{question}For a table that is not a log, give --label.")
    try:
        rows, task = labelled(
            _table(source), settings.task, source.reading, source.products, source.users
        )
    except RecsysError as error:
        raise advice if question else error from None
    if task.label is None:
        raise advice
    return rows, settings.replace(task=task)


def _is_stored(source: Inputs) -> bool:
    return len(source.files) == 1 and source.files[0].startswith(TABLE)


def _table(source: Inputs) -> Any:
    """The files of a table, or the stored one that was named."""
    if not _is_stored(source):
        return source.files
    options = ("encoding", "encodings", "header")
    refuse_idle_settings(
        source.reading, options, "is for files, and a stored table has been read already."
    )
    return open_table(source.files[0])


def _given(source: Inputs) -> Reading:
    """The reading with only what the user said set, which may be a default such as UTC."""
    said = {n: v for n, v in source.reading if n in source.given or v != Reading().at(n)}
    return Reading(**said)


def _loaded(path: Path) -> FmModel:
    model = load_fm(path)
    if epoch := model.report.stopped_at:
        note(f"This model's training was stopped at epoch {epoch:.4g}.")
    return model


def _free_name(output: Path) -> Path:
    """An unfinished model replaces no file."""
    marks = ("", "-stopped", *(f"-stopped-{number}" for number in range(2, 1000)))
    return next(path for m in marks if not (path := output.with_stem(output.stem + m)).exists())
