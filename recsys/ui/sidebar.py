"""The dataset and the recipe's main controls."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import streamlit as st

from recsys.core.errors import RecsysError
from recsys.data.log import EventLog
from recsys.data.stats import stats_of
from recsys.data.types import EVENT_TYPES
from recsys.recommend.recipes import DESCRIPTIONS
from recsys.recommend.settings import Recipe
from recsys.scoring.split import TooFewSessions
from recsys.ui.common import score, state
from recsys.ui.common.fields import control
from recsys.ui.common.goal import goal_controls
from recsys.ui.common.state import RECIPE
from recsys.ui.common.text import plain, show_errors
from recsys.ui.common.widgets import held
from recsys.ui.common.work import is_asked
from recsys.workspace.datasets import DEMO, Dataset, list_datasets
from recsys.workspace.listings import earlier_versions


def draw() -> Callable[[], None]:
    """Draw the controls and start scoring. Returns what draws the score, after the page."""
    try:
        dataset = _choose_dataset()
    except RecsysError as error:
        st.error(plain(error))
        return lambda: None
    recipe = RECIPE.get()
    name = RECIPE.default().name
    choosing = held("recipe", name, state.switch_recipe)
    st.selectbox("Recipe", DESCRIPTIONS, help=DESCRIPTIONS[name], **choosing)
    place = st.container()
    goal_controls(dataset.log)
    _controls(dataset.log, recipe)

    if len(dataset.log) > score.LARGE_LOG:
        with place:
            if not is_asked(
                "Score these settings", score.PURPOSE, score.inputs_of(dataset, recipe)
            ):
                return lambda: None

    def draw_score() -> None:
        with place, show_errors():
            try:
                score.show_score(score.scoring_job(dataset, recipe), dataset, recipe)
            except TooFewSessions as error:
                st.caption(plain(error))

    # A browser's first screen gets the cores to itself.
    is_first, st.session_state["has drawn"] = "has drawn" not in st.session_state, True
    if is_first or not score.scoring_job(dataset, recipe).is_done:
        return draw_score
    draw_score()
    return lambda: None


def _choose_dataset() -> Dataset:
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
        help="The log that every page works on. Add your own on the Data page.",
        **held("dataset", state.dataset_id(), state.use_dataset, labels),
    )
    return state.dataset()


def _controls(log: EventLog, recipe: Recipe) -> None:
    def offer(path: str, reason: str = "", **options: Any) -> None:
        control(RECIPE, path, disabled=reason or state.why_idle(path), **options)

    offer("window", timeless := _why_no_window(log), unset=None)
    if no_window := timeless or state.why_idle("window"):
        st.caption(no_window)
    is_moot = not recipe.follows_rows and _is_all_at_once(log)
    whole = "Each session's events share one time here, and stay together." if is_moot else ""
    offer("last_events", whole, unset=None)

    is_one_type = (log.type_counts > 0).sum() == 1
    for pair in (EVENT_TYPES[:2], EVENT_TYPES[2:]):
        for column, name in zip(st.columns(2), pair, strict=True):
            reason = "This log has one event type." if is_one_type else ""
            if not log.type_counts[EVENT_TYPES.index(name)]:
                reason = f"This log has no {name}s."
            with column:
                offer(f"type_weights.{name}", reason, label=f"{name.title()} weight")
    if is_one_type:
        st.caption("This log has one event type, so type weights cannot matter.")
    elif recipe.scorer == "votes" and not any(m.weight_by_type for m in recipe.matrices):
        st.caption("Here type weights only rank the own items of sessions with 20 or more events.")

    offer("chunk_size")
    with st.expander("More settings"):
        offer("neighbours", unset=None)
        for path in ("sample", "hide_seen", "learn_from_test", "fill", "seed"):
            offer(path)
    st.button("Reset the recipe", on_click=RECIPE.reset, disabled=recipe == RECIPE.default())


def _why_no_window(log: EventLog) -> str:
    if not log.has_time:
        return "This log has no times, so the window cannot matter."
    if _is_all_at_once(log):
        return "A session's events share one time here, so the window cannot matter."
    return ""


def _is_all_at_once(log: EventLog) -> bool:
    def is_instant() -> bool:
        return bool((log.time[log.offsets[:-1]] == log.time[log.offsets[1:] - 1]).mean() > 0.99)

    return log.memo.get("is instant", is_instant) and stats_of(log).simultaneous_share > 0.99
