"""The commands that save a model, write lists from a log or a saved model, and find bundles."""

from dataclasses import replace
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Annotated

import typer

from recsys.cli.aims import AIM_OPTIONS, aim_options, idle_aims
from recsys.cli.reading import Inputs, inputs, refuse_reading
from recsys.cli.recipes import (
    FOR_ITEMS_ALONE,
    IDLE_ON_CLUSTER,
    Scheduler,
    fitted,
    idle_options,
    recipe_options,
    spread_logs,
)
from recsys.cli.rules import RULE_OPTIONS, rule_notes, shortage_notes, with_rules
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
from recsys.export.choice import LIST_NAMES, ListChoice, Whom, is_feed
from recsys.recommend.recipes import load_recipe
from recsys.recommend.settings import Recipe
from recsys.scoring.settings import Goal
lazy from recsys.cluster import model as spread_model
lazy from recsys.cluster.client import connect
lazy from recsys.data.catalogue import Catalogue
lazy from recsys.data.cells import matches
lazy from recsys.data.lists import Lists
lazy from recsys.data.log import EventLog
lazy from recsys.export.lists import LIST_FORMATS
lazy from recsys.export.tables import FORMATS, format_of, write_table
lazy from recsys.recommend.items.bundles import find_bundles
lazy from recsys.recommend.learning import sharing_memory
lazy from recsys.recommend.model import Model, load_model

commands = typer.Typer()

_SELECTORS = {"max_per", "pin", "boost"}
_OF_SESSIONS = "test", "learn_from_test", "hide_seen"
_OF_MATRICES = "window", "last_events", "type_weights", "neighbours", "sample", "seed"
_WITHOUT_TEST = {"learn_from_test": "there is no test file"}
_IDLE_FOR = {
    "sessions": FOR_ITEMS_ALONE,
    "users": FOR_ITEMS_ALONE | dict.fromkeys(_OF_SESSIONS, "users' lists are for no session"),
    "items": dict.fromkeys(
        (*_OF_SESSIONS, *_OF_MATRICES, *AIM_OPTIONS), "it has no part in items' lists"
    ),
}
_NOT_ON_CLUSTER = {
    "users": "each needs the customer's whole history, with returns matched to purchases",
    "items": "they draw on all of the log's orders, views and product texts at once",
}


def list_options(
    whom: Annotated[Whom, typer.Option("--for", help="Who or what each list is for.")] = "sessions",
    name: Annotated[
        str | None,
        typer.Option(
            "--list",
            metavar="NAME",
            help=" ".join(f"For {who}: {', '.join(names)}." for who, names in LIST_NAMES.items()),
        ),
    ] = None,
    k: Annotated[int, typer.Option("-k", min=1, max=10_000, help="Each list's length.")] = 20,
) -> ListChoice:
    return ListChoice(whom, name, k)


