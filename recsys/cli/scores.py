"""The commands that score a file, tune, and write the report."""

from inspect import signature
from pathlib import Path
from typing import Annotated

import typer

from recsys.cli.evaluation import goal_options, holdout_options, idle_in_scoring
from recsys.cli.fm import FmFlags, to_learn_from
from recsys.cli.reading import Inputs, inputs
from recsys.cli.recipes import FOR_ITEMS_ALONE, fitted, idle_options, recipe_options
from recsys.cli.terminal import (
    INTERRUPTED,
    AsJson,
    Given,
    Output,
    note,
    options_for,
    progress_bar,
    refuse_given,
    refuse_idle,
    report,
    shared,
    stoppable,
)
from recsys.core.errors import Cancelled, RecsysError
from recsys.experiments.settings import Tuning
from recsys.fm.settings import FmSettings
from recsys.recommend.settings import Recipe
from recsys.scoring.settings import Goal, Holdout
lazy from recsys.core.files import write_text
lazy from recsys.experiments.comparison import interval
lazy from recsys.experiments.evaluation import evaluate
lazy from recsys.experiments.scoreboard import Scoreboard, scoreboard
lazy from recsys.experiments.tuning import tune_fm, tune_recipe
lazy from recsys.export.report import sample_items, save_report
lazy from recsys.export.tables import format_of
lazy from recsys.fm.loading import load_fm
lazy from recsys.scoring.split import TooFewSessions
lazy from recsys.scoring.submissions import score_submission
lazy from recsys.workspace.datasets import Listing
lazy from recsys.workspace.tables import TABLE, list_tables
lazy from recsys.workspace.tunings import TuningRecord, candidate_file

commands = typer.Typer()


@commands.command()
@shared(given=options_for(Goal(), "target", "metric", "k", show_defaults=True))
def score(
    submission: Annotated[Path, typer.Argument(help="A submission, a long table or JSON.")],
    labels: Annotated[
        Path, typer.Option(help="The truth for sessions or users, as OTTO's JSON Lines.")
    ],
    given: Given,
    as_json: AsJson = False,
) -> None:
    """Score a file of lists against labels."""
    scored = score_submission(submission, labels, Goal(**given))
    spread = interval(scored.hits)
    report(scored.summary | {"interval": {"low": spread.low, "high": spread.high}}, as_json)


@commands.command()
@shared(
    goal=goal_options,
    holdout=holdout_options,
    chosen=recipe_options,
    source=inputs,
    limits=options_for(Tuning(), show_defaults=True),
    task=options_for(FmSettings(), "task.positives", "task.drawn_negatives"),
)
def tune(
    context: typer.Context,
    source: Inputs,
    chosen: Recipe,
    holdout: Holdout,
    goal: Goal,
    output: Output,
    limits: Given,
    task: Given,
    fm: Annotated[bool, typer.Option("--fm", help="Tune the factorization machine.")] = False,
    label: Annotated[
        str | None, typer.Option(help="Tune the FM on a table that has this label column.")
    ] = None,
    settings: Annotated[
        str | None, typer.Option(metavar="FILE|tutorial", help="Tune the FM from these settings.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Search for better settings with Optuna, and write the recommended ones as TOML.

    Ctrl-C ends the search, and checks the best so far.
    """
    format_of(output, ("toml",))
    is_fm = fm or label is not None or settings is not None
    if is_fm:
        groups = recipe_options, holdout_options, goal_options
        unused = {name for group in groups for name in signature(group).parameters}
        refuse_given(context, unused - {"seed"}, "is for recipes. Leave it out to tune the FM.")
    else:
        refuse_given(
            context, {"positive", "drawn_negatives"}, "is for the FM. Add --fm or --label."
        )
        idle = idle_options(source, chosen, has_names=goal.metric == "value")
        idle |= idle_in_scoring(holdout, goal) | FOR_ITEMS_ALONE
        refuse_idle(context, {name: why for name, why in idle.items() if name != "seed"})
    tuning = Tuning(**limits, seed=chosen.seed)
    record = TuningRecord(_listing_of(source))
    try:
        with progress_bar() as bar, stoppable(bar) as progress:
            if is_fm:
                seeds = dict.fromkeys(("task.seed", "training.seed"), context.params["seed"])
                said = task | seeds | {"task.label": label}
                given = {path: value for path, value in said.items() if value is not None}
                start = FmFlags(settings, given).applied_to(FmSettings())
                tune_fm(*to_learn_from(source, start, progress), tuning, progress, record.keep)
            else:
                log = source.log(progress)
                tune_recipe(log, chosen, tuning, holdout, progress, record.keep, goal=goal)
    except Cancelled:
        note("Stopped before the first trial ended.")
        raise typer.Exit(INTERRUPTED) from None
    _deliver(record, output, as_json)


def _listing_of(source: Inputs) -> Listing:
    if dataset := source.dataset():
        return dataset.listing
    files = Listing("files", ", ".join(Path(name).name for name in source.files), "", 0, {}, {})
    tables = list_tables() if source.files[0].startswith(TABLE) else []
    return next((table for table in tables if [table.id] == source.files), files)


def _deliver(record: TuningRecord, output: Path, as_json: bool) -> None:
    """Name the run before writing the output, which may fail."""
    tuned, run = record.tuned, None if record.error else record.run
    written = str(output) if tuned.check else None
    summary = {"output": written, "run": run.id if run else None, **tuned.summary()}
    if run:
        note(f"The best trial is kept in run {run.id}: {candidate_file(run)}")
    else:
        note(f"The result is not kept as a run. {record.error}")
    try:
        if tuned.check:
            write_text(output, tuned.best.to_toml())
    except RecsysError:
        report(summary | {"output": None}, as_json)
        raise
    if not tuned.check:
        note(f"It was not checked on the later period, so {output} is not written.")
    elif not tuned.is_better:
        note(f"It did not prove better ({tuned.verdict}), so {output} holds the start's settings.")
    report(summary, as_json)
    if tuned.is_stopped:
        raise typer.Exit(INTERRUPTED)


@commands.command("report")
@shared(goal=goal_options, holdout=holdout_options, chosen=recipe_options, source=inputs)
def write_report(
    context: typer.Context,
    source: Inputs,
    chosen: Recipe,
    holdout: Holdout,
    goal: Goal,
    output: Output,
    item: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Show this item's list; by default four popular ones'."),
    ] = None,
    model_file: Annotated[
        Path | None, typer.Option("--fm", metavar="MODEL", help="Add a saved FM's results.")
    ] = None,
) -> None:
    """Write the verdict, sample lists, rules, bundles and receipt as one HTML file."""
    refuse_idle(context, chosen.idle() | idle_in_scoring(holdout, goal))
    fm = load_fm(model_file).report if model_file else None
    with progress_bar() as progress:
        dataset = source.dataset()
        data = dataset.reported() if dataset else source.reported(progress)
        items = data.log.catalogue.codes(item or ())
        if item and -1 in items:
            raise RecsysError(f"This log has no item '{item[items.index(-1)]}'.")
        model = fitted(data.log, chosen, dataset.test if dataset else None, goal, progress)
        try:
            ours = evaluate(data.log, chosen, holdout=holdout, goal=goal, progress=progress)
            board: Scoreboard | str = scoreboard(data.log, ours, progress)
        except TooFewSessions as error:
            board = str(error)
        save_report(
            output, data, model, board, items or sample_items(data.log, chosen), fm, progress
        )
    note(board if isinstance(board, str) else board.verdict)
