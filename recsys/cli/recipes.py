"""The options that choose a recipe, and the commands that run one."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from recsys.cli.aims import AIM_OPTIONS, aim_options, idle_aims
from recsys.cli.reading import IN_TEST, Inputs, inputs, tell_left_out
from recsys.cli.rules import RULE_OPTIONS, Rule, rule_notes, rule_options, with_rules
from recsys.cli.terminal import (
    AsJson,
    Given,
    Output,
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
from recsys.recommend.recipes import DESCRIPTIONS, load_recipe
from recsys.recommend.settings import Recipe
from recsys.scoring.settings import Goal
lazy from recsys.cluster import model as spread_model
lazy from recsys.cluster import reading as spread_reading
lazy from recsys.cluster.client import Cluster, connect
lazy from recsys.cluster.reading import SpreadLog
lazy from recsys.data.log import EventLog
lazy from recsys.export.submission import Submission, submit
lazy from recsys.export.tables import FORMATS, format_of, write_table
lazy from recsys.ingest.planning.plan import make_plans
lazy from recsys.recommend.fitting import fit
lazy from recsys.recommend.learning import matrix_of, sharing_memory
lazy from recsys.recommend.model import Model
lazy from recsys.sources.covisit.tables import neighbour_tables

commands = typer.Typer()

FOR_ITEMS_ALONE = frozendict(least_shared="it acts on the lists for items alone")
IDLE_ON_CLUSTER = frozendict.fromkeys(AIM_OPTIONS, "a cluster fits for the default goal")

Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on this Dask cluster, from Parquet files."),
]


@shared(given=options_for(Recipe()), rules=rule_options)
def recipe_options(
    given: Given,
    rules: list[Rule],
    recipe: Annotated[
        str, typer.Option(metavar="NAME|FILE", help=f"{', '.join(DESCRIPTIONS)}, or a TOML file.")
    ] = "blend",
) -> Recipe:
    return with_rules(with_options(load_recipe(recipe), given), rules)


def with_options(recipe: Recipe, given: Given) -> Recipe:
    texts = [text for each in given.pop("type_weights", ()) if each for text in each.split(",")]
    for name, weight in pairs(texts, "click=1,cart=6,order=3").items():
        given[f"type_weights.{name.lower().removesuffix('s')}"] = weight
    return recipe.replace_each(given)


def idle_options(source: Inputs, recipe: Recipe, *, has_names: bool) -> dict[str, str]:
    """The options that cannot act on a recipe's result, each with the reason."""
    idle = recipe.idle()
    if not (source.reading.filters or recipe.sources or recipe.list_rules):
        unused = ("users",) if has_names else ("users", "products")
        idle |= dict.fromkeys(unused, "neither a filter nor the result uses that table")
    return idle


def fitted(
    log: EventLog, recipe: Recipe, test: EventLog | None, goal: Goal, progress: Progress
) -> Model:
    """The model, after telling the user how any reranker fared."""
    model = fit(log, recipe, test=test, goal=goal, progress=progress)
    if model.reranker:
        note(*(each.note for each in model.reranker.reports))
    return model