@commands.command("fit")
@shared(goal=aim_options, chosen=recipe_options, source=inputs)
def save_model(
    context: typer.Context,
    source: Inputs,
    chosen: Recipe,
    goal: Goal,
    output: Output,
    test: Annotated[
        list[Path] | None, typer.Option(help="Sessions that --learn-from-test counts too.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Save a model with its items and rules, for `recommend --model` and `serve`."""
    refuse_idle(
        context, {} if chosen.learn_from_test else {"test": "there is no --learn-from-test"}
    )
    with progress_bar() as progress:
        model = _fitted(context, source, chosen, goal, test or [], progress)[0]
        model.item_lister(progress=progress)  # Saving would learn these without a word.
        model.save(output)
    note(*rule_notes(model))
    summary = {"output": str(output), "recipe": chosen.name, "items": len(model.catalogue)}
    report(summary | {"users": len(model.users or ())}, as_json)


@commands.command()
@shared(
    choice=list_options, goal=aim_options, chosen=recipe_options, source=partial(inputs, files=None)
)
def recommend(
    context: typer.Context,
    source: Inputs,
    chosen: Recipe,
    goal: Goal,
    choice: ListChoice,
    output: Output,
    model_file: Annotated[
        Path | None,
        typer.Option("--model", help="What `fit` saved. FILE then names the sessions or users."),
    ] = None,
    test: Annotated[
        list[Path] | None,
        typer.Option(help="The sessions to recommend for. Without it, the log's own."),
    ] = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
) -> None:
    """Write lists as .csv, .xlsx, .parquet, or a .json feed from each id to its ranked ids."""
    format_of(output, LIST_FORMATS)
    refuse_idle(context, _IDLE_FOR[choice.whom])
    refuse_idle(context, {"scheduler": "a saved model runs on one machine"} if model_file else {})
    if not (model_file or source.files):
        raise RecsysError("Name a log to learn from, or a saved model with --model.")
    reasons, tests = not is_feed(output), test or []

    def notes_on(model: Model) -> list[str]:
        return [*rule_notes(model), *shortage_notes(model, choice.k)]

    def from_saved(path: Path) -> tuple[Lists, list[str]]:
        model = _saved(context, path, chosen)
        log = _asked_for(context, source, tests, choice.whom, progress)
        users = log.users.id_list if log and log.users and choice.whom == "users" else None
        digests = _digest_notes(model.users) if choice.whom == "users" and users is None else []
        return choice.lists(model, log, reasons, progress, users), notes_on(model) + digests

    def from_log() -> tuple[Lists, list[str]]:
        recipe = chosen
        if choice.whom == "items":  # Of a recipe, only these act on items' lists.
            acting = ("list_rules", "item_lists", "learn_from_test")
            recipe = load_recipe("history", **{name: getattr(chosen, name) for name in acting})
        model, log = _fitted(context, source, recipe, goal, tests, progress)
        return choice.lists(model, log, reasons, progress), notes_on(model)

    def from_cluster(address: str) -> tuple[Lists, list[str]]:
        if why := _NOT_ON_CLUSTER.get(choice.whom):
            raise RecsysError(
                f"A cluster makes no lists for {choice.whom}: {why}. Leave out --scheduler."
            )
        refuse_idle(context, idle_options(source, chosen, has_names=True) | dict(IDLE_ON_CLUSTER))
        with connect(address, progress) as cluster:
            log, sessions = spread_logs(cluster, source, tests)
            refuse_idle(context, {} if sessions else _WITHOUT_TEST)
            model = spread_model.fit(cluster, log, chosen, sessions)
            lists = model.recommend(sessions or log, choice.k, reasons=reasons)
            return lists, model.asked(notes_on)

    with progress_bar() as progress:
        if scheduler:
            lists, notes = from_cluster(scheduler)
        else:
            lists, notes = from_saved(model_file) if model_file else from_log()
        places = choice.write(lists, output, progress)
    note(*lists.notes(), *notes)
    report({"output": str(output), choice.whom: len(lists), "places": places}, as_json)


def _fitted(
    context: typer.Context,
    source: Inputs,
    chosen: Recipe,
    goal: Goal,
    test: list[Path],
    progress: Progress,
) -> tuple[Model, EventLog]:
    """The model, and the test sessions or else the log's own."""
    refuse_idle(context, idle_options(source, chosen, has_names=True) | idle_aims(chosen))
    log, sessions = source.log_and_test(test, progress)
    refuse_idle(context, {} if sessions else _WITHOUT_TEST)
    log = sharing_memory(log, chosen, sessions)
    return fitted(log, chosen, sessions, goal, progress), sessions or log


def _saved(context: typer.Context, path: Path, chosen: Recipe) -> Model:
    """The model in a file, with the options that act on lists alone."""
    of_learning = signature(recipe_options).parameters.keys() - {"hide_seen", *RULE_OPTIONS}
    refuse_idle(context, dict.fromkeys({*of_learning, *AIM_OPTIONS}, "the model is fitted already"))
    model = load_model(path)
    rules = with_rules(model.recipe, [each.model_dump() for each in chosen.list_rules]).list_rules
    return model.with_list_rules(rules, context.params["hide_seen"], afresh=True)


def _digest_notes(users: Catalogue | None) -> list[str]:
    if not users or not (count := matches(users.ids, "^[0-9a-f]{64}$").sum()):
        return []
    return [
        f"{count:,} user ids are SHA-256 digests, which is how a saved model holds e-mail "
        "addresses. For the addresses, name a log of those users beside --model."
    ]


def _asked_for(
    context: typer.Context, source: Inputs, test: list[Path], whom: Whom, progress: Progress
) -> EventLog | None:
    """The log that names whom a saved model recommends for, if that is not all whom it knows."""
    if whom != "sessions" and not source.files:
        refuse_reading(context, "no log is read")
        return None
    if whom == "items":
        raise RecsysError("A saved model knows its items. Leave out the log.")
    if whom == "users":
        if not (log := source.log(progress)).users:
            raise RecsysError("That log names no users. Leave it out for all the model's.")
        return log
    if bool(source.files) == bool(test):
        raise RecsysError("Name the sessions to recommend for once: as FILE, or with --test.")
    named = replace(source, files=source.files or list(map(str, test)))
    log, sessions = named.log_and_test([], progress)
    return sessions or log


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
