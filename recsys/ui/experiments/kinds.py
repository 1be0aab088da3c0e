"""All that this page knows of recipes and of factorization machines."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from recsys.core.errors import RecsysError
from recsys.core.figures import digits_for
from recsys.core.settings import Settings
from recsys.experiments.comparison import Interval
from recsys.experiments.settings import as_flags
from recsys.experiments.sweeps import sweep_fm, sweep_recipe
from recsys.experiments.tuned import Tuned
from recsys.experiments.tuning import tune_fm, tune_recipe
from recsys.fm.objectives.base import objective_named
from recsys.fm.settings import FmSettings, Task
from recsys.recommend.settings import Recipe
from recsys.scoring.settings import Goal, Holdout
from recsys.ui import sidebar
from recsys.ui.common import score, state
from recsys.ui.common.goal import GOAL, SPLIT, goal_controls
from recsys.ui.common.links import UrlSettings
from recsys.ui.common.widgets import segments
from recsys.ui.fm import state as fm_state
from recsys.ui.fm.controls import hyperparameters
from recsys.workspace.datasets import Dataset, Listing
from recsys.workspace.fm_runs import command_for, objective_of
from recsys.workspace.runs import Run, RunKind, goal_of

type Points = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class ModelKind:
    name: RunKind
    title: str
    holder: UrlSettings[Any]
    listing: Callable[[], Listing]  # the data that its page works on
    controls: Callable[[], None]  # draws them in the sidebar, and mends those of other data

    result: Callable[[Run], str]
    default: Callable[[Run], Settings]
    commands: Callable[[Run, str], list[str]]  # for a run and its settings file
    restore: Callable[[Run], None]
    gain: Callable[[Run, Run], Interval | None]  # raises unless the runs compare

    searched: str  # the dotted path of what sweeps and tunings vary
    measure: Callable[[Any], str]  # what judges a search from these settings
    is_loss: bool
    scoring: Callable[[], frozendict[str, Any]]  # the current keywords of `sweep` and `tune`
    sweep: Callable[..., Points]
    tune: Callable[..., Tuned[Any]]
    applied: Callable[[Any, Any], Settings]  # the current settings, with what was tuned
    apply: Callable[[Any], None]
    if_applied: str


def scoring_controls(dataset: Dataset) -> None:
    sidebar.recipe_controls(dataset)
    with st.sidebar:
        goal_controls(dataset.log)


def _recipe_commands(run: Run, file_name: str) -> list[str]:
    given, goal = f"dataset:{run.dataset} --recipe {file_name}", goal_of(run)
    recipe, aim = Recipe.model_validate(run.settings), Goal(unseen_only=goal.unseen_only)
    if recipe.is_fitted or recipe.reranker:
        aim = aim.replace(metric=goal.metric, k=goal.k)
    aims = as_flags(Holdout(), aim).replace(" -k ", " --fit-k ")
    return [
        f"recsys submit {given}{aims} -o submission.csv",
        f"recsys evaluate {given}{as_flags(score.holdout_of(run), goal)}",
    ]


def _restore_recipe(run: Run) -> None:
    state.restore_recipe(Recipe.model_validate(run.settings))
    state.use_dataset(run.dataset)
    GOAL.set(goal_of(run))
    SPLIT.set(score.holdout_of(run))


def _score(run: Run) -> str:
    digits = run.metrics.get("digits")
    return f"{goal_of(run).title} {run.metrics['score']:.{digits if digits in range(9) else 3}f}"


def _headline(run: Run) -> str:
    objective = objective_of(run)
    name = objective.headline
    digits = digits_for(*(run.metrics.get(f"{name}_{end}", 0) for end in ("low", "high")))
    return f"{objective.measures[name].title} {run.metrics[name]:.{digits}f}"


def _require_same_rows(first: Run, second: Run) -> None:
    def rows_of(run: Run) -> tuple[Task, float]:
        """The base rate's loss follows from the labels, so it tells of rows that were read anew."""
        loss = run.metrics[f"base_rate_{objective_of(run).loss}"]
        return Task.model_validate(run.settings["task"]), loss

    if rows_of(first) != rows_of(second):
        raise RecsysError("These runs have different labels or rows, so they do not compare.")


RECIPES = ModelKind(
    name="recipe",
    title="Recipe",
    holder=state.RECIPE,
    listing=lambda: state.dataset().listing,
    controls=lambda: scoring_controls(state.dataset()),
    result=_score,
    default=lambda run: state.built_in(run.settings.get("name", "")),
    commands=_recipe_commands,
    restore=_restore_recipe,
    gain=score.compare_runs,
    searched="",
    measure=lambda recipe: "score",
    is_loss=False,
    scoring=lambda: frozendict(holdout=SPLIT.get(), goal=GOAL.get()),
    sweep=sweep_recipe,
    tune=tune_recipe,
    applied=lambda current, tuned: tuned,
    apply=state.restore_recipe,
    if_applied="Applying it replaces them.",
)
MACHINES = ModelKind(
    name="fm",
    title="Factorization machine",
    holder=fm_state.FM,
    listing=fm_state.chosen_listing,
    controls=lambda: hyperparameters(fm_state.page_data()),
    result=_headline,
    default=lambda run: FmSettings(),
    commands=lambda run, file_name: [command_for(run.dataset, file_name)],
    restore=lambda run: fm_state.restore(run.dataset, FmSettings.model_validate(run.settings)),
    gain=_require_same_rows,
    searched="training",
    measure=lambda settings: objective_named(settings.task.objective).loss_in_words,
    is_loss=True,
    scoring=frozendict,
    sweep=sweep_fm,
    tune=tune_fm,
    applied=lambda current, tuned: current.replace(training=tuned.training, earlier=()),
    apply=fm_state.FM.set,
    if_applied="The result may not hold for them. Applying it sets only the training.",
)


def kind_of_run(run: Run) -> ModelKind:
    """For a tuning, of what it tuned."""
    name = run.metrics.get("of", run.model)
    return next(kind for kind in (RECIPES, MACHINES) if kind.name == name)


def choose_kind(name: str, label: str, ending: str = "", **looks: Any) -> ModelKind:
    kinds = {kind.title + ending: kind for kind in (RECIPES, MACHINES)}
    about = "The recipe makes the lists; the factorization machine has a page of its own."
    return kinds[segments(name, list(kinds), label, help=about, **looks)]