@commands.command()
@shared(chosen=recipe_options, source=inputs)
def neighbours(
    context: typer.Context,
    source: Inputs,
    chosen: Recipe,
    output: Output,
    matrix: Annotated[str | None, typer.Option(help="A matrix other than the first.")] = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Write each item's neighbours as .csv, .parquet or .xlsx."""
    format_of(output, FORMATS)
    name = chosen.item_source(matrix).name
    of_lists = dict.fromkeys(("hide_seen", "learn_from_test"), "neighbours are for no session")
    of_lists |= dict.fromkeys((*RULE_OPTIONS, "least_shared"), "it acts on lists, not neighbours")
    refuse_idle(context, idle_options(source, chosen, has_names=True) | of_lists)
    with progress_bar() as progress:
        if scheduler:
            with connect(scheduler, progress) as cluster:
                spread = spread_logs(cluster, source)[0]
                built = spread_model.matrix_of(cluster, spread, chosen, matrix)
            catalogue, facts = spread.catalogue, {"shuffled_bytes": cluster.shuffled.total()}
        else:
            log = source.log(progress)
            built = matrix_of(log, chosen, matrix, progress)
            catalogue, facts = log.catalogue, {"steps": built.steps}
        write_table(neighbour_tables(built, catalogue), output)
    summary = {"output": str(output), "matrix": name, "rows": len(built.neighbour)}
    report(summary | facts, as_json)


@commands.command("submit")
@shared(goal=aim_options, chosen=recipe_options, source=inputs)
def write_submission(
    context: typer.Context,
    source: Inputs,
    chosen: Recipe,
    goal: Goal,
    output: Output,
    test: Annotated[
        list[Path] | None,
        typer.Option(help="The sessions to recommend for. Without it, the log's own."),
    ] = None,
    table: Annotated[
        Path | None, typer.Option(help="Also write the long table, with ranks and scores, here.")
    ] = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Write a Kaggle OTTO submission as .csv or .csv.gz."""
    format_of(output, ("csv",))
    if table:
        format_of(table, FORMATS)
    refuse_idle(context, idle_options(source, chosen, has_names=True) | FOR_ITEMS_ALONE)
    refuse_idle(context, IDLE_ON_CLUSTER if scheduler else idle_aims(chosen))

    def tell_if_absent(sessions: object) -> None:
        if not sessions:
            refuse_idle(context, {"learn_from_test": "there is no test file"})
            note("There is no --test, so this submission is for the log's own sessions.")

    def made_on(cluster: Cluster) -> Submission:
        log, sessions = spread_logs(cluster, source, test or [])
        tell_if_absent(sessions)
        model = spread_model.fit(cluster, log, chosen, sessions)
        note(*model.asked(rule_notes))
        return submit(model, sessions or log, progress)

    def made_here() -> Submission:
        log, sessions = source.log_and_test(test or [], progress)
        tell_if_absent(sessions)
        log = sharing_memory(log, chosen, sessions)
        unused = {"reranking.for_users": False} if chosen.reranker else {}
        model = fitted(log, chosen.replace_each(unused), sessions, goal, progress)
        note(*rule_notes(model))
        sessions = sessions or log
        del log  # On a large log, this makes room for the lists.
        model = model if chosen.list_rules else replace(model, evidence=None)  # It holds the log.
        return submit(model, sessions, progress)

    with progress_bar() as progress:
        with connect(scheduler, progress) if scheduler else nullcontext() as cluster:
            made = made_on(cluster) if cluster else made_here()
        made.write(output, progress)
        if table:
            write_table(made.unrestricted.tables(chosen.chunk_size), table)
    note(*made.notes())
    report({"output": str(output), **made.summary()}, as_json)


@commands.command("recipe")
@shared(chosen=recipe_options)
def print_recipe(chosen: Recipe) -> None:
    """Print a recipe as TOML, to edit and pass to --recipe."""
    print(chosen.to_toml(), end="")


def spread_logs(
    cluster: Cluster, source: Inputs, test: list[Path] | None = None
) -> tuple[SpreadLog, SpreadLog | None]:
    """The log and, unless `test` is None, any test file."""
    if source.is_dataset:
        raise RecsysError("A cluster reads Parquet files, not a dataset. Name the files.")
    plans = make_plans(
        source.files, source.reading, test or (), source.products, source.users, cluster.progress
    )
    parts = [plans.log, plans.test] if plans.test and test is not None else [plans.log]
    logs = [spread_reading.read(cluster, part, plans.side_tables) for part in parts]
    source.refuse_idle(*(log.idle for log in logs))
    note(*plans.notes)
    for log, where in zip(logs, ("", IN_TEST), strict=False):
        tell_left_out(log.counts.ignored, log.counts.rejected, where)
    return logs[0], logs[1] if len(logs) > 1 else None
