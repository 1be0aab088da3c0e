"""What each list rule removes, and what it costs in score."""

from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
lazy import pandas as pd

from recsys.core.arrays import Ints
from recsys.core.progress import Progress, silent
from recsys.data.log import EventLog
from recsys.experiments.comparison import compare
from recsys.experiments.evaluation import evaluate
from recsys.experiments.item_lists import evaluate_items
from recsys.ingest.read import LogLike, as_log
from recsys.recommend.items.lister import lister_of
from recsys.recommend.list_rules.facts import ItemFacts
from recsys.recommend.list_rules.fees import fee_signs
from recsys.recommend.recipes import RecipeLike, load_recipe
from recsys.recommend.settings import ItemList, Recipe
from recsys.scoring.metrics import Hits
from recsys.scoring.settings import Goal, Holdout
from recsys.scoring.split import TooFewSessions

_PLACES_COMPARED = 100_000


def rule_effects(
    log: LogLike,
    recipe: RecipeLike = "blend",
    *,
    kind: ItemList | None = "together",
    holdout: Holdout = Holdout(),
    goal: Goal = Goal(),
    progress: Progress = silent,
    **controls: Any,
) -> list[dict[str, Any]]:
    """A row for each list rule, from the lists with every rule and with all but that one.

    `removes` counts the items that it keeps out, and `such_as` names the most frequent. `changes`
    is the share of places in items' lists that it gives to another item. `gain` is its change to
    the score, from `low` to `high`; a log that is too short for a score has none.

    Args:
        log: An event log, a DataFrame, or the paths of files.
        recipe: A recipe, its name, its TOML file, or a fitted model.
        kind: Which items' lists are scored; None scores the goal's sessions or users instead.
        holdout: What is held out.
        goal: What the score measures.
        progress: Is called with each step, and may raise to stop.
        **controls: Settings that overrule the recipe's, such as `list_rules=[{"kind": "fees"}]`.
    """
    log, recipe, goal = as_log(log), load_recipe(recipe, **controls), Goal.model_validate(goal)
    rules, items = recipe.list_rules, ItemFacts.of(log)
    asked = np.arange(0, log.n_items, 1 + log.n_items * goal.k // _PLACES_COMPARED, dtype=np.int32)

    def listed(recipe: Recipe) -> Ints:
        """The pairs of an item and one in its list."""
        item = lister_of(log, recipe, kind or "together", progress).places(asked, goal.k).item
        return np.asarray((asked[:, None].astype(np.int64) << 32 | item)[item >= 0])

    def hits_of(recipe: Recipe) -> Hits | None:
        given: dict[str, Any] = {"holdout": holdout, "goal": goal, "progress": progress}
        with suppress(TooFewSessions):
            if kind:
                return evaluate_items(log, recipe, kind=kind, **given).hits
            return evaluate(log, recipe, **given).hits
        return None

    if not rules:
        return []
    rows, pairs, hits = [], listed(recipe), hits_of(recipe)
    for at, rule in enumerate(rules):
        without = recipe.replace(list_rules=rules[:at] + rules[at + 1 :])
        removed, before = _by_frequency(log, np.flatnonzero(rule.excluded(items))), listed(without)
        row = {
            "rule": rule.title,
            "removes": len(removed),
            "changes": float(np.isin(before, pairs, invert=True).sum() / max(1, len(before))),
        }
        if hits and (other := hits_of(without)):
            gain = compare(hits, other)
            row |= {"gain": gain.value, "low": gain.low, "high": gain.high}
        rows.append(row | {"such_as": ", ".join(log.catalogue.labels(removed[:3]))})
    return rows


def likely_fees(log: LogLike) -> pd.DataFrame:
    """The lines that the list rule `fees` keeps out, with their events and what gives each away.

    Args:
        log: An event log, a DataFrame, or the paths of files.
    """
    log = as_log(log)
    signs = fee_signs(log.catalogue)
    shown = np.array(list(signs.values()))
    codes = _by_frequency(log, np.flatnonzero(shown.any(axis=0)))
    sign = pa.array(list(signs)).take(shown[:, codes].argmax(axis=0))
    columns = log.catalogue.labelled("item", codes) | {"events": log.item_counts[codes]}
    frame: pd.DataFrame = pa.table(columns | {"sign": sign}).to_pandas()
    return frame


def _by_frequency(log: EventLog, codes: Ints) -> Ints:
    return codes[np.argsort(-log.item_counts[codes], kind="stable")]
