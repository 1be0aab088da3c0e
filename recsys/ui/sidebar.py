"""The dataset, and below it the controls that the open view asks for."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import streamlit as st

from recsys.data.log import EventLog
from recsys.data.stats import stats_of
from recsys.data.types import EVENT_TYPES
from recsys.recommend.recipes import DESCRIPTIONS
from recsys.recommend.settings import Recipe
from recsys.scoring.settings import Goal
from recsys.sources.base import ItemSource
from recsys.sources.covisit.source import Covisitation
from recsys.ui.common import pickers, score, state
from recsys.ui.common.fields import control
from recsys.ui.common.goal import GOAL, goal_controls
from recsys.ui.common.state import RECIPE
from recsys.ui.common.widgets import held
from recsys.workspace.datasets import DEMO, Dataset, list_datasets
from recsys.workspace.listings import earlier_versions

_WEIGHTS = {f"type_weights.{name}": name for name in EVENT_TYPES}
_OF_MATRICES = ("window", "chunk_size", "last_events", "neighbours")
_OF_LISTS = ("hide_seen", "learn_from_test", "fill")
_IN_PLAIN_VIEW = ("window", *_WEIGHTS, "chunk_size")


def choose_dataset() -> None:
    listings = list_datasets()
    if state.dataset_id() not in [listing.id for listing in listings]:
        st.warning("The link's dataset is not in this workspace, so this is the demo shop.")
        state.use_dataset(DEMO)
    earlier = earlier_versions(listings)
    names = {each.id: each.name + " (earlier)" * (each.id in earlier) for each in listings}
    counts = Counter(names.values())
    labels = {id_: f"{n} · {id_[:6]}" if counts[n] > 1 else n for id_, n in names.items()}
    st.selectbox(
        "Dataset",
        labels,
        format_func=labels.__getitem__,
        help="The log that every page works on. Add your own under My data.",
        **held("dataset", state.dataset_id(), state.use_dataset, labels),
    )


def tell_of_import(*, is_first_screen: bool) -> None:
    """What an import left under "imported", until the user goes on from the first screen."""
    dataset_id, news = st.session_state.get("imported", (None, ""))
    if is_first_screen and dataset_id == state.dataset_id():
        st.info(news)
    else:
        st.session_state.pop("imported", None)


def recipe_controls(dataset: Dataset, *, scored: bool = True, goal: Goal | None = None) -> None:
    """The recipe and its controls, for a view of its lists or their score.

    A view that gives its own `goal` is scored by that, and gets the goal's controls here too.
    """
    with st.sidebar:
        choose_recipe()
        if scored:
            score.show_later(dataset, RECIPE.get(), goal or GOAL.get())
        paths = acting(dataset.log, RECIPE.get())
        _controls(
            dataset.log,
            [p for p in paths if p != "hide_seen" or not goal or goal.lists_for != "users"],
        )
        if goal and scored:
            goal_controls(dataset.log, goal.lists_for)


def matrix_controls(dataset: Dataset, *, scored: bool = True) -> ItemSource:
    """The recipe, one of its matrices, and the controls that act on that one."""
    recipe = RECIPE.get()
    left, right = st.sidebar.columns(2)
    with left:
        choose_recipe()
    source = pickers.matrix(recipe, right)
    with st.sidebar:
        if scored:
            score.show_later(dataset, recipe, GOAL.get())
        _controls(dataset.log, acting(dataset.log, recipe, source))
    return source


def acting(log: EventLog, recipe: Recipe, source: ItemSource | None = None) -> list[str]:
    """The controls that can act on this log: on the recipe's lists, or on one of its sources."""
    idle = set(recipe.idle())
    present = [path for path, count in zip(_WEIGHTS, log.type_counts, strict=True) if count]
    weights = present if len(present) > 1 and "type_weights" not in idle else []
    if isinstance(source, Covisitation):
        idle |= {path for path in _OF_MATRICES if getattr(source, path, None) is not None}
        weights = [
            path for path in weights if source.weight_by_type and _WEIGHTS[path] in source.targets
        ]
    elif source:
        idle, weights = idle | {*_OF_MATRICES}, []
    if source and recipe.sample == 1:
        idle.add("seed")
    if not recipe.matrices:
        idle.add("chunk_size")
    if not log.has_time or _is_all_at_once(log):
        idle.add("window")
    if _is_all_at_once(log) and not recipe.follows_rows:
        idle.add("last_events")
    paths = "window", *weights, *_OF_MATRICES[1:], "sample", "seed", *(() if source else _OF_LISTS)
    return [path for path in paths if path not in idle]


def choose_recipe() -> None:
    name = RECIPE.default().name
    help_text = f"The method that makes the lists. {DESCRIPTIONS[name]}"
    choosing = held("recipe", name, state.switch_recipe, DESCRIPTIONS)
    st.selectbox("Recipe", DESCRIPTIONS, help=help_text, **choosing)


def _controls(log: EventLog, paths: Sequence[str]) -> None:
    offer = partial(control, RECIPE, unset=None)
    if "window" in paths:
        offer("window")
    elif not log.has_time or _is_all_at_once(log):
        st.caption("No time passes within this log's sessions, so there is no time window.")
    weights = [path for path in paths if path in _WEIGHTS]
    for first in range(0, len(weights), 2):
        for column, path in zip(st.columns(2), weights[first : first + 2], strict=False):
            with column:
                offer(path, label=f"{_WEIGHTS[path].title()} weight")
    if "chunk_size" in paths:
        offer("chunk_size")
    with st.container(horizontal=True):
        with st.popover("More", width="stretch"):
            for path in paths:
                if path not in _IN_PLAIN_VIEW:
                    offer(path)
        reset_button(state.starting_recipe())


def reset_button(start: Recipe) -> None:
    help_text = "Back to the recipe's own settings. List rules stay."
    reset, is_there = partial(RECIPE.set, start), RECIPE.get() == start
    st.button("Reset", "reset recipe", help_text, reset, disabled=is_there, width="stretch")


def _is_all_at_once(log: EventLog) -> bool:
    def is_instant() -> bool:
        return bool((log.time[log.offsets[:-1]] == log.time[log.offsets[1:] - 1]).mean() > 0.99)

    return log.memo.get("is instant", is_instant) and stats_of(log).simultaneous_share > 0.99
