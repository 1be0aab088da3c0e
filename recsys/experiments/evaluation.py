"""Score a recipe, anyone's model or finished lists on what a log holds out."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pyarrow as pa

from recsys.core.arrays import Ints
from recsys.core.errors import RecsysError
from recsys.core.progress import Progress, Step, silent
from recsys.data.ids import codes_in
from recsys.data.lists import LIST_SIZE, Lists
from recsys.data.log import EventLog
from recsys.data.stats import stats_of
from recsys.ingest.read import LogLike, as_log
from recsys.recommend.fitting import fit_regardless
from recsys.recommend.list_rules.base import excluded_by
from recsys.recommend.recipes import RecipeLike, load_recipe
from recsys.recommend.scorers.scorer import are_few
from recsys.recommend.settings import Recipe
from recsys.scoring import metrics
from recsys.scoring.holdout import hold_out
from recsys.scoring.labels import Labels
from recsys.scoring.list_files import ListRows, ListsLike, read_list_rows
from recsys.scoring.metrics import Hits
from recsys.scoring.outside import leak_warning, lined_up
from recsys.scoring.settings import METRIC_NAMES, Goal, Holdout
from recsys.scoring.split import Split, TooFewSessions, short_date

LEAST_SESSIONS = 10
"""With fewer, a 95% interval spans most of the scale, and a score says nothing."""

METRIC_TITLES = {
    "score": "Score",
    "clicks": "Clicks",
    "carts": "Carts",
    "orders": "Orders",
    **{name.replace("-", "_"): title for name, title in METRIC_NAMES.items()},
    "hit_value": "Value of hits",
    "coverage": "Coverage",
    "best_sellers": "Best sellers",
}
_MOST_SPARE_PLACES = 200
_ITEMS_OF = {"clicks": "clicked", "carts": "carted", "orders": "ordered"}


@runtime_checkable
class AnyModel(Protocol):
    """What `evaluate` needs of a model from another library."""

    def fit(self, train: EventLog, /) -> Any: ...

    def recommend(self, sessions: EventLog, k: int, /) -> ListsLike: ...


@runtime_checkable
class AnyUsersModel(Protocol):
    """The same, for a model that is asked for users by their ids."""

    def fit(self, train: EventLog, /) -> Any: ...

    def recommend_for_users(self, users: list[str], k: int, /) -> ListsLike: ...


@dataclass(frozen=True, eq=False)
class Evaluation:
    name: str
    hits: Hits
    ranks: Ints  # each label's place in its list, from 1; or 0
    metrics: dict[str, float | None]  # by the names in `METRIC_TITLES`
    holdout: Holdout
    split_date: str | None
    labels: dict[str, int]  # by target
    sessions: int  # or users
    labelled: int  # those of them that have labels
    held_out: int
    unknown_share: float
    recipe: Recipe | None = None  # unless the lists were made elsewhere
    flaws: Mapping[str, int] = frozendict()  # of lists that were made elsewhere
    remarks: tuple[str, ...] = ()  # on the lists
    warning: str | None = None  # why the score is not to be trusted
    ruled_out: int = 0  # labels on items that the list rules keep out

    @property
    def score(self) -> float:
        return self.hits.score

    @property
    def goal(self) -> Goal:
        return self.hits.goal

    @property
    def basis(self) -> str:
        """What the score rests on, as in "5,230 labels since 2011-10-20 13:30"."""
        when = f"since {short_date(self.split_date)}" if self.split_date else "at the log's end"
        return f"{sum(self.labels.values()):,} labels {when}"

    def notes(self) -> list[str]:
        """How to read the score."""
        whole = f"the {self.held_out:,} held-out sessions of two or more events"
        if self.goal.lists_for == "users":
            whole = f"the {self.held_out:,} known users who order again"
        if self.sessions < self.held_out:
            whole = f"a seeded sample of {self.sessions:,} of {whole}"
        if self.labelled < self.sessions:
            whole = f"the {self.labelled:,} with labels among {whole}"
        counts = ", ".join(f"{target} {count:,}" for target, count in self.labels.items())
        notes = [f"Scored on {whole}, learning only from before: {self.basis} ({counts})."]
        notes += metrics.thin_evidence(self.labels) + self.rule_notes()
        if self.unknown_share:
            share = f"{self.unknown_share:.1%}"
            notes.append(f"{share} of their events were dropped: training lacks the item.")
        if "hit_value" in self.metrics:
            which = _ITEMS_OF[[*self.labels][-1]]
            notes.append(
                f"The value of the hits sums the prices of the {which} items that the lists "
                "held, one unit each. It is an offline figure, and no forecast of revenue."
            )
        return [*notes, *self.hits.notes(), *self.remarks]

    def rule_notes(self) -> list[str]:
        """How many of the labels the list rules keep out, if any."""
        return ruled_out_notes(self.ruled_out, sum(self.labels.values()))

    def summary(self) -> dict[str, Any]:
        return {
            "recipe" if self.recipe else "outside": self.name,
            "goal": self.goal.model_dump(),
            **self.metrics,
            "split_date": self.split_date,
            "labels": sum(self.labels.values()),
            "labels_by_target": self.labels,
            self.goal.lists_for: self.sessions,
            "held_out": self.held_out,
            "unknown_share": self.unknown_share,
            **self.flaws,
            **({"warning": self.warning} if self.warning else {}),
            "notes": self.notes(),
        }


def evaluate(
    log: LogLike,
    recipe: RecipeLike | AnyModel | AnyUsersModel = "blend",
    *,
    holdout: Holdout = Holdout(),
    goal: Goal = Goal(),
    progress: Progress = silent,
    **controls: Any,
) -> Evaluation:
    """Learn from the earlier sessions, and score the lists for the latest.

    Args:
        log: An event log, a DataFrame, or the paths of files.
        recipe: A recipe, its name, its TOML file, or a fitted model. A model may have seen the
            held-out sessions, so its recipe is fitted again on the earlier ones alone. Or any
            object with `fit(train)` and `recommend(sessions, k)`, which are given event logs;
            the second returns what `evaluate_lists` takes. For users, its
            `recommend_for_users(users, k)` is given their ids instead, if it has that.
        holdout: Which sessions are held out.
        goal: What the score measures.
        progress: Is called with each step, and may raise to stop.
        **controls: Settings that overrule the recipe's, such as `window="2h"`.
    """
    goal = Goal.model_validate(goal)
    if not isinstance(recipe, AnyModel | AnyUsersModel):
        recipe = load_recipe(recipe, **controls)
        return evaluate_on(hold_out(log, holdout, goal), recipe, progress, goal)
    if controls or isinstance(recipe, type):
        raise RecsysError("Give your model as an object that has its settings, such as Mine(k=5).")
    split, name = _scorable(hold_out(log, holdout, goal), goal), type(recipe).__name__
    progress(Step(f"Fitting {name}"))
    made = _lists_of([recipe.fit(split.train), recipe], name, split, goal)
    return _scored_rows(split, read_list_rows(made, goal.query, name), goal)[0]


def _lists_of(models: list[Any], name: str, split: Split, goal: Goal) -> ListsLike:
    """From the first of the models that has the method which suits the goal best."""
    asked: dict[str, Any] = {"recommend": split.visible}
    if goal.lists_for == "users":
        asked = {"recommend_for_users": split.visible.session_ids.to_pylist()} | asked
    able = [(model, method) for method in asked for model in models if hasattr(model, method)]
    if not able:
        raise RecsysError(f'{name} has lists for users alone. Pass goal=Goal(lists_for="users").')
    model, method = able[0]
    # Seen items are taken out afterwards, which must not leave the lists short.
    spare = min(int(split.visible.lengths.max()), _MOST_SPARE_PLACES) * goal.unseen_only
    made: ListsLike = getattr(model, method)(asked[method], goal.k + spare)
    is_table = hasattr(made, "columns") or hasattr(made, "iloc")
    if not is_table and not isinstance(made, Mapping | Lists | str | os.PathLike):
        raise RecsysError(
            f"{name}.{method} returned {type(made).__name__}, which does not say whose list is "
            f'which. Return a dict like {{"42": [7, 19]}}, or a DataFrame of {goal.query}, item '
            "and rank or score."
        )
    return made


def evaluate_lists(
    log: LogLike, lists: ListsLike, *, holdout: Holdout = Holdout(), goal: Goal = Goal()
) -> Evaluation:
    """Score lists that were made elsewhere, for what `hold_out` gives with the same arguments.

    Args:
        log: An event log, a DataFrame, or the paths of files.
        lists: A long table or a submission, as a DataFrame or a file; or each session's or user's
            id with its ranked item ids, as a dict or a JSON file; or `Lists`.
        holdout: Which sessions are held out.
        goal: What the score measures.
    """
    goal = Goal.model_validate(goal)
    return evaluate_rows(as_log(log), read_list_rows(lists, goal.query), holdout, goal)


def evaluate_rows(log: EventLog, rows: ListRows, holdout: Holdout, goal: Goal) -> Evaluation:
    split = hold_out(log, holdout, goal)
    scored, lists = _scored_rows(split, rows, goal)
    return replace(scored, warning=leak_warning(log, split, rows, lists))


def _scored_rows(split: Split, rows: ListRows, goal: Goal) -> tuple[Evaluation, Lists]:
    given = lined_up(rows, _scorable(split, goal).labels, goal, split)
    scored = _scored(rows.name, given.lists, split, goal)
    return replace(scored, flaws=given.counts, remarks=tuple(given.notes)), given.lists


def evaluate_on(
    split: Split, recipe: Recipe, progress: Progress, goal: Goal = Goal()
) -> Evaluation:
    train, visible = _scorable(split, goal).train, split.visible
    is_users = goal.lists_for == "users"
    # A sweep or a search must be able to score settings that count nothing.
    test, on_demand = None if is_users else visible, are_few(visible.n_sessions, train.n_items)
    model, shortfall = fit_regardless(train, recipe, test, progress, goal, on_demand)
    if is_users:
        users = visible.session_ids.to_pylist()
        lists = model.recommend_for_users(
            users, goal.k, kind="new" if goal.unseen_only else "next", progress=progress
        )
    else:
        lists = model.recommend(visible, goal.k, progress=progress)
    scored = _scored(recipe.name, lists, split, goal)
    if rules := recipe.list_rules:
        barred = model.catalogue.ids.filter(excluded_by(rules, model.item_facts()))
        scored = replace(scored, ruled_out=labels_on(barred, split.labels))
    return replace(scored, recipe=recipe, remarks=(shortfall,) if shortfall else ())


def labels_on(item_ids: pa.Array, labels: Labels) -> int:
    return int((codes_in(item_ids, labels.item_ids) >= 0)[labels.item].sum())


def ruled_out_notes(ruled_out: int, labels: int) -> list[str]:
    said = (
        f"List rules keep out the items of {ruled_out:,} of the {labels:,} labels. "
        "Those count as misses, for the baselines too."
    )
    return [said] if ruled_out else []


def _scorable(split: Split, goal: Goal) -> Split:
    metrics.require_prices(split.labels, goal)
    if (scored := len(np.unique(split.labels.query))) < LEAST_SESSIONS:
        count = f"One {goal.query} is" if scored == 1 else f"{scored} {goal.lists_for} are"
        raise TooFewSessions(
            f"{count} too few for a score, which needs {LEAST_SESSIONS} held-out "
            f"{goal.lists_for} with labels that count for the goal. Use a longer log."
        )
    return split


def _scored(name: str, lists: Lists, split: Split, goal: Goal) -> Evaluation:
    train, labels = split.train, split.labels
    ranks = metrics.ranks_in(lists, labels, goal.k)
    scores = metrics.score_ranks(ranks, labels, len(lists.item), goal)

    listings = np.bincount(lists.item[lists.item >= 0], minlength=len(lists.catalogue))
    best_ids = train.item_ids.take(stats_of(train).by_popularity[:LIST_SIZE])
    best_sellers = listings[codes_in(lists.catalogue.ids, best_ids)].sum()
    spread = {
        "coverage": float((listings > 0).sum() / (train.item_counts > 0).sum()),
        "best_sellers": float(best_sellers / max(1, int(listings.sum()))),
    }
    return Evaluation(
        name=name,
        hits=scores.hits,
        ranks=ranks,
        metrics=scores.summary() | spread,
        holdout=split.holdout,
        split_date=split.date,
        labels=metrics.label_counts(labels, goal),
        sessions=len(labels.query_ids),
        labelled=len(np.unique(labels.query)),
        held_out=split.held_out,
        unknown_share=split.unknown_share,
    )
