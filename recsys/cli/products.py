"""The commands on a shop's products: what list rules do, and bundles."""

from inspect import signature
from typing import Annotated

import typer

from recsys.cli.reading import Inputs, inputs
from recsys.cli.recipes import idle_options, recipe_options
from recsys.cli.rules import RULE_OPTIONS
from recsys.cli.terminal import (
    AsJson,
    Output,
    note,
    progress_bar,
    refuse_idle,
    report,
    shared,
)
from recsys.recommend.settings import Recipe
lazy from recsys.export.tables import FORMATS, format_of, write_table
lazy from recsys.recommend.items.bundles import find_bundles

commands = typer.Typer()

_SELECTORS = {"max_per", "pin", "boost"}


@commands.command()
@shared(chosen=recipe_options, source=inputs)
def bundles(
    context: typer.Context,
    source: Inputs,
    chosen: Recipe,
    output: Output,
    min_support: Annotated[
        float | None,
        typer.Option(
            metavar="N",
            help="The orders that must hold a set or, below 1, their share. By default it is "
            "lowered until there are a hundred sets.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write the sets of three or more items that sell together, as .csv, .xlsx or .parquet."""
    file_format = format_of(output, FORMATS)
    unused = signature(recipe_options).parameters.keys() - {"recipe", *RULE_OPTIONS - _SELECTORS}
    idle = idle_options(source, chosen, has_names=True)
    refuse_idle(context, idle | dict.fromkeys(unused, "bundles are counted, and are no lists"))
    with progress_bar() as progress:
        found = find_bundles(source.log(progress), min_support, chosen.list_rules, progress)
    write_table(found.table if file_format == "parquet" else found.as_text(), output)
    if found.counted != "orders":
        note(f"This log has no orders, so these count {found.counted}.")
    summary = {"output": str(output), "bundles": len(found.table), "min_support": found.least}
    report(summary, as_json)
