"""The commands that hold out a log's latest period, and score on it."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import typer

from recsys.cli.outputs import NamedPath, check_outputs, named_paths
from recsys.cli.reading import Inputs, inputs
from recsys.cli.recipes import FOR_ITEMS_ALONE, idle_options, recipe_options
from recsys.cli.rules import RULE_OPTIONS
from recsys.cli.terminal import (
    AsJson,
    Given,
    options_for,
    progress_bar,
    refuse_idle,
    report,
    shared,
)
from recsys.recommend.settings import ItemList, Recipe
from recsys.scoring.settings import Goal, Holdout
lazy from recsys.experiments import evaluation
lazy from recsys.experiments.baselines import BASELINE_TITLES
lazy from recsys.experiments.folds import check_folds, evaluate_folds
lazy from recsys.experiments.item_lists import evaluate_items
lazy from recsys.experiments.rule_effects import likely_fees, rule_effects
lazy from recsys.experiments.scoreboard import Scoreboard, beside, scoreboard, sentence
lazy from recsys.export.splits import SPLIT_FILES, write_split
lazy from recsys.scoring.metrics import label_counts
lazy from recsys.scoring.slices import slicer_named

commands = typer.Typer()


@shared(given=options_for(Holdout(), show_defaults=True))
def holdout_options(given: Given) -> Holdout:
    return Holdout(**given)


@shared(given=options_for(Goal(), show_defaults=True))
def goal_options(given: Given) -> Goal:
    return Goal(**given)


class Scored(NamedTuple):
    goal: Goal
    kind: ItemList | None  # which lists for items, if they are what is scored


@shared(given=options_for(Goal(), *set(Goal.model_fields) - {"lists_for"}, show_defaults=True))
def scored_options(
    given: Given,
    lists_for: Annotated[
        Literal["sessions", "users", "items"],
        typer.Option(
            "--for",
            help="Predict the rest of each session, each known user's next order, or from one "
            "item of an order its others.",
        ),
    ] = "sessions",
    kind: Annotated[
        ItemList | None, typer.Option("--list", help="For items; by default together.")
    ] = None,
) -> Scored:
    if lists_for == "items":
        return Scored(Goal(**given), kind or "together")
    return Scored(Goal(**given, lists_for=lists_for), None)


def _idle(source: Inputs, chosen: Recipe, holdout: Holdout, scored: Scored) -> dict[str, str]:
    idle = idle_options(source, chosen, has_names=True) | idle_in_scoring(holdout, scored.goal)
    if not scored.kind:
        return idle | dict.fromkeys(("kind", "least_shared"), FOR_ITEMS_ALONE["least_shared"])
    of_recipe = signature(recipe_options).parameters.keys() - {"recipe", "least_shared"}
    unused = (of_recipe - RULE_OPTIONS) | {"target", "unseen_only", "by", "folds", "outside"}
    return idle | dict.fromkeys(unused, "it is for the lists of sessions and users")


def idle_in_scoring(holdout: Holdout, goal: Goal) -> dict[str, str]:
    """The options that cannot act on a hold-out, each with the reason."""
    idle: dict[str, str] = {}
    if goal.lists_for == "users":
        idle |= dict.fromkeys(("hide_seen", "learn_from_test"), "users' lists follow no session")
        idle |= {} if holdout.most_sessions else {"split_seed": "no user's order is cut"}
    return idle | ({"held_out": "the split date decides"} if holdout.split_date else {})


@commands.command()
@shared(scored=scored_options, holdout=holdout_options, chosen=recipe_options, source=inputs)
def evaluate(
    context: typer.Context,
    source: Inputs,
    chosen: Recipe,
    holdout: Holdout,
    scored: Scored,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SLICE",
            help="Also score each slice by length, popularity, repeats, customers, price, or a "
            "column. It may be repeated.",
        ),
    ] = None,
    folds: Annotated[
        int | None, typer.Option(help="Also score so many consecutive periods, up to the latest.")
    ] = None,
    outside: Annotated[
        Path | None,
        typer.Option(
            help="Score these lists, made for what `recsys split` wrote with the same options, "
            "and compare them with the recipe's: a long table, a submission or JSON."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score a recipe on the log's latest sessions, beside the baselines."""
    (goal, kind), idle = scored, _idle(source, chosen, holdout, scored)
    if by:
        idle.pop("users", None)
    if outside:
        idle["folds"] = "the outside lists are for one period"
    elif folds is not None and holdout.split_date:
        del idle["held_out"]  # It sizes the earlier folds.
    refuse_idle(context, idle)
    if folds is not None:
        check_folds(folds)
    with progress_bar() as progress:
        log = source.log(progress)
        if kind:
            of_items = evaluate_items(
                log, chosen, kind=kind, holdout=holdout, goal=goal, progress=progress
            )
            return report(of_items.summary(), as_json)
        for name in by or ():
            slicer_named(log, goal, name)
        given = outside and evaluation.evaluate_lists(log, outside, holdout=holdout, goal=goal)
        own = evaluation.evaluate(log, chosen, holdout=holdout, goal=goal, progress=progress)
        board = Scoreboard(log, given or own, scoreboard(log, own, progress).baselines)
        summary = board.summary()
        if given:
            said = sentence(given, own, own.name)
            summary["comparison"] = {"recipe": own.name, **beside(given, own), "sentence": said}
        if by:
            summary["slices"] = {name: board.slices(name, own if given else None) for name in by}
        if folds:
            rolled = evaluate_folds(
                log, chosen, folds, holdout=holdout, goal=goal, progress=progress
            )
            summary |= {"folds": rolled.rows, "folds_verdict": rolled.verdict}
    if as_json:
        report(summary, as_json)
    else:
        _print(summary, board)
    return None


