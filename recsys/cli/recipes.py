"""The options that choose a recipe, and the commands that run one."""

from pathlib import Path
from typing import Annotated

import typer

from recsys.cli.reading import Inputs, inputs
from recsys.cli.terminal import AsJson, Output, note, option, pairs, progress_bar, report, shared
from recsys.recommend.recipes import DESCRIPTIONS, load_recipe
from recsys.recommend.settings import Recipe

commands = typer.Typer()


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
    as_json: AsJson = False,
) -> None:
    """Write each item's neighbours as .csv, .parquet or .xlsx."""
    from recsys.covisit.tables import neighbour_tables
    from recsys.events.catalogue import Catalogue
    from recsys.export.tables import FORMATS, format_of, write_table
    from recsys.recommend.matrices import matrix_of, sampled

    format_of(output, FORMATS)
    ingredient = chosen.matrix_named(matrix)
    with progress_bar() as progress:
        log = source.log(progress)
        built = matrix_of(sampled(log, chosen), chosen, ingredient, progress)
        write_table(neighbour_tables(built, Catalogue.of(log)), output)
    summary = {"matrix": ingredient.name, "rows": len(built.neighbour), "steps": built.steps}
    report({"output": str(output), **summary, "seconds": built.cost.seconds}, as_json)


@commands.command()
@shared("source", inputs)
@shared("chosen", recipe_options)
def submit(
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
    as_json: AsJson = False,
) -> None:
    """Write a Kaggle OTTO submission as .csv or .csv.gz."""
    from recsys.export import submission, tables
    from recsys.recommend.model import fit

    tables.format_of(output, ("csv",))
    if table:
        tables.format_of(table, tables.FORMATS)
    with progress_bar() as progress:
        dataset = source.dataset()
        sessions = source.log(progress, test) if test else dataset.test if dataset else None
        log = source.log(progress)
        if not sessions:
            note("There is no --test, so this submission is for the log's own sessions.")
        model = fit(log, chosen, test=sessions, progress=progress)
        made = submission.submit(model, sessions or log, progress)
        made.write(output, progress)
        if table:
            tables.write_table(made.unrestricted.tables(chosen.chunk_size), table)
    note(*(each.note for each in (model.reranker.reports if model.reranker else ())))
    note(*made.notes())
    report({"output": str(output), **made.summary()}, as_json)


@commands.command("recipe")
@shared("chosen", recipe_options)
def print_recipe(chosen: Recipe) -> None:
    """Print a recipe as TOML, to edit and pass to --recipe."""
    print(chosen.to_toml(), end="")
