"""The one command for a scheduled job: add an export, fit again, and replace the outputs."""

from functools import partial
from inspect import signature
from pathlib import Path
from typing import Annotated, Any

import typer

from recsys.cli.aims import aim_options, idle_aims
from recsys.cli.datasets import Which, added
from recsys.cli.lists import list_options
from recsys.cli.reading import Inputs, inputs
from recsys.cli.recipes import fitted, with_options
from recsys.cli.rules import Rule, rule_options
from recsys.cli.terminal import (
    AsJson,
    Given,
    note,
    options_for,
    progress_bar,
    refuse_idle,
    report,
    shared,
)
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
    else:
        refuse_idle(context, dict.fromkeys(signature(list_options).parameters, "there is no -o"))
    if not source.files:
        refuse_idle(context, dict.fromkeys(signature(inputs).parameters, "no export is added"))
    with exclusive(), progress_bar() as progress:
        chosen = with_options(_start(recipe, model_output, rules), given, rules)
        refuse_idle(context, idle_aims(chosen))
        if source.files:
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
            note(*lists.notes())
        model.save(model_output)
    saved = {"output": str(model_output), "recipe": chosen.name, "rules": len(chosen.list_rules)}
    report(summary | {"model": saved, "lists": written}, as_json)


def _start(recipe: str | None, model_file: Path, rules: list[Rule]) -> Recipe:
    """The saved model's rules give way to new ones of their kind, such as this week's stock."""
    if recipe or not model_file.exists():
        return load_recipe(recipe or "blend")
    saved, renewed = load_model(model_file).recipe, {rule["kind"] for rule in rules}
    return saved.replace(list_rules=[r for r in saved.list_rules if r.kind not in renewed])