@commands.command()
@shared(
    scored=partial(scored_options, lists_for="items"),
    holdout=holdout_options,
    chosen=recipe_options,
    source=inputs,
)
def rules(
    context: typer.Context,
    source: Inputs,
    chosen: Recipe,
    holdout: Holdout,
    scored: Scored,
    as_json: AsJson = False,
) -> None:
    """Show the lines that look like fees, and what each list rule removes and costs."""
    refuse_idle(context, _idle(source, chosen, holdout, scored))
    with progress_bar() as progress:
        log, (goal, kind) = source.log(progress), scored
        effects = rule_effects(
            log, chosen, kind=kind, holdout=holdout, goal=goal, progress=progress
        )
    fees = json.loads(likely_fees(log).to_json(orient="records"))
    if as_json:
        report({"likely_fees": fees, "rules": effects}, as_json)
        return
    if fees:
        print(f"{len(fees):,} lines look like fees or postage. --exclude-fees keeps them out.")
        _print_table(fees)
    else:
        print("No line looks like a fee or postage.")
    if effects:
        print(f"\nGain is how much a rule changes {goal.title}. Low and high are its 95% interval.")
        _print_table(effects)


@commands.command()
@shared(
    given=options_for(
        Goal(), "lists_for", "target", "unseen_only", "count_unknown", show_defaults=True
    ),
    holdout=holdout_options,
    source=inputs,
)
def split(
    context: typer.Context,
    source: Inputs,
    holdout: Holdout,
    given: Given,
    folder: Annotated[Path, typer.Option("--output", "-o", help="The folder to write in.")],
    as_json: AsJson = False,
) -> None:
    """Write what `evaluate` holds out, as train.parquet, test.parquet and labels.jsonl."""
    goal = Goal(**given)
    refuse_idle(context, idle_in_scoring(holdout, goal))
    read = named_paths(context.command.params, context.params | {"folder": None})
    written = [folder / name for name in SPLIT_FILES] if folder.exists() else [folder]
    check_outputs("split", [*read, *(NamedPath("output", path) for path in written)])
    with progress_bar() as progress:
        made = write_split(
            source.log(progress), folder, holdout=holdout, goal=goal, progress=progress
        )
    summary = {
        "output": str(folder),
        "split_date": made.date,
        "train_events": len(made.train),
        "test_events": len(made.visible),
        goal.lists_for: made.visible.n_sessions,
        "labels": len(made.labels),
        "labels_by_target": label_counts(made.labels, goal),
    }
    report(summary, as_json)


def _print(summary: Mapping[str, Any], board: Scoreboard) -> None:
    """The verdict, then tables, then how to read them."""
    print(summary["verdict"])
    if "comparison" in summary:
        print(summary["comparison"]["sentence"])
    low, high = summary["interval"].values()
    print(f"\nscore {summary['score']:.4f}, with a 95% interval of {low:.4f} to {high:.4f}")
    titles = {} if "comparison" in summary else BASELINE_TITLES  # Else it is against the recipe.

    def print_verdicts(rows: Sequence[Mapping[str, Any]]) -> None:
        table = [dict(row) for row in rows]
        for row in table:
            if "against" in row:
                row["against"] = titles.get(row["against"], row["against"])
            row["yours is"] = row.pop("verdict")
        _print_table(table)

    print_verdicts(board.rows())
    for name, rows in summary.get("slices", {}).items():
        print(f"\nBy {name}:")
        print_verdicts(rows)
    if "folds" in summary:
        print(f"\n{summary['folds_verdict']}")
        print_verdicts(summary["folds"])
    print("", *summary["notes"], sep="\n")


def _print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    def spelled(name: str, value: Any) -> str:
        if isinstance(value, float):
            return format(value, ",.0f" if name == "hit_value" else "z.4f")
        return f"{value:,}" if isinstance(value, int) else str(value or "")

    columns = []
    for name, first in rows[0].items():
        cells = [name.replace("_", " "), *(spelled(name, row[name]) for row in rows)]
        side = ">" if isinstance(first, int | float) else "<"
        columns.append([f"{cell:{side}{max(map(len, cells))}}" for cell in cells])
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip())
