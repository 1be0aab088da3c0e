"""The commands that score and tune."""

from pathlib import Path
from typing import Annotated, Any

import typer

from recsys.cli.fm import to_learn_from
from recsys.cli.reading import Inputs, inputs
from recsys.cli.recipes import recipe_options
from recsys.cli.terminal import AsJson, Output, option, progress_bar, report, shared
from recsys.experiments.settings import Tuning
from recsys.recommend.settings import Recipe
from recsys.scoring.settings import Holdout
lazy from recsys.experiments import evaluation
lazy from recsys.experiments.comparison import compare, interval
lazy from recsys.experiments.tuning import Tuned, tune_fm, tune_recipe
lazy from recsys.export.tables import format_of, writing
lazy from recsys.fm.settings import FmSettings, Task
lazy from recsys.scoring.submissions import score_submission

commands = typer.Typer()


def holdout_options(
    held_out: Annotated[float, option(Holdout, "share", show_default=True)] = Holdout().share,
    most_sessions: Annotated[int | None, option(Holdout, "most_sessions")] = None,
    split_seed: Annotated[int, option(Holdout, "seed")] = Holdout().seed,
) -> Holdout:
    return Holdout(share=held_out, most_sessions=most_sessions, seed=split_seed)


@commands.command()
def score(
    submission: Path,
    labels: Annotated[Path, typer.Option(help="The truth, as OTTO's JSON Lines.")],
    as_json: AsJson = False,
) -> None:
    """Score a submission against labels."""
    report(score_submission(submission, labels).summary, as_json)


@commands.command()
@shared("source", inputs)
@shared("chosen", recipe_options)
@shared("holdout", holdout_options)
def evaluate(source: Inputs, chosen: Recipe, holdout: Holdout, as_json: AsJson = False) -> None:
    """Score a recipe on the log's latest sessions, beside the baselines."""
    with progress_bar() as progress:
        log = source.log(progress)
        result = evaluation.evaluate(log, chosen, holdout=holdout, progress=progress)
        others = evaluation.baselines(log, holdout, progress)
    baselines = {
        name: {"score": other.score, "verdict": compare(result.hits, other.hits).verdict}
        for name, other in others.items()
    }
    spread = interval(result.hits)
    extra = {"interval": {"low": spread.low, "high": spread.high}, "baselines": baselines}
    report(result.summary() | extra, as_json)


@commands.command()
@shared("source", inputs)
@shared("chosen", recipe_options)
@shared("holdout", holdout_options)
def tune(
    source: Inputs,
    chosen: Recipe,
    holdout: Holdout,
    output: Output,
    budget: Annotated[str, option(Tuning, "budget", show_default=True)] = "30s",
    most_trials: Annotated[int, option(Tuning, "most_trials")] = Tuning().most_trials,
    fm: Annotated[bool, typer.Option("--fm", help="Tune the factorization machine.")] = False,
    label: Annotated[
        str | None, typer.Option(help="Tune the FM on a table that has this label column.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Search for better settings with Optuna, and write them as TOML."""
    format_of(output, ("toml",))
    tuning = Tuning.model_validate(
        {"budget": budget, "most_trials": most_trials, "seed": chosen.seed}
    )
    tuned: Tuned[Any]
    with progress_bar() as progress:
        if fm or label:
            settings = FmSettings(task=Task(label=label))
            tuned = tune_fm(*to_learn_from(source, settings, progress), tuning, progress)
        else:
            tuned = tune_recipe(source.log(progress), chosen, tuning, holdout, progress)
    with writing(output) as file:
        file.write(tuned.best.to_toml().encode())
    report({"output": str(output), **tuned.summary()}, as_json)
