"""The one command for a scheduled job: add an export, fit again, and replace the outputs."""

from functools import partial
from inspect import signature
from pathlib import Path
from typing import Annotated, Any

import typer

from recsys.cli.aims import aim_options, idle_aims
from recsys.cli.datasets import Which, added
from recsys.cli.lists import list_options
from recsys.cli.reading import Inputs, inputs, refuse_reading
from recsys.cli.recipes import fitted, with_options
from recsys.cli.rules import Rule, rule_notes, rule_options, shortage_notes, with_rules
from recsys.cli.terminal import (
    AsJson,
    Given,
    is_given,
    note,
    options_for,
    progress_bar,
    refuse_idle,
    report,
    shared,
)
from recsys.core.errors import RecsysError
from recsys.export.choice import ListChoice, is_feed
from recsys.recommend.recipes import load_recipe
from recsys.recommend.settings import Recipe
from recsys.scoring.settings import Goal
lazy from recsys.export.feeds import feed_changes, read_feed
lazy from recsys.export.lists import LIST_FORMATS
lazy from recsys.export.tables import format_of
lazy from recsys.recommend.model import load_model
lazy from recsys.workspace.home import exclusive
lazy from recsys.workspace.versions import latest_version, load_dataset

commands = typer.Typer()


@commands.command()
@shared(
    goal=aim_options,
    source=partial(inputs, files=None),
    choice=list_options,
    given=options_for(Recipe()),
    rules=rule_options,
)
def refresh(
    context: typer.Context,
    goal: Goal,
    dataset: Which,
    source: Inputs,
    choice: ListChoice,
    given: Given,
    rules: list[Rule],
    model_output: Annotated[
        Path, typer.Option("--model", help="The model to replace. Its recipe and rules are kept.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The lists to replace.")
    ] = None,
    recipe: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Start from this recipe instead.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add any exports to a dataset, fit the model again, write its lists, and say what changed."""
    if output:
        format_of(output, LIST_FORMATS)
        if not is_given(context, "whom"):
            raise RecsysError(f"Say whose lists {output} holds: --for items, users or sessions.")
    else:
        refuse_idle(context, dict.fromkeys(signature(list_options).parameters, "there is no -o"))
    if not source.files:
        tables = ("products", "users", "encoding") if source.products or source.users else ()
        refuse_reading(context, "no export is added", *tables)
    with exclusive(), progress_bar() as progress:
        is_saved = not recipe and model_output.exists()
        start = load_model(model_output).recipe if is_saved else load_recipe(recipe or "blend")
        chosen = with_rules(with_options(start, given), rules, renews_all=is_saved)
        refuse_idle(context, idle_aims(chosen))
        if source.files or source.products or source.users:
            export = added(dataset, source, progress)
            data, summary = export.dataset, export.summary
        else:
            data = load_dataset(latest_version(dataset).id)
            summary = {"dataset": data.name, "id": data.id, "changed": False}
        model = fitted(data.log, chosen, data.test, goal, progress)
        model.item_lister(progress=progress)
        written: dict[str, Any] = {}
        if output:
            before = read_feed(output) if is_feed(output) else None
            lists = choice.lists(model, data.test or data.log, not is_feed(output), progress)
            written = {"output": str(output), "places": choice.write(lists, output, progress)}
            written |= {} if before is None else feed_changes(before, read_feed(output))
            note(*lists.notes(), *shortage_notes(model, choice.k))
        model.save(model_output)
    note(*rule_notes(model))
    saved = {"output": str(model_output), "recipe": chosen.name, "rules": len(chosen.list_rules)}
    report(summary | {"model": saved, "lists": written}, as_json)
