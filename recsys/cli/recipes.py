"""The options that choose a recipe, and the commands that run one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from recsys.cli.reading import Inputs, inputs
from recsys.cli.terminal import AsJson, Output, note, option, pairs, progress_bar, report, shared
from recsys.progress import Progress
from recsys.recommend.recipes import DESCRIPTIONS, load_recipe
from recsys.recommend.settings import Recipe
lazy from recsys.cluster import Cluster, connect
lazy from recsys.covisit.tables import neighbour_tables
lazy from recsys.events.catalogue import Catalogue
lazy from recsys.export import tables
lazy from recsys.export.submission import Submission, submit
lazy from recsys.export.tables import FORMATS, format_of, write_table
lazy from recsys.recommend.matrices import matrix_of, sampled
lazy from recsys.recommend.model import fit

_OWN_SESSIONS = "There is no --test, so this submission is for the log's own sessions."

commands = typer.Typer()

Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on this Dask cluster, from Parquet files."),
]


def recipe_options(
    recipe: Annotated[
        str, typer.Option(metavar="NAME|FILE", help=f"{', '.join(DESCRIPTIONS)}, or a TOML file.")
    ] = "blend",
    window: Annotated[str | None, option(Recipe, "window", metavar="24h")] = None,
    last_events: Annotated[int | None, option(Recipe, "last_events")] = None,
    type_weights: Annotated[str, option(Recipe, "type_weights", metavar="click=1,cart=6")] = "",
    neighbours: Annotated[int | None, option(Recipe, "neighbours")] = None,
    sample: Annotated[float | None, option(Recipe, "sample")] = None,
    chunk_size: Annotated[int | None, option(Recipe, "chunk_size")] = None,
    hide_seen: Annotated[bool | None, option(Recipe, "hide_seen")] = None,
    learn_from_test: Annotated[bool | None, option(Recipe, "learn_from_test")] = None,
    seed: Annotated[int | None, option(Recipe, "seed")] = None,
) -> Recipe:
    weights = pairs(type_weights.split(",") if type_weights else [], "click=1,cart=6,order=3")
    return load_recipe(
        recipe,
        window=window,
        last_events=last_events,
        type_weights={name.lower().removesuffix("s"): value for name, value in weights.items()},
        neighbours=neighbours,
        sample=sample,
        chunk_size=chunk_size,
        hide_seen=hide_seen,
        learn_from_test=learn_from_test,
        seed=seed,
    )


@commands.command()
@shared("source", inputs)
@shared("chosen", recipe_options)
def neighbours(
    source: Inputs,
    chosen: Recipe,
    output: Output,
    matrix: Annotated[str | None, typer.Option(help="A matrix other than the first.")] = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Write each item's neighbours as .csv, .parquet or .xlsx."""
    format_of(output, FORMATS)
    ingredient = chosen.matrix_named(matrix)
    with progress_bar() as progress:
        if scheduler:
            with _cluster(scheduler, progress) as cluster:
                spread = cluster.read(source.files, source.reading)
                built = cluster.matrix(spread, chosen, ingredient).result()
            catalogue, facts = spread.catalogue, {"shuffled_bytes": cluster.shuffled.total()}
        else:
            log = source.log(progress)
            built = matrix_of(sampled(log, chosen), chosen, ingredient, progress)
            catalogue, facts = Catalogue.of(log), {"steps": built.steps}
        write_table(neighbour_tables(built, catalogue), output)
    summary = {"output": str(output), "matrix": ingredient.name, "rows": len(built.neighbour)}
    report(summary | facts, as_json)


@commands.command("submit")
@shared("source", inputs)
@shared("chosen", recipe_options)
def write_submission(
    source: Inputs,
    chosen: Recipe,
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
    tables.format_of(output, ("csv",))
    if table:
        tables.format_of(table, tables.FORMATS)
    with progress_bar() as progress:
        if scheduler:
            made = _submit_on_cluster(scheduler, source, test or [], chosen, progress)
        else:
            made = _submit_here(source, test, chosen, progress)
        made.write(output, progress)
        if table:
            tables.write_table(made.unrestricted.tables(chosen.chunk_size), table)
    note(*made.notes())
    report({"output": str(output), **made.summary()}, as_json)


@commands.command("recipe")
@shared("chosen", recipe_options)
def print_recipe(chosen: Recipe) -> None:
    """Print a recipe as TOML, to edit and pass to --recipe."""
    print(chosen.to_toml(), end="")


def _submit_here(
    source: Inputs, test: list[Path] | None, recipe: Recipe, progress: Progress
) -> Submission:
    dataset = source.dataset()
    sessions = source.log(progress, test) if test else dataset.test if dataset else None
    log = source.log(progress)
    if not sessions:
        note(_OWN_SESSIONS)
    model = fit(log, recipe, test=sessions, progress=progress)
    if model.reranker:
        note(*(each.note for each in model.reranker.reports))
    sessions = sessions or log
    del log  # On a large log, this makes room for the lists.
    return submit(model, sessions, progress)


def _submit_on_cluster(
    address: str, source: Inputs, test: list[Path], recipe: Recipe, progress: Progress
) -> Submission:
    with _cluster(address, progress) as cluster:
        log = cluster.read(source.files, source.reading, test if recipe.learn_from_test else ())
        if not test:
            note(_OWN_SESSIONS)
        sessions = cluster.read(test, source.reading.for_test_file()) if test else log
        return submit(cluster.fit(log, recipe), sessions, progress)


@contextmanager
def _cluster(address: str, progress: Progress) -> Iterator[Cluster]:
    with connect(address, progress) as cluster:
        yield cluster
    note(*(f"Rows left out: {count:,} ({reason})." for reason, count in cluster.left_out.items()))
