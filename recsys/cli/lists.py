"""The commands that save a model, and write lists from a log or a saved model."""

from dataclasses import replace
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Annotated, Literal

import typer

from recsys.cli.reading import Inputs, inputs
from recsys.cli.recipes import fitted, idle_options, recipe_options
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
from recsys.core.errors import RecsysError
from recsys.core.progress import Progress
from recsys.data.types import TARGETS, position_in
from recsys.recommend.settings import Recipe
lazy from recsys.data.log import EventLog
lazy from recsys.export.lists import LIST_FORMATS, count_rows, write_lists
lazy from recsys.export.tables import format_of
lazy from recsys.recommend.model import Model, load_model

commands = typer.Typer()


@commands.command("fit")
@shared(chosen=recipe_options, source=inputs)
def save_model(
    context: typer.Context,
    source: Inputs,
    chosen: Recipe,
    output: Output,
    test: Annotated[
        list[Path] | None, typer.Option(help="Sessions that --learn-from-test counts too.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Save a model with its items and rules, for `recommend --model` and `serve`."""
    unused = {} if chosen.learn_from_test else {"test": "there is no --learn-from-test"}
    refuse_idle(context, idle_options(source, chosen, has_names=True) | unused)
    with progress_bar() as progress:
        log, sessions = source.log_and_test(test or [], progress)
        refuse_idle(context, {} if sessions else {"learn_from_test": "there is no test file"})
        model = fitted(log, chosen, sessions, progress)
        model.save(output)
    summary = {"output": str(output), "recipe": chosen.name, "items": len(model.catalogue)}
    report(summary | {"users": len(model.users or ())}, as_json)


@commands.command()
@shared(chosen=recipe_options, source=partial(inputs, files=None))
def recommend(
    context: typer.Context,
    source: Inputs,
    chosen: Recipe,
    output: Output,
    whom: Annotated[
        Literal["sessions"], typer.Option("--for", help="Who or what each list is for.")
    ] = "sessions",
    name: Annotated[
        str | None,
        typer.Option("--list", metavar="NAME", help="For sessions: clicks, carts or orders."),
    ] = None,
    k: Annotated[int, typer.Option("-k", min=1, help="The length of each list.")] = 20,
    model_file: Annotated[
        Path | None, typer.Option("--model", help="What `fit` saved. FILE is then the sessions.")
    ] = None,
    test: Annotated[
        list[Path] | None,
        typer.Option(help="The sessions to recommend for. Without it, the log's own."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write lists as .csv, .xlsx, .parquet, or a .json feed from each id to its ranked ids."""
    is_feed = format_of(output, LIST_FORMATS) == "json"
    position_in(TARGETS, name or TARGETS[0])
    with progress_bar() as progress:
        if model_file:
            model = _saved(context, model_file, chosen)
            sessions = _sessions(source, test or [], progress)
        elif source.files:
            refuse_idle(context, idle_options(source, chosen, has_names=True))
            log, given = source.log_and_test(test or [], progress)
            refuse_idle(context, {} if given else {"learn_from_test": "there is no test file"})
            model, sessions = fitted(log, chosen, given, progress), given or log
        else:
            raise RecsysError("Name a log to learn from, or a saved model with --model.")
        lists = model.recommend(sessions, k, reasons=not is_feed, progress=progress)
        write_lists(lists, output, name, progress=progress)
    note(*lists.notes())
    places = count_rows(lists, name or (TARGETS[0] if is_feed else None))
    report({"output": str(output), whom: len(lists), "places": places}, as_json)


def _saved(context: typer.Context, path: Path, chosen: Recipe) -> Model:
    """The model in a file, with the options that act on lists alone."""
    of_learning = signature(recipe_options).parameters.keys() - {"hide_seen", *RULE_OPTIONS}
    refuse_idle(context, dict.fromkeys(of_learning, "the model is fitted already"))
    return load_model(path).with_list_rules(chosen.list_rules, context.params["hide_seen"])


def _sessions(source: Inputs, test: list[Path], progress: Progress) -> EventLog:
    """Those that a saved model recommends for."""
    if bool(source.files) == bool(test):
        raise RecsysError("Name the sessions to recommend for once: as FILE, or with --test.")
    named = replace(source, files=source.files or list(map(str, test)))
    log, sessions = named.log_and_test([], progress)
    return sessions or log
