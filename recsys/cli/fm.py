"""The factorization machine's commands."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from recsys.cli.evaluation import goal_options, holdout_options
from recsys.cli.fm_models import COMMANDS, TableFile, given_reading, is_stored, show_table, table_of
from recsys.cli.reading import Inputs, inputs
from recsys.cli.terminal import (
    INTERRUPTED,
    AsJson,
    Given,
    Output,
    idle_error,
    note,
    options_for,
    progress_bar,
    report,
    shared,
    stoppable,
)
from recsys.core.errors import Cancelled, RecsysError
from recsys.core.progress import Progress
from recsys.fm.settings import FmSettings, tutorial_training
from recsys.scoring.settings import Goal, Holdout
lazy from recsys.experiments import evaluation, scoreboard, top_items
lazy from recsys.fm import api
lazy from recsys.fm.explanations.frames import study_fm
lazy from recsys.fm.inputs.tables import labelled
lazy from recsys.fm.loading import load_fm
lazy from recsys.fm.report import RIVALS, FmReport
lazy from recsys.ingest.questions import WhichColumn
lazy from recsys.workspace.fm_runs import log_source_of

commands = typer.Typer(help="Train and use a factorization machine.", no_args_is_help=True)

_PLAIN_NUMBERS = ("epoch", "stopped_at", "learning_rate", "factor_penalty")
_LABELS = {
    "epoch": "epoch kept",
    "stopped_at": "stopped at epoch",
    "lift": "lift by decile",
    "learned_rows": "rows learned from",
    "unlabelled": "rows with no label",
    "past_cutoff": "rows cut by the split",
}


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
        reasons = training.idle()
        if settings.task.question != "customer":
            reasons["within"] = "the question is not 'customer'"
        if features.numbers == "scaled":
            reasons["bins"] = "scaled numbers have no bins"
        for name in ("as_categories", "as_numbers", "as_lists", "trusted"):
            if strays := set(features.at(name)) - set(features.columns or features.at(name)):
                reasons[name] = f"'{min(strays)}' is not among the features"
        if both := set(features.as_categories) & set(features.as_numbers):
            reasons["as_numbers"] = f"'{min(both)}' is read as categories"
        if both := set(features.as_lists) & {*features.as_categories, *features.as_numbers}:
            reasons["as_lists"] = f"'{min(both)}' is read in another way"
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
        Path | None,
        typer.Option("--continue", metavar="MODEL", help="Train it further, also on new rows."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Learn to predict purchases in a log, or with --label a column of any table.

    Ctrl-C saves the model so far.
    """
    earlier = load_fm(start) if start else None
    settings = choices.applied_to(earlier.settings if earlier else FmSettings())
    if earlier and earlier.reading and not source.is_dataset and not is_stored(source):
        source = replace(source, reading=earlier.reading.amended(given_reading(source)))
    try:
        with progress_bar() as bar, stoppable(bar) as progress:
            model = api.train_fm(*to_learn_from(source, settings, progress), progress, earlier)
    except api.Stopped as stop:
        stop.model.save(kept := _free_name(output))
        note(f"{stop} The model so far is in {kept}, and --continue trains it further.")
        _show(stop.model.report, as_json)
        raise typer.Exit(INTERRUPTED) from None
    except Cancelled:
        note("Stopped before there was a model.")
        raise typer.Exit(INTERRUPTED) from None
    model.save(output)
    note(*model.report.warnings)
    _show(model.report, as_json)
    if not as_json:
        print(f"\nSaved the model to {output}.")


@commands.command()
@shared(source=inputs, choices=chosen_settings)
def study(
    source: Inputs,
    choices: FmFlags,
    add: Annotated[
        bool, typer.Option("--add", help="Add the columns in turn, instead of leaving each out.")
    ] = False,
    output: TableFile = None,
    as_json: AsJson = False,
) -> None:
    """Measure what each column gives, by training a model without it."""
    settings = choices.applied_to(FmSettings())
    for path in choices.given.keys() & {"training.refit", "training.baselines"}:
        raise idle_error(settings, path, "a study keeps no model")
    with progress_bar() as progress:
        data, settings = to_learn_from(source, settings, progress)
        table = study_fm(data, settings, "add" if add else "leave out", progress)
    show_table("columns", table, output, as_json)


@commands.command()
@shared(goal=goal_options, holdout=holdout_options, source=inputs, choices=chosen_settings)
def evaluate(
    source: Inputs, choices: FmFlags, holdout: Holdout, goal: Goal, as_json: AsJson = False
) -> None:
    """Score an FM's top items on a log's held-out sessions, beside the recipe blend.

    The task is ranking, unless you give another.
    """
    settings = choices.applied_to(top_items.RANKING)
    if "training.baselines" in choices.given:
        raise idle_error(settings, "training.baselines", "the baseline here is blend")
    with progress_bar() as progress:
        log = dataset.log if (dataset := source.dataset()) else source.log(progress)
        scoring: dict[str, Any] = {"holdout": holdout, "goal": goal, "progress": progress}
        ours = top_items.evaluate_fm(log, settings, **scoring)
        blend = evaluation.evaluate(log, "blend", **scoring)
    note(scoreboard.sentence(ours, blend, "blend"))
    report(scoreboard.paired(ours.hits, blend.hits, "blend"), as_json)


for command in COMMANDS:
    commands.command()(command)


def to_learn_from(
    source: Inputs, settings: FmSettings, progress: Progress
) -> tuple[Any, FmSettings]:
    """The log or the labelled table, and the settings with what the reading options add."""
    if dataset := source.dataset():
        return log_source_of(dataset), settings
    question = ""
    if settings.task.label is None and not is_stored(source):
        try:
            return source.log(progress), settings
        except WhichColumn as error:
            question = f"{error} "
    advice = RecsysError(f"{question}For a table that is not a log, give --label.")
    try:
        rows, task = labelled(
            table_of(source), settings.task, source.reading, source.products, source.users
        )
    except RecsysError as error:
        raise advice if question else error from None
    if task.label is None:
        raise advice
    return rows, settings.replace(task=task)


def _show(trained: FmReport, as_json: bool) -> None:
    """As text: the findings, each measure beside the rivals', and then what they rest on."""
    summary = trained.summary
    if as_json:
        return report(summary, as_json)
    interval = ""
    if bounds := trained.bounds.get("model"):
        low, high = (f"{end:.{trained.digits}f}" for end in bounds)
        interval = f" (95% interval {low} to {high})"
    print(f"{trained.preparation.question}: {trained.headline}{interval}.")
    print(*trained.findings, "", sep="\n")
    rivals = {title: rival for name, title in RIVALS.items() if (rival := getattr(trained, name))}
    figures = {}
    for name, measure in trained.objective.measures.items():
        others = ", ".join(f"{title} {each.figures[name]:.4f}" for title, each in rivals.items())
        figures[measure.title] = f"{trained.model.figures[name]:.4f}   against {others}"
    summary |= {name: f"{summary[name]:g}" for name in _PLAIN_NUMBERS if summary[name] is not None}
    summary |= {name: summary[name] or None for name in ("unlabelled", "past_cutoff")}
    told = {*trained.metrics, "findings"}
    rest = {_LABELS.get(name, name): each for name, each in summary.items() if name not in told}
    return report(figures | rest, as_json)


def _free_name(output: Path) -> Path:
    """An unfinished model replaces no file."""
    marks = ("", "-stopped", *(f"-stopped-{number}" for number in range(2, 1000)))
    return next(path for m in marks if not (path := output.with_stem(output.stem + m)).exists())
